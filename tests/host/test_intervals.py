import warnings

import numpy as np
import pytest
from scipy import stats

from jaxteach import TeachingWarning
from jaxteach.host.checks import notes
from jaxteach.host.intervals import mean_intervals, share_interval


def stratified(units, drawn=None, level=0.95, **options):
    """Return the intervals of `[..., strata, draws]`."""
    drawn = np.ones(units.shape, bool) if drawn is None else drawn
    return mean_intervals(units, drawn, units.ndim - 1, level, strata=(units.ndim - 2,), **options)


def judged(units, **options):
    """Return the interval, and whether it is distrusted."""
    found = stratified(units, **options)
    return tuple(part.squeeze() for part in (*found.figures[2:], found.doubtful))


def trials(chances, seeds, count):
    """Return whether each interval for geometric costs covers, and whether it is distrusted."""
    chances = np.array(chances)[:, None]
    costs = np.random.default_rng(0).geometric(chances, (count, len(chances), seeds))
    low, high, warned = judged(costs)
    return (low <= np.mean(1 / chances)) & (np.mean(1 / chances) <= high), warned


@pytest.mark.parametrize("counts", [(3, 3), (8, 8), (4, 40), (50, 50)])
@pytest.mark.parametrize("scale", [1e-300, 1e-90, 1, 1e90, 1e300])
def test_two_strata_get_welchs_interval_at_any_scale(counts, scale):
    units = np.random.default_rng(0).normal(size=(2, 50)) * [[1], [7]]
    drawn = np.arange(50) < np.array(counts)[:, None]
    test = stats.ttest_ind(units[0, drawn[0]] / 2, -units[1, drawn[1]] / 2, equal_var=False)
    found = judged(np.where(drawn, units * scale, np.nan), drawn=drawn, level=0.9)
    assert np.divide(found[:2], scale) == pytest.approx(test.confidence_interval(0.9))


def test_two_seeds_cover_where_one_stratum_has_most_of_the_variance():
    covers, warned = trials([0.01, 0.1, 0.1, 0.15, 0.3], 2, 1000)
    assert covers.mean() > 0.93
    assert warned.all()


@pytest.mark.parametrize("seeds", [2, 3, 5, 10, 20, 50])
@pytest.mark.parametrize(
    "chances",
    [[0.1], [0.1] * 5, [0.02, 0.5], [0.01] + [0.3] * 19],
    ids=["one", "equal", "unequal", "one of many"],
)
def test_an_interval_covers_or_is_distrusted(chances, seeds):
    count = 500
    covers, warned = trials(chances, seeds, count)
    assert np.sum(~covers & ~warned) <= stats.binom.ppf(0.999, count, 0.09)
    assert seeds < 50 or not warned.any()


@pytest.mark.parametrize("seeds", [2, 3, 30])
@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_thousands_of_samples_at_once_get_the_intervals_that_each_would(seeds, level):
    random = np.random.default_rng(0)
    units = random.normal(size=(3000, 3, seeds)) * 10.0 ** random.integers(-200, 200, (3000, 1, 1))
    drawn = (random.random(units.shape) < 0.9) | (np.arange(seeds) == 0)
    together = stratified(units, drawn, level)
    for one in range(0, 3000, 100):
        for found, alone in zip(together, stratified(units[one], drawn[one], level), strict=True):
            np.testing.assert_allclose(found[one], alone, rtol=1e-7)


def test_weighted_draws_have_the_variance_that_is_reported():
    random = np.random.default_rng(0)
    weights, draws = np.arange(1.0, 11)[None] ** 2, random.normal(size=(20_000, 10))
    found = mean_intervals(draws, weights, 1, 0.95)
    np.testing.assert_allclose(found.mean[:, 0], np.average(draws, 1, weights[0]))
    exact = np.sum(weights**2) / weights.sum() ** 2
    assert np.mean(found.error**2) == pytest.approx(exact, rel=0.03)
    assert 0.945 < np.mean(abs(found.mean) <= found.reach) < 0.995


def test_a_lone_draw_borrows_the_largest_variance():
    units = np.array([[1.0, 2, 3], [10, 20, 30], [6, 0, 0]])
    mean, error, _, _ = (part.item() for part in stratified(units, units > 0))
    assert (mean, error) == pytest.approx((28 / 3, np.sqrt(1 / 3 + 100 / 3 + 100) / 3))


def test_draws_that_do_not_vary_are_believed_when_many():
    assert judged(np.full((1, 8), 0.5)) == (0.5, 0.5, True)
    assert judged(np.full((1, 8), 0.5), constant=True) == (0.5, 0.5, False)
    rounded = np.full((1, 50), 0.1, np.float32)
    rounded[0, 0] = np.nextafter(rounded[0, 0], 1)
    assert not judged(rounded)[2]


def test_an_error_that_rests_on_one_draw_is_distrusted():
    units = np.random.default_rng(0).exponential(size=(1, 200))
    assert not judged(units)[2]
    units[0, 0] = 500
    assert judged(units)[2]


@pytest.mark.parametrize("right", [0, 3, 500, 2000])
def test_a_share_of_many_tosses_gets_wilsons_interval(right):
    found = share_interval(np.arange(2000) < right, np.ones(2000))
    expected = stats.binomtest(right, 2000).proportion_ci(method="wilson")
    assert found == pytest.approx((right / 2000, *expected), rel=2e-3)


@pytest.mark.parametrize("learners", [1, 3, 5, 20])
@pytest.mark.parametrize("rows", [1, 10])
def test_a_share_covers_with_few_learners(learners, rows):
    random = np.random.default_rng(0)
    right = random.binomial(rows, random.beta(4, 1, (1000, learners)))
    _, low, high = np.transpose([share_interval(row, np.full(learners, rows)) for row in right])
    assert np.mean((low <= 0.8) & (high >= 0.8)) > 0.92


def test_nested_calls_warn_once_and_name_a_few():
    inner = notes.once(lambda name: notes.add("about {}", name))
    outer = notes.once(lambda: [inner(name) for name in "abacdef"])
    with warnings.catch_warnings(record=True, action="always") as caught:
        outer()
    (warning,) = caught
    assert (warning.category, warning.filename) == (TeachingWarning, __file__)
    assert str(warning.message) == "about a, b, c, d and 2 more"
