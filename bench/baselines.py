"""Other implementations of the workloads. Each returns its seconds, and what it must agree on."""

import time

import numpy as np
from quantecon.markov import DiscreteDP
from scipy import sparse
from threadpoolctl import threadpool_limits

import jaxteach
from bench import numba_teacher
from jaxteach.workflows.benchmarks.timing import TOLERANCE, timed
from tests import reference
from tests.workflows.apprenticeship import reference as second_paper


def _settings(scenario, teacher):
    return {
        "theta0": scenario.theta0,
        "delta0": scenario.delta0,
        "lam": 1 / scenario.delta0**2,
        "delta": teacher.delta,
        "bound": float(teacher.value_bound),
        "scale": teacher.radius_scale,
    }


def _truth(scenario):
    solution = jaxteach.solve(scenario.problem, scenario.learner.theta[0])
    return solution.values[list(scenario.starts)].mean(), solution.q - solution.values[:, None]


def _cost(optimum, regrets):
    return {
        "adjusted_cost": optimum + np.mean(regrets),
        "adjusted_stderr": np.std(regrets, ddof=1) / len(regrets) ** 0.5,
    }


def numpy_as_printed(scenario, teacher, seeds):
    """Run the tests' transcription on one core."""
    problem, theta, random = scenario.problem, scenario.learner.theta[0], np.random.default_rng(0)
    arrays = problem.features.components, problem.cost, problem.goal, theta
    with threadpool_limits(1):
        began = time.perf_counter()
        logs = [
            reference.teach(
                *arrays, start, lambda _: random.random(3), **_settings(scenario, teacher)
            )
            for start in scenario.starts * seeds
        ]
        seconds = time.perf_counter() - began
    optimum, regret = _truth(scenario)
    return {"seconds": seconds, "episodes": len(logs)} | _cost(
        optimum, [regret[log.states, log.actions].sum() for log in logs]
    )


def numba_accelerated(scenario, teacher, seeds, runs):
    """Run the Numba teacher on every core, with the same savings on as the library has."""
    features, (optimum, regret) = scenario.problem.features, _truth(scenario)
    phi = features.components.astype(np.float32)
    arguments = (
        phi,
        np.ascontiguousarray(phi.transpose(0, 3, 2, 1)).reshape(2, phi.shape[1], -1),
        np.tensordot(scenario.learner.theta[0], features.components, 1)
        .cumsum(axis=-1)
        .astype(np.float32),
        regret,
        int(scenario.problem.goal.argmax()),
        np.array(scenario.starts * seeds),
        *_settings(scenario, teacher).values(),
        features.constant == (1,),
        teacher.share_plans,
    )
    figures, regrets = timed(lambda: numba_teacher.teach(*arguments), runs)
    return figures | {"episodes": len(regrets)} | _cost(optimum, regrets)


def _rows(weights):
    weights = weights.astype(float)
    return weights / weights.sum(axis=-1, keepdims=True)


def quantecon_dense(batch, runs):
    """Loop over QuantEcon's policy iteration. Building its problems is not timed."""
    parts = zip(batch.cost, batch.features.components, batch.discount, strict=True)
    programmes = [
        DiscreteDP(-cost.astype(float), _rows(weights[0]), float(rate))
        for cost, weights, rate in parts
    ]
    with threadpool_limits(1):  # on matrices this small, threads slow it down
        return timed(
            lambda: -np.array([one.solve("policy_iteration").v for one in programmes]), runs
        )


def quantecon_sparse(problem, runs):
    """Run QuantEcon's modified policy iteration, whose error is at most half its epsilon."""
    weights, successors = _rows(problem.features.components[0]), problem.features.successors
    layout = weights.ravel(), successors.ravel(), np.arange(0, weights.size + 1, weights.shape[-1])
    matrix = sparse.csr_matrix(layout, (problem.cost.size, problem.num_states))
    pairs = np.indices(problem.cost.shape).reshape(2, -1)
    programme = DiscreteDP(
        -problem.cost.ravel().astype(float), matrix, float(problem.discount), *pairs
    )
    return timed(
        lambda: -programme.solve("modified_policy_iteration", epsilon=2 * TOLERANCE).v, runs
    )


def numpy_apprentice(system, seeds):
    """The tests' transcription of the second paper's loop, one seed after another."""
    arguments = *second_paper.tables(system), system.demonstrator.argmax(axis=2)
    figures, runs = timed(lambda: [second_paper.apprentice(*arguments, k) for k in range(seeds)], 3)
    return figures | dict(zip(("utility", "trials", "crashes"), np.mean(runs, axis=0), strict=True))
