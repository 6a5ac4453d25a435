"""The types of the builders' options, which `builtin` checks."""

from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1)]
Several = Annotated[int, Meta(ge=2)]
Seed = Annotated[int, Meta(ge=0)]
Chance = Annotated[float, Meta(ge=0, le=1)]
Open = Annotated[float, Meta(gt=0, lt=1)]
Positive = Annotated[float, Meta(gt=0, le=1e12)]
Spread = Annotated[float, Meta(ge=0, le=1e12)]
