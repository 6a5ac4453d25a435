"""Write revlog.csv: a year of one simulated person's flashcards, as Anki's FSRS tools export it."""

import jax
import numpy as np
import pandas as pd

import jaxteach

AGAIN = 1
SECONDS = np.array([20.0, 12.0, 7.0, 5.0])


@jax.jit
@jax.vmap
def study(weights, card, days, grade, new):
    """Return a card after a review, or after its first study if it is `new`."""
    memory = jaxteach.Fsrs(weights)
    both = memory.first(grade), memory.review(card, days, grade)
    return jax.tree.map(lambda first, later: jax.numpy.where(new, first, later), *both)


@jax.jit
@jax.vmap
def recall(weights, card, days):
    """Return the chance that a card is recalled."""
    return jaxteach.Fsrs(weights).recall(card, days)


def simulate(weights, cards, days=365, seed=0):
    """Return the reviews of learners with these `weights`, `[learners, 21]`, and `cards` each.

    Cards are begun evenly over the first two thirds of the `days`. Each is set for when the default
    weights put its recall at 0.9, and is seen somewhat early or late. A forgotten card is repeated
    that day until it is recalled, and so are half of the new ones.
    """
    random = np.random.default_rng(seed)
    learner = np.repeat(np.arange(len(weights)), cards)
    count, true = len(learner), np.asarray(weights)[learner]
    assumed = np.broadcast_to(jaxteach.Fsrs().weights, true.shape)
    day, gap = random.integers(days * 2 // 3, size=count), np.zeros(count, int)
    grade = random.choice([1, 2, 3, 4], count, p=[0.3, 0.1, 0.5, 0.1])
    card = believed = jaxteach.Fsrs().first(grade)
    steps = []
    while (live := np.flatnonzero(day < days)).size:
        new = np.full(count, not steps)
        steps.append(np.stack([learner[live], live, day[live], grade[live]], axis=1))
        card = study(true, card, gap, grade, new)
        believed = study(assumed, believed, gap, grade, new)
        repeated = (grade == AGAIN) | (new & (random.random(count) < 0.5))
        wait = np.asarray(believed.stability) * random.lognormal(0, 0.4, count)
        gap = np.where(repeated, 0, np.maximum(np.rint(wait), 1)).astype(int)
        recalled = random.random(count) < np.where(repeated, 0.85, recall(true, card, gap))
        grade = np.where(recalled, random.choice([2, 3, 4], count, p=[0.15, 0.75, 0.1]), AGAIN)
        day = day + gap
    log = pd.DataFrame(np.vstack(steps), columns=["learner", "card", "day", "grade"])
    log["seconds"] = (SECONDS[log["grade"] - 1] * random.lognormal(-0.08, 0.4, len(log))).round(1)
    return log.sort_values("day", kind="stable", ignore_index=True)


def exported(log, reschedules=12, seed=0):
    """Return one learner's log as Anki has it: sessions from 18:00 UTC, and some reschedules."""
    moved = log.sample(reschedules, random_state=seed).assign(grade=0, seconds=0.0)
    log = pd.concat([log, moved]).sort_values("day", kind="stable")
    seconds = log["day"] * 86_400 + (log["seconds"] + 1).groupby(log["day"]).cumsum().to_numpy()
    began = pd.Timestamp("2025-01-01 18:00", tz="UTC").timestamp()
    columns = {
        "card_id": 1_735_000_000_000 + log["card"],
        "review_time": (began + seconds) * 1000,
        "review_rating": log["grade"],
        "review_duration": log["seconds"] * 1000,
    }
    return pd.DataFrame(columns).round().astype("int64")


if __name__ == "__main__":
    # This person forgets new cards sooner than most, and gains less from each review.
    weights = jaxteach.Fsrs().weights
    weights[[0, 1, 2, 3, 8, 20]] = 0.1, 0.6, 1.2, 4.0, 1.5, 0.3
    revlog = exported(simulate([weights], cards=600))
    revlog.to_csv("revlog.csv", index=False)
    print(f"Wrote {len(revlog):,} rows.")
