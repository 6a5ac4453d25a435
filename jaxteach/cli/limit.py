"""`jaxteach limit`."""

import math
from pathlib import Path
from typing import Annotated

import typer

import jaxteach
from jaxteach.cli.common import AsJson, print_json, print_table, watched
from jaxteach.host.checks import values


def limit(
    experiment: Annotated[Path, typer.Argument(help="A TOML experiment file.")],
    seconds: Annotated[
        float, typer.Option(help="The most time to take; the bound tightens with it.")
    ] = 60,
    as_json: AsJson = False,
) -> None:
    """Prove the least cost of any teacher who does not know the learner."""
    values.number("--seconds", seconds, least=0)
    found = jaxteach.limit(experiment, seconds=seconds, progress=watched())
    if as_json:
        print_json({"optimal_cost": found.optimal_cost, "lower_bound": found.lower_bound})
        return
    print_table(
        ("teacher", "mean cost"),
        [
            ("one who knows the learner", f"{found.optimal_cost:.6g}"),
            ("any other, at least", f"{found.lower_bound:.6g}"),
        ],
    )
    if found.lower_bound == math.inf:
        print("\nNo teacher can be sure to bring every learner to the goal.")
    elif not found.converged:
        print("\nThe bound holds. It was still tightening when the time or the memory ran out.")
