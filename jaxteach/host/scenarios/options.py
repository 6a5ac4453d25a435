"""The options that made a scenario, which label its instance in a sweep's results."""

from collections.abc import Collection, Mapping
from typing import Any

from jaxteach.errors import InputError
from jaxteach.host.checks import values

# These say nothing but how the learners were chosen.
_OF_LEARNERS = "purity", "sample", "concentration", "learner_seed"


def checked_options(given: Any) -> dict[str, Any]:
    """Return options as text, numbers and tuples, under names that a results file can hold."""
    if not isinstance(given, Mapping):
        raise InputError(f"options must be a dict of names and values, not {values.shown(given)}")
    for name in given:
        if not isinstance(name, str) or not name.isidentifier():
            raise InputError(
                f"options: the name {values.shown(name)} must be a word of letters, digits and _"
            )
    return {name: _plain(name, value) for name, value in given.items()}


def still_true(options: Mapping[str, Any], changed: Collection[str]) -> dict[str, Any]:
    """Return the options that hold once these arguments of `make_scenario` have changed."""
    if "problem" in changed:
        return {}
    stale = {*changed, *(_OF_LEARNERS if "learner" in changed else ())}
    return {name: value for name, value in options.items() if name not in stale}


def _plain(name: str, value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if values.is_list(value):
        return tuple(_plain(name, item) for item in value)
    if not isinstance(value, str | int | float | None):
        raise InputError(
            f"options: {name} must be text, a number or a list of those, not {values.shown(value)}"
        )
    return value
