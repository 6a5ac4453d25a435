"""`jaxteach solve`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli.common import AsJson, Theta, numbers, print_json, print_table
from jaxteach.errors import located

_MOST_ROWS = 200


def solve(
    problem_file: Annotated[
        Path, typer.Argument(metavar="PROBLEM", help="A problem file or a model.")
    ],
    theta: Theta = None,
    as_json: AsJson = False,
) -> None:
    """Solve a problem exactly, for a known learner."""
    from jaxteach.host.files.model import read_model

    problem, fit = read_model(problem_file)
    weights = fit.theta0 if fit and theta is None else numbers("--theta", theta)
    with located(f"{problem_file}: --theta"):
        learner = jaxteach.make_learner(problem, weights)
    solution = jaxteach.solve(problem, learner)
    if as_json:
        names = "values", "policy", "converged", "teachable", "max_cost"
        print_json({name: getattr(solution, name) for name in names})
        return
    states = problem.state_names or range(problem.num_states)
    actions = problem.action_names or range(problem.num_actions)
    rows = zip(states[:_MOST_ROWS], solution.policy, solution.values, problem.goal, strict=False)
    print_table(
        ("state", "instruction", "expected cost"),
        (
            (state, "(goal)" if goal else actions[action], f"{value:.6g}")
            for state, action, value, goal in rows
        ),
        left=2,
    )
    if problem.num_states > _MOST_ROWS:
        print(f"… and {problem.num_states - _MOST_ROWS:,} more states; --json gives them all.")
    if problem.horizon is not None:
        print(f"\nThis is the first of {problem.horizon} decisions.")
    elif solution.teachable:
        print(f"\nThe learner is teachable, and C* = {solution.max_cost:.6g}.")
    else:
        print(
            "\nThe learner is not teachable: where the cost is inf, no policy is sure "
            "to reach the goal."
        )
