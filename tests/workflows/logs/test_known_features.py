import cvxpy as cp
import jax
import numpy as np
import pandas as pd
import pytest

import jaxteach
from tests.helpers import chain, dense_components, random_problem, simulated_log

STYLES = jaxteach.builtin("styles").problem
SIGNED = jaxteach.builtin("signed").problem


def row_features(problem, log):
    moved = problem.discount * dense_components(problem)[:, log.state, log.action, log.next_state].T
    return moved, (1 - problem.discount) * (log.next_state == problem.goal.argmax()).to_numpy()


@pytest.mark.parametrize(
    ("problem", "theta"),
    [
        (random_problem(0, 4), [0.5, 0.3, 0.2, 0]),
        (chain(8, 3, discount=0.9), [0, 1, 0]),
        (SIGNED, [0.02, -0.02, 0, 0.01, 1]),
    ],
)
@pytest.mark.filterwarnings("ignore:the log cannot identify θ")
def test_theta0_is_the_maximum_over_b(problem, theta, tmp_path):
    log = simulated_log(problem, np.tile(theta, (100, 1)))
    features, jumps = row_features(problem, log)
    corners = np.asarray(problem.feasible.vertices())
    weights = cp.Variable(len(corners), nonneg=True)
    score = cp.sum(cp.log(features @ corners.T @ weights + jumps)) / len(log)
    best = cp.Problem(cp.Maximize(score), [cp.sum(weights) == 1]).solve(cp.CLARABEL)
    model = jaxteach.fit(log, problem=problem)
    assert np.log(features @ model.theta0 + jumps).mean() == pytest.approx(best, abs=1e-6)
    assert model.theta0 == pytest.approx(weights.value @ corners, abs=2e-3)

    model.save(tmp_path / "model.json")
    again = jaxteach.load_model(tmp_path / "model.json")
    assert again.problem.feasible.vertices().shape == corners.shape
    assert jaxteach.solve(again.problem, again.theta0).values == pytest.approx(
        jaxteach.solve(problem, model.theta0).values
    )


def test_the_log_likelihood_and_its_gradients():
    problem, theta = random_problem(1, 3, discount=0.9), np.array([0.5, 0.3, 0.2])
    log = simulated_log(problem, np.tile(theta, (5, 1)))
    features, jumps = row_features(problem, log)
    change = problem.features.components * np.random.default_rng(0).normal(size=(3, 12, 3, 12))

    def score(theta, components):
        changed = problem.replace(features=problem.features.replace(components=components))
        return jaxteach.log_likelihood(changed, theta, *log.to_numpy().T[1:])

    with jax.enable_x64(True):
        point = problem.features.components
        value, slopes = jax.value_and_grad(score, (0, 1))(theta, point)
        difference = score(theta, point + 1e-6 * change) - score(theta, point - 1e-6 * change)
        assert float(value) == pytest.approx(np.log(features @ theta + jumps).sum())
        assert np.asarray(slopes[0]) == pytest.approx(1 / (features @ theta + jumps) @ features)
        assert float(np.sum(slopes[1] * change)) == pytest.approx(
            float(difference) / 2e-6, rel=1e-6
        )


@pytest.mark.parametrize(("concentration", "steps"), [(10, 1000), (40, 1000), (10, 10)])
def test_delta0_covers_new_learners_without_being_wasteful(concentration, steps):
    random, coverage, excess = np.random.default_rng(0), [], []
    for seed in range(5):
        seen, new = random.dirichlet(concentration * np.array([0.5, 0.3, 0.2]), (2, 400))
        model = jaxteach.fit(simulated_log(STYLES, seen, seed, steps), problem=STYLES)
        distances = np.linalg.norm(new - model.theta0, axis=1)
        coverage.append(np.mean(distances <= model.delta0))
        excess.append(model.delta0 / np.quantile(distances, 0.95))
    assert np.mean(coverage) > 0.9
    assert np.mean(excess) < 1.25


def test_identical_learners_have_little_spread_though_their_own_estimates_scatter():
    log = simulated_log(STYLES, np.tile([0.5, 0.3, 0.2], (400, 1)))
    model = jaxteach.fit(log, problem=STYLES)
    own, (features, _) = np.full((400, 3), 1 / 3), row_features(STYLES, log)
    for _ in range(100):
        parts = pd.DataFrame(own[log.learner] * features)
        own = parts.div(parts.sum(axis=1), axis=0).groupby(log.learner).mean().to_numpy()
    scatter = np.quantile(np.linalg.norm(own - model.theta0, axis=1), 0.95)
    assert np.linalg.norm(model.theta0 - [0.5, 0.3, 0.2]) < model.delta0 < scatter / 2
    assert model.notes == []


@pytest.mark.filterwarnings("ignore:the log cannot identify θ")
def test_near_a_corner_b_bounds_what_the_log_leaves_open():
    problem, theta = jaxteach.builtin("prerequisites").problem, [0.925, 0.025, 0.025, 0.025]
    model = jaxteach.fit(simulated_log(problem, np.tile(theta, (64, 1))), problem=problem)
    assert np.linalg.norm(model.theta0 - theta) < model.delta0 < 0.4


def test_held_out_learners_favour_a_spread_where_there_is_one():
    log = simulated_log(STYLES, np.repeat(jaxteach.builtin("styles").learner.theta, 30, axis=0))
    model = jaxteach.fit(log, problem=STYLES)
    assert model.heldout_loglik_per_row["model"] > model.heldout_loglik_per_row["pooled"] + 0.1
    # The chain rule: row by row, the predictions make up the learners' whole scores.
    inside = np.log(model.predict(log).chance).mean()
    assert inside == pytest.approx(model.heldout_loglik_per_row["model"], abs=0.01)


def test_a_direction_that_the_log_cannot_identify_is_named():
    log = simulated_log(STYLES, np.full((100, 3), 1 / 3))
    with pytest.warns(jaxteach.TeachingWarning, match="cannot identify"):
        model = jaxteach.fit(log[log.action == 0], problem=STYLES)
    (note,) = model.notes
    assert "cannot identify θ along" in note
    assert "[0.0, 0.71, 0.71]" in note.replace("-", "")
    assert model.delta0 > np.linalg.norm([0, 1 / 3, -1 / 3])  # to the edge of B


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([0, 3, 1, 9], "row 2: no component allows the transition from '3' under 'style 1' to '9'"),
        ([0, 3, "stile 1", 4], "row 2: unknown action 'stile 1'; did you mean 'style 1'"),
        ([0, 3, 1, 21], "row 2: unknown state '21'"),
    ],
)
def test_a_row_that_the_problem_rules_out_is_named(row, message):
    rows = np.array([[0, 0, "style 0", 1], [0, 20, 0, 0], row], object)
    log = dict(zip(["learner", "state", "action", "next_state"], rows.T, strict=True))
    with pytest.raises(jaxteach.InputError, match=message):
        jaxteach.fit(log, problem=STYLES)


@pytest.mark.filterwarnings("ignore:too little data")
def test_numbers_that_are_names_are_never_taken_for_positions():
    problem = chain(4, allowed=[[True, False]] * 4).replace(state_names=tuple("1234"))
    log = {
        "learner": "a",
        "state": ["1", "2", "3"],
        "action": "0.0",
        "next_state": ["2.0", "3.0", "4.0"],
    }
    fitted = jaxteach.fit(log, problem=problem, types=1).problem
    assert jaxteach.solve(fitted).values[0] == pytest.approx(problem.cost[:3, 0].sum())
    with pytest.raises(jaxteach.InputError, match="row 0: unknown state '0'"):
        jaxteach.fit(log | {"state": [0, 1, 2]}, problem=problem)
    with pytest.raises(jaxteach.InputError, match="row 1: the problem does not allow"):
        jaxteach.fit(log | {"action": [0, 1, 0]}, problem=problem, types=1)


@pytest.mark.filterwarnings("ignore:too little data")
def test_demonstrations_give_a_prior_that_teaches_well():
    scenario = jaxteach.builtin("styles").replace(learner=[0.1, 0.8, 0.1])
    shown = jaxteach.sweep(scenario, jaxteach.RandomTeacher(), seeds=4, trajectories=True)
    log = jaxteach.transition_log(shown)
    assert log.groupby("learner").size().tolist() == shown.steps.values.ravel().tolist()
    teacher = jaxteach.PriorTeacher(theta0=jaxteach.fit(log, problem=scenario.problem).theta0)
    results = jaxteach.sweep(scenario, teacher)
    assert results.adjusted_cost.values == pytest.approx(results.optimal_cost.item())
