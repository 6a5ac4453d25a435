"""People who review cards, and their memories in plain NumPy."""

import numpy as np

import jaxteach
from jaxteach.core.problem.memory.fsrs import DEFAULT_WEIGHTS

USUAL = np.array(DEFAULT_WEIGHTS)
QUICK, STEEP = USUAL + 0.4 * np.eye(21)[8], USUAL + 0.2 * np.eye(21)[20]
HABITS = {
    "goal_stability": 365,
    "cost_by_grade": [23, 11.68, 7.33, 5.6],
    "first_grade_chances": [0.24, 0.094, 0.495, 0.171],
    "grade_chances_given_recall": [0.224, 0.631, 0.145],
}
PEOPLE = {
    "usual": HABITS | {"fsrs": USUAL.tolist()},
    "quick": HABITS | {"fsrs": QUICK.tolist(), "first_grade_chances": [0.2, 0.1, 0.5, 0.2]},
    "steep": {
        "fsrs": STEEP.tolist(),
        "goal_stability": 200,
        "cost_by_grade": [20, 10, 8, 4],
        "first_grade_chances": [0.25, 0.1, 0.5, 0.15],
        "grade_chances_given_recall": [0.2, 0.65, 0.15],
    },
}


def cards(**options):
    return jaxteach.builtin("spaced-repetition", **options)


class Person:
    """FSRS-6 with no same-day reviews. A card is a pair of arrays."""

    def __init__(self, fsrs, **habits):
        self.w, self.factor = np.array(fsrs), 0.9 ** (-1 / fsrs[20]) - 1
        self.goal, self.costs, self.firsts, self.recalls = (np.array(habits[k]) for k in HABITS)

    def first(self, grade):
        w = self.w
        return np.maximum(w[grade - 1], 0.1), np.clip(w[4] - np.exp(w[5] * (grade - 1)) + 1, 1, 10)

    def interval(self, card, retention):
        return card[0] * (retention ** (-1 / self.w[20]) - 1) / self.factor

    def recall(self, card, days):
        return (1 + self.factor * days / card[0]) ** -self.w[20]

    def chances(self, card, days):
        recall = self.recall(card, days)
        return np.array([1 - recall, *np.multiply.outer(self.recalls, recall)])

    def review(self, card, days, grade):
        w, (s, d), lost = self.w, card, 1 - self.recall(card, days)
        bonus = np.array([0, 0, w[15], 1, w[16]])[grade]
        kept = s * (1 + np.exp(w[8]) * (11 - d) * s ** -w[9] * (np.exp(w[10] * lost) - 1) * bonus)
        lapsed = w[11] * d ** -w[12] * ((s + 1) ** w[13] - 1) * np.exp(w[14] * lost)
        s = np.where(grade == 1, np.minimum(lapsed, s / np.exp(w[17] * w[18])), kept)
        d = d - w[6] * (grade - 3) * (10 - d) / 9
        d = w[7] * (w[4] - np.exp(3 * w[5]) + 1) + (1 - w[7]) * d
        return np.maximum(s, 0.1), np.clip(d, 1, 10)


class MmcPerson(Person):
    def __init__(self):
        self.goal, self.costs, self.firsts, self.recalls = (
            1.05**120.5,
            np.array([9, 3]),
            [0.1] * 10,
            [1],
        )

    def first(self, grade):
        return -1 / np.log2(0.925 - 0.05 * grade), 1.0 * grade

    def interval(self, card, retention):
        return -card[0] * np.log2(retention)

    def recall(self, card, days):
        return 2 ** (-days / card[0])

    def review(self, card, days, grade):
        (h, d), lost = card, 1 - self.recall(card, days)
        kept = h * (1 + np.exp(3.81) * d**-0.534 * h**-0.127 * lost**0.97)
        lapsed = np.exp(-0.041) * d**-0.041 * h**0.377 * lost**-0.227
        return np.where(grade == 1, lapsed, kept), np.minimum(d + 2 * (grade == 1), 18)


def whole(days):
    return np.maximum(np.round(days), 1)


def simulated(person, assumed, retention, count=20_000):
    """The mean and error of a fixed retention's cost, if the teacher takes them for `assumed`."""
    random, costs, left = np.random.default_rng(0), np.zeros(count), np.arange(count)
    grade = 1 + random.choice(len(person.firsts), count, p=person.firsts)
    card, thought = np.array(person.first(grade)), np.array(assumed.first(grade))
    while len(left):
        days = whole(assumed.interval(thought, retention))
        below = person.chances(card, days).cumsum(axis=0)[:-1]
        grade = 1 + (below < random.random(len(left))).sum(axis=0)
        costs[left] += person.costs[grade - 1]
        card = np.array(person.review(card, days, grade))
        thought, going = np.array(assumed.review(thought, days, grade)), card[0] < person.goal
        left, card, thought = left[going], card[:, going], thought[:, going]
    return costs.mean(), costs.std() / np.sqrt(count)
