"""Frozen dataclasses that JAX can trace, and whole-tree operations on them."""

import dataclasses
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

T = TypeVar("T")


def static(*, default: Any = dataclasses.MISSING, kw_only: bool = False) -> Any:
    """Mark a field as part of the program, not its data: a new value compiles anew.

    Example:
        >>> class Patient(jaxteach.RandomTeacher):
        ...     memory: int = jaxteach.static(default=8)
        >>> jax.tree.leaves(Patient())
        []
    """
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(static,))
class PyTree:
    """A base class that makes each subclass a frozen dataclass and registers it with JAX."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def select(condition: Array, new: T, old: T) -> T:
    """Return `new` where the scalar `condition` holds, else `old`.

    Leaves that the two share pass through, so a large unchanged table is never copied.
    """
    chosen: T = jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), new, old)
    return chosen


def cast(tree: T, dtype: DTypeLike) -> T:
    """Give every floating-point leaf the type `dtype`. Host arrays stay on the host."""

    def convert(leaf: Any) -> Any:
        leaf = leaf if isinstance(leaf, Array) else np.asarray(leaf)
        floating = jnp.issubdtype(leaf.dtype, jnp.floating)
        return leaf.astype(dtype, copy=False) if floating else leaf

    converted: T = jax.tree.map(convert, tree)
    return converted
