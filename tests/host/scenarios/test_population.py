import numpy as np
import pytest
from scipy import stats

import jaxteach
from jaxteach import InputError, sample_learners
from tests.helpers import SMALL, random_problem

THREE = jaxteach.make_scenario(random_problem(0, size=3), [1, 0, 0], theta0=[0.6, 0.3, 0.1])
BOX = jaxteach.builtin("signed", dimension=2, edge=0.1)
KINDS = {
    "prior": (THREE, None),
    "narrow prior": (THREE.replace(delta0=0.2), None),
    "types": (THREE.replace(pure_types=True), None),
    "dirichlet": (THREE, [0.6, 0.3, 0.1]),
    "tiny": (THREE, [6e-200, 3e-200, 1e-200]),
    "box": (BOX.replace(theta0=[0.05, -0.02, 1], delta0=None), None),
    "box by corners": (BOX, 0.5),
}


def drawn(scenario, concentration=None, count=2000, **how):
    return sample_learners(scenario, count, concentration=concentration, **how).learner.theta


@pytest.mark.parametrize("kind", KINDS)
def test_more_learners_keep_the_first_and_another_seed_gives_others(kind):
    few = drawn(*KINDS[kind], count=300)
    assert np.array_equal(few, drawn(*KINDS[kind], count=700)[:300])
    assert not np.allclose(few, drawn(*KINDS[kind], count=300, seed=1))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "narrow prior"])
def test_the_mean_is_theta0(kind):
    thetas = drawn(*KINDS[kind])
    assert np.all(abs(thetas.mean(axis=0) - KINDS[kind][0].theta0) <= 5 * stats.sem(thetas) + 1e-12)


def test_the_marginals_are_a_dirichlets():
    parameters = np.array([0.4, 1, 3])
    for column, own in zip(drawn(THREE, parameters).T, parameters, strict=True):
        assert stats.kstest(column, stats.beta(own, parameters.sum() - own).cdf).pvalue > 1e-6


@pytest.mark.parametrize(
    "scenario", [THREE, BOX.replace(theta0=[0.1, 0, 1])], ids=["simplex", "box"]
)
@pytest.mark.parametrize("delta0", [0, 1e-5, 0.05])
def test_the_prior_fills_its_ball_and_stays_inside(scenario, delta0):
    thetas = drawn(scenario.replace(delta0=delta0), count=300)
    furthest = np.linalg.norm(thetas - scenario.theta0, axis=1).max()
    assert 0.9 * delta0 <= furthest <= delta0 + 1e-9


def test_a_prior_at_a_corner_or_a_known_learner_gives_copies():
    assert drawn(THREE.replace(theta0=[0, 1, 0]), count=2).tolist() == [[0, 1, 0]] * 2
    assert drawn(random_problem(0, size=1), count=2).tolist() == [[1]] * 2


@pytest.mark.parametrize("concentration", [5e-324, 1e-3, 0.05])
def test_a_small_concentration_leaves_no_dust(concentration):
    arrives, trapped = [[[0, 0, 1]], [[0, 1, 0]], [[0, 0, 1]]], [[[0, 1, 0]]] * 3
    thetas = drawn(jaxteach.make_problem(components=[arrives, trapped], goal=[2]), concentration)
    assert thetas[thetas > 0].min() >= 1e-12
    assert thetas.mean(axis=0) == pytest.approx(0.5, abs=0.06)


def test_the_draws_never_change():
    """Stored sweeps resume only if they do not."""
    found = [drawn(*KINDS[kind])[-1] for kind in ("narrow prior", "types", "dirichlet", "box")]
    pinned = [
        [0.6526758129, 0.2068927281, 0.140431459],
        [1.0, 0.0, 0.0],
        [0.8919554236, 0.1080445764, 0.0],
        [-0.0084938198, -0.0991524355, 1.0],
    ]
    np.testing.assert_allclose(found, pinned, atol=1e-9)


def test_a_sample_is_marked_until_its_learners_are_replaced():
    population = sample_learners(SMALL.replace(shares=[1, 2]), 2, seed=3).replace(starts=[1])
    assert (population.sampled, population.shares) == (True, None)
    assert population.options["learner_seed"] == 3
    listed = population.replace(learner=[1, 0])
    assert not listed.sampled
    assert listed.options == SMALL.replace(learner=[1, 0]).options


@pytest.mark.parametrize(
    ("scenario", "how", "message"),
    [
        (SMALL, {"count": 0}, "number of learners must be at least 1"),
        (SMALL, {"count": 10**9}, "at most 1000000"),
        (SMALL, {"seed": -1}, "seed must be at least 0"),
        (SMALL, {"concentration": [1, 0]}, "above 0"),
        (BOX, {"concentration": [1, 1, 1]}, r"\[4\], one for each corner"),
        (jaxteach.builtin("misspecified"), {}, "other features"),
        ("styles", {}, "expected a Scenario"),
    ],
)
def test_what_cannot_be_sampled_is_refused(scenario, how, message):
    with pytest.raises(InputError, match=message):
        drawn(scenario, **how)
