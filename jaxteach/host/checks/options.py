"""The types of the builders' options, and their check."""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import jax
import msgspec
from msgspec import Meta

from jaxteach.errors import InputError
from jaxteach.host.checks import values

Count = Annotated[int, Meta(ge=1)]
Several = Annotated[int, Meta(ge=2)]
Seed = Annotated[int, Meta(ge=0)]
Chance = Annotated[float, Meta(ge=0, le=1)]
Open = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
Spread = Annotated[float, Meta(ge=0, le=1e12)]


def declared(builder: Callable[..., Any]) -> dict[str, Any]:
    """Return a builder's options with their defaults."""
    return {key: one.default for key, one in inspect.signature(builder).parameters.items()}


def converted(
    name: str, builder: Callable[..., Any], options: Mapping[str, Any], **others: Any
) -> dict[str, Any]:
    """Return `options` in the types that `builder` declares, or that `others` give."""
    hints = get_type_hints(builder, include_extras=True) | others
    del hints["return"]
    values.known_keys(options, hints, f"option of {name}")
    result = {}
    for key, given in options.items():
        value = jax.tree.map(lambda part: part.tolist() if hasattr(part, "tolist") else part, given)
        try:
            result[key] = msgspec.convert(value, hints[key], strict=False)
        except msgspec.ValidationError as error:
            choices = get_args(hints[key]) if get_origin(hints[key]) is Literal else ()
            advice = f"; choose from: {', '.join(map(str, choices))}" * bool(choices)
            raise InputError(f"{name}: {key} = {values.shown(value)}: {error}{advice}") from None
    return result
