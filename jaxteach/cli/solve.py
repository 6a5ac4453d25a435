"""`jaxteach solve`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli.common import AsJson, Theta, numbers, print_json, print_table, watched
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values

_MOST_ROWS = 200
_SECONDS = 10


def solve(
    problem_file: Annotated[
        Path, typer.Argument(metavar="PROBLEM", help="A problem file, a model or a .pomdp file.")
    ],
    theta: Theta = None,
    as_json: AsJson = False,
    seconds: Annotated[
        float | None,
        typer.Option(help=f"For a .pomdp file, the most time to take; by default {_SECONDS}."),
    ] = None,
) -> None:
    """Solve a problem exactly, for a known learner; or bound the value of a .pomdp file."""
    from jaxteach.host.files.pomdp import is_pomdp_file

    if is_pomdp_file(problem_file):
        if theta is not None:
            raise InputError(f"{problem_file}: --theta does not apply to a .pomdp file")
        _bound(problem_file, _SECONDS if seconds is None else seconds, as_json)
    elif seconds is not None:
        raise InputError(f"{problem_file}: --seconds applies only to a .pomdp file")
    else:
        _solve_exactly(problem_file, theta, as_json)


def _bound(path: Path, seconds: float, as_json: bool) -> None:
    values.number("--seconds", seconds, above=0)
    pomdp = jaxteach.load_pomdp(path)
    with located(path):
        found = jaxteach.solve_pomdp(pomdp, seconds=seconds, progress=watched())
    payoff = "reward" if pomdp.rewards else "cost"
    if as_json:
        names = "lower", "upper", "converged"
        print_json({name: getattr(found, name) for name in names} | {"values": payoff})
        return
    rows = [("at least", f"{found.lower:.6g}"), ("at most", f"{found.upper:.6g}")]
    print_table(("the optimum is", f"expected {payoff}"), rows)
    if not found.converged:
        print("\nThe bounds hold, but have not met. More --seconds may tighten them.")


def _solve_exactly(problem_file: Path, theta: str | None, as_json: bool) -> None:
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
