import warnings
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import fsrs
import numpy as np
import pandas as pd
import pytest
from scipy.special import rel_entr

import jaxteach
from bench.reviews import rust_fits
from examples.simulate_reviews import exported, simulate
from jaxteach.errors import InputError, TeachingWarning
from jaxteach.host.scenarios import reviewer
from jaxteach.workflows.logs.likelihoods.reviews import FIRST
from jaxteach.workflows.logs.memory import batch
from jaxteach.workflows.logs.memory.lanes import banded, gaps_of, longest_first
from jaxteach.workflows.logs.memory.prior import population, trust
from jaxteach.workflows.logs.memory.replay import replay
from jaxteach.workflows.logs.reading.reviews import read_reviews
from tests.helpers import case, shared_file

DEFAULT = jaxteach.Fsrs().weights
# One forgets sooner than most, and one later.
TRUE = np.tile(DEFAULT, (2, 1))
TRUE[:, [0, 2, 8, 20]] = [0.08, 0.8, 1.4, 0.4], [0.6, 6, 2.3, 0.2]


@pytest.fixture(scope="module")
def table():
    return simulate(TRUE, 600, days=240)


@pytest.fixture(scope="module")
def large():
    """Enough for the noise of a fit to lie well below the defaults' error."""
    return simulate(TRUE, 4000, days=240)


def fitted(log, **options):
    """The model, whose notes must be just what it warned of."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", TeachingWarning)
        model = jaxteach.fit_reviews(log, **options)
    assert [str(one.message) for one in caught if one.category is TeachingWarning] == model.notes
    return model


def weights_of(log, **options):
    return fitted(log, **options).reviewers.memory.weights


def losses(weights, log):
    """Each row's, or 0 where it is not scored."""
    recall, scored = replay(np.atleast_2d(weights), log)[0], gaps_of(log.card, log.day) > 0
    return -np.log(np.where(scored, np.where(log.grade > 1, recall, 1 - recall), 1))


def cards(*histories):
    rows = [(card, *row) for card, history in enumerate(histories) for row in history]
    return pd.DataFrame(rows, columns=["card", "day", "grade", "seconds"][: len(rows[0])])


def test_a_replay_agrees_with_the_authors_package(table):
    log = read_reviews(table[table.card % 20 == 0])
    recall, after = replay(TRUE, log)
    schedulers = [
        fsrs.Scheduler(w, learning_steps=(), relearning_steps=(), enable_fuzzing=False)
        for w in TRUE.tolist()
    ]
    theirs, expected = {}, []
    for learner, number, day, grade in zip(log.learner, log.card, log.day, log.grade, strict=True):
        now = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(int(day))
        card, scheduler = theirs.get(number), schedulers[learner]
        before = scheduler.get_card_retrievability(card, now) if card else np.nan
        card = theirs[number] = scheduler.review_card(card or fsrs.Card(0), grade, now)[0]
        expected.append((before, card.stability, card.difficulty))
    np.testing.assert_allclose(np.transpose([recall, *after]), expected, rtol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_lanes_hold_whole_cards_of_one_owner_and_every_row_that_matters(seed):
    random = np.random.default_rng(seed)
    card = np.repeat(np.arange(400), random.zipf(1.7, 400).clip(max=900))
    gap, owner = gaps_of(card, random.integers(2, size=len(card)).cumsum()), card**2 // 30_000
    order = longest_first(gap, owner)
    matters = pd.Series(gap > 0)[::-1].groupby(card[::-1]).cummax()[::-1]
    assert sorted(order) == np.flatnonzero(matters).tolist()
    sizes = np.bincount(owner[order], minlength=8)
    edges = banded(gap[order], sizes, bands := -(-sizes // 200), 4)
    lanes = [order[a:b] for band in edges for a, b in pairwise(band)]
    assert np.array_equal(np.concatenate(lanes), order)
    for lane, whose in zip(lanes, np.repeat(np.arange(8), 4 * bands), strict=True):
        assert (owner[lane] == whose).all()
        assert (gap[lane[:1]] == FIRST).all()
        assert ((np.diff(lane) == 1) | (gap[lane[1:]] == FIRST)).all()


def test_no_weight_can_move_to_a_more_probable_value(table, monkeypatch):
    monkeypatch.setattr(batch, "TOLERANCE", 1e-3)
    one = table[(table.learner == 0) & (table.card < 200)]
    log, prior, (weights,) = read_reviews(one), population(), weights_of(one)
    trusted = trust(np.count_nonzero(gaps_of(log.card, log.day) > 0))

    def objective(w):
        offset = np.append(np.log(w[:4] / DEFAULT[:4]), (w - DEFAULT)[4:])
        return trusted * losses(w, log).sum() + np.sum((offset / prior.deviation) ** 2) / 2

    scale = np.where(prior.logarithmic, weights, 1) * prior.deviation
    moves = np.vstack([np.diag(size * scale) for size in (-0.1, -0.02, 0.02, 0.1)])
    least = min(objective(np.clip(weights + move, *prior.bounds)) for move in moves)
    assert objective(weights) < min(least + 0.01, objective(DEFAULT) - 10)


def test_a_fit_nears_the_true_weights_and_does_as_well_as_the_authors(large):
    log, model = read_reviews(large), fitted(large, test_from=160)
    gap, early = gaps_of(log.card, log.day), log.day < 160
    each = [early & (log.learner == learner) for learner in range(2)]
    theirs = np.array(rust_fits([(gap[rows], log.grade[rows]) for rows in each])[0])
    held = ~early & (gap > 0)
    ours, default = model.reviewers.memory.weights, np.array([DEFAULT] * 2)
    scores = {"model": losses(ours, log)[held].mean(), "default": losses(default, log)[held].mean()}
    assert model.heldout_loglik_per_row == pytest.approx({k: -v for k, v in scores.items()})

    def excess(weights):
        """The expected loss above the truth's, which the luck of the answers does not blur."""
        true, found = (replay(w, log)[0][held] for w in (TRUE, weights))
        return np.mean(rel_entr(true, found) + rel_entr(1 - true, 1 - found))

    assert excess(ours) < excess(default) / 5
    assert excess(ours) < excess(theirs) + 0.001
    assert not model.notes


def test_each_learner_of_a_batch_gets_what_they_would_alone(table, monkeypatch):
    few = table[table.card < 30].assign(learner=2)
    once = cards([(3, 3, 5.0)]).assign(learner=3)
    together, reports = pd.concat([table, few, once]), []
    model = fitted(together, progress=lambda *counts: reports.append(counts))
    for learner in range(3):
        alone = fitted(together[together.learner == learner]).reviewers
        assert np.array_equal(model.reviewers.memory.weights[learner], alone.memory.weights[0])
        assert model.reviewers.cost_by_grade[learner] == pytest.approx(alone.cost_by_grade[0])
    assert np.array_equal(model.reviewers.memory.weights[3], DEFAULT)
    assert any(note.startswith("learner '3': no review to fit came") for note in model.notes)
    assert reports == sorted(reports)
    assert reports[-1][0] == reports[-1][1]
    monkeypatch.setattr(batch, "_GROUP", 4)
    assert np.array_equal(weights_of(together), model.reviewers.memory.weights)


def test_a_band_too_long_to_share_a_tile_gets_the_same_fit(table, monkeypatch):
    long = cards([(day, 1 + day % 3) for day in range(250)]).assign(card=-1)
    log = pd.concat([table[table.card < 100].drop(columns="learner"), long])
    together = weights_of(log, test_from=230)
    monkeypatch.setattr(batch, "_MOST_ROWS", 200)
    np.testing.assert_allclose(weights_of(log, test_from=230), together, rtol=0.01, atol=0.001)


def test_nothing_from_the_test_days_reaches_the_model(table):
    changed = table.copy()
    changed.loc[table.day >= 200, ["grade", "seconds"]] = 1, 99
    models = [fitted(log, test_from=200).reviewers for log in (table, changed)]
    models.append(fitted(table[table.day < 200]).reviewers)
    for other in models[1:]:
        assert np.array_equal(other.memory.weights, models[0].memory.weights)
        assert np.array_equal(other.cost_by_grade, models[0].cost_by_grade)
        assert np.array_equal(other.first_grade_chances, models[0].first_grade_chances)


def test_by_default_each_learners_last_fifth_is_held_out(table):
    later = table.assign(day=table.day + 1000 * table.learner)
    model, total, held = fitted(later), 0, 0
    for _, rows in later.groupby("learner"):
        days = np.sort(rows.day[rows.groupby("card").day.diff() > 0])
        part = fitted(rows, test_from=days[int(np.ceil(0.8 * (len(days) - 1)))])
        total += part.heldout_loglik_per_row["model"] * part.rows["held_out"]
        held += part.rows["held_out"]
    assert model.heldout_loglik_per_row["model"] == pytest.approx(total / held)
    assert model.rows["held_out"] == held == pytest.approx(model.rows["scored"] / 5, rel=0.05)
    assert (model.rows["fitted"], model.test_from) == (model.rows["scored"], None)


def test_an_export_gives_the_model_of_its_days(table):
    one = table[table.learner == 0]
    model = fitted(exported(one), timezone="UTC", test_from="2025-07-20")
    assert np.array_equal(model.reviewers.memory.weights, weights_of(one, test_from=200))
    assert (model.rows["dropped"], model.test_from) == ({"reschedule": 12}, "2025-07-20")


def test_the_real_log_is_predicted_better_than_by_the_defaults():
    log, known = shared_file("cases/learners/reviews.csv"), case("learners/reviews.json")
    model = fitted(log, test_from=170)
    scores, rows = model.heldout_loglik_per_row, model.rows
    assert -scores["default"] == pytest.approx(known["log_loss"]["default"]["test"], abs=1e-9)
    assert -scores["model"] <= 0.414
    assert (rows["fitted"], rows["held_out"]) == (known["scored_train"], known["scored_test"])
    # Days 109 and 139 hold its 400th row, and its 400th scored review.
    short = [fitted(log, test_from=day) for day in (109, 110, 139, 140)]
    for model in (*short, fitted(pd.read_csv(log).head(400))):
        scores = model.heldout_loglik_per_row
        assert scores["model"] >= scores["default"] - 0.005


def test_a_review_pays_for_its_same_day_steps_and_not_for_an_interruption():
    lapse = [(0, 4, 50), (3, 1, 10), (3, 3, np.nan), (3, 3, 4), (5, 3, 10)]
    log = cards(*[lapse] * 1999, [(0, 4, 10), (9, 3, 1e9)])
    found = fitted(log).reviewers
    again, hard, good, easy = found.cost_by_grade[0]
    assert (again, good) == pytest.approx((10 + 10 + 4, 10), rel=0.005)
    pace = (again + good) / (reviewer.COST_BY_GRADE[0] + reviewer.COST_BY_GRADE[2])
    assert (hard, easy) == pytest.approx(pace * np.array(reviewer.COST_BY_GRADE[1::2]), rel=0.01)
    first = 10 * np.array(reviewer.FIRST_GRADE_CHANCES) + [0, 0, 0, 2000]
    recalls = 10 * np.array(reviewer.GRADE_CHANCES_GIVEN_RECALL) + [0, 2000, 0]
    assert found.first_grade_chances[0] == pytest.approx(first / 2010)
    assert found.grade_chances_given_recall[0] == pytest.approx(recalls / 2010)


@pytest.mark.parametrize(
    ("log", "note"),
    [
        (cards(*[[(0, 3), (2, 3), (9, 4)]] * 300), "no lapse"),
        (cards(*[[(0, 1), (2, 1), (9, 1)]] * 300), "every review to fit is a lapse"),
        (cards([(0, 3), (2, 1), (4, 3)]), "too little data"),
        (cards([(0, 3), (2, 1), (4, 3)]), "the costs are the defaults"),
        (cards([(0, 3), (2, 1)], [(1, 3), (2, 3)]), "nothing could be held out"),
        (cards(*[[(0, 3), (2, 1)]] * 400, *[[(2, 3), (4, 3)]] * 100), "worse than the default"),
        (cards([(0, 1), (10**6, 1), (10**6 + 1, 4)], [(0, 4)] * 99), "too little data"),
    ],
)
def test_a_thin_log_gets_a_model_that_loads_and_a_note(log, note, tmp_path):
    model = fitted(log)
    assert any(note in one for one in model.notes)
    assert not any("converge" in one for one in model.notes)
    scores = list(model.heldout_loglik_per_row.values())
    assert np.isfinite(scores).all() if model.rows["held_out"] else scores == [None, None]
    assert model.reviewers.cost_by_grade[0] == pytest.approx(reviewer.COST_BY_GRADE)
    model.save(tmp_path / "model.json")
    assert jaxteach.plots.calibration(jaxteach.load_memory_model(tmp_path / "model.json")).lines


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (cards([(0, 3)], [(4, 1)]), {}, "each card is seen only once"),
        (cards([(0, 1), (0, 3)]), {}, "on only one day"),
        (cards([(0, 3), (2, 1), (4, 3)]), {"test_from": 2}, "nothing to fit: .* from 2 to 4"),
        (cards([(0, 3), (2, 1), (4, 3)]), {"test_from": 5}, "nothing to test"),
        (cards([(0, 3), (2, 1), (4, 3)]), {"goal_stability": 0}, "goal_stability"),
    ],
)
def test_what_cannot_be_fitted_is_refused(log, options, message):
    with pytest.raises(InputError, match=message):
        jaxteach.fit_reviews(log, **options)


def test_a_fit_that_is_cut_short_says_so(table, monkeypatch):
    monkeypatch.setattr(batch, "MOST_STEPS", 1)
    assert "learners '0', '1': the fit did not converge" in fitted(table).notes[0]


def test_a_saved_model_draws_the_same_calibration(large, tmp_path):
    model = fitted(large[large.learner == 0])
    model.save(tmp_path / "model.json")
    loaded = jaxteach.load_memory_model(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.calibration, model.calibration)
    lines = {line.get_label(): line for line in jaxteach.plots.calibration(loaded).lines}
    misses = {}
    for name, bins in model.calibration.groupby("weights"):
        assert np.array_equal(
            lines[f"{name} weights"].get_xydata(), bins[["predicted", "observed"]]
        )
        assert bins.rows.sum() == model.rows["held_out"]
        assert bins.observed.between(bins.low, bins.high).all()
        misses[name] = (bins.predicted - bins.observed).abs().mean()
    assert misses["fitted"] < misses["default"]
    with pytest.raises(InputError, match="no calibration"):
        jaxteach.plots.calibration(jaxteach.MemoryModel([""], model.reviewers))
