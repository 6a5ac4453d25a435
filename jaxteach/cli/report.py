"""A sweep's results, as `run` and `demo` print them."""

import json
from typing import Any

import xarray as xr

from jaxteach.cli.common import print_table, with_error
from jaxteach.workflows.sweeps.summary import paired_differences, summarize


def as_object(results: xr.Dataset) -> dict[str, Any]:
    """Return the object that `--json` prints."""
    table = summarize(results)
    figures = table.loc[:, "episodes":].to_dict("records")
    names = zip(
        results["kind"].values, results["teacher"].values, results["settings"].values, strict=True
    )
    return {
        "results": [
            {"teacher": kind, "label": label, "settings": json.loads(settings)} | row
            for (kind, label, settings), row in zip(names, figures, strict=True)
        ],
        "episodes_resumed": results.attrs["episodes_resumed"],
        "seconds": {
            "compile": results.attrs["seconds_compile"],
            "run": results.attrs["seconds_run"],
        },
    }


def print_results(results: xr.Dataset) -> None:
    """Print a row for each teacher, and the time taken."""
    table = summarize(results)
    gaps = {
        row["teacher"]: with_error(row["adjusted_difference"], row["adjusted_stderr"])
        for row in paired_differences(results).to_dict("records")
    }
    print_table(
        (
            "teacher",
            "episodes",
            "truncated",
            "cost",
            "adjusted cost",
            "over the first",
            "plans cut",
        ),
        (
            (
                row["teacher"],
                f"{row['episodes']:,}",
                f"{row['truncated']:,}",
                "≥ " * row["lower_bound"] + with_error(row["mean_cost"], row["stderr"]),
                "≥ " * row["lower_bound"]
                + with_error(row["adjusted_cost"], row["adjusted_stderr"]),
                gaps.get(row["teacher"], ""),
                f"{row['cut_plans']:,}/{row['plans']:,}" if row["plans"] else "",
            )
            for row in table.to_dict("records")
        ),
    )
    attrs = results.attrs
    resumed = (
        f", {attrs['episodes_resumed']:,} of them resumed," if attrs["episodes_resumed"] else ""
    )
    print(
        f"\n± is one standard error. {table['episodes'].sum():,} episodes{resumed} took "
        f"{attrs['seconds_run']:.2f} s "
        f"on {attrs['device']}, after {attrs['seconds_compile']:.1f} s of compilation."
    )
