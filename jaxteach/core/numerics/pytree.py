"""Frozen dataclasses that JAX can trace, and whole-tree operations on them."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from jaxteach.core.numerics.brief import brief_repr

T = TypeVar("T")
Node = TypeVar("Node", bound="PyTree")


def static(*, default: Any = dataclasses.MISSING, kw_only: bool = False) -> Any:
    """Mark a field as part of the program, not its data: a new value compiles anew.

    Example:
        >>> class Patient(jaxteach.RandomTeacher):
        ...     memory: int = jaxteach.static(default=8)
        >>> jax.tree.leaves(Patient())
        []
    """
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"static": True})


@dataclass_transform(
    frozen_default=True, eq_default=False, field_specifiers=(static, dataclasses.field)
)
class PyTree:
    """A base class that makes each subclass a frozen dataclass and registers it with JAX."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        jax.tree_util.register_dataclass(
            dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
        )

    def __repr__(self) -> str:
        return brief_repr(self)

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def field_values(node: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name, static ones included; or its class's defaults."""
    return {field.name: getattr(node, field.name, None) for field in dataclasses.fields(node)}


def outermost(tree: Any, kind: type[T]) -> list[T]:
    """Return the instances of `kind` in a pytree that lie inside no other."""
    try:
        leaves = jax.tree.leaves(tree, is_leaf=lambda leaf: isinstance(leaf, kind))
    except ValueError:  # a static dict whose keys have no order
        return []
    return [leaf for leaf in leaves if isinstance(leaf, kind)]


def parts(node: Any, kind: type[T]) -> list[T]:
    """Return the outermost instances of `kind` in a dataclass's fields."""
    return [part for value in field_values(node).values() for part in outermost(value, kind)]


def mapped_fields(function: Callable[[T], Any], node: Any, kind: type[T]) -> dict[str, Any]:
    """Return the fields that hold such `parts`, with `function` applied to each part."""

    def apply(leaf: Any) -> Any:
        return function(leaf) if isinstance(leaf, kind) else leaf

    return {
        name: jax.tree.map(apply, value, is_leaf=lambda leaf: isinstance(leaf, kind))
        for name, value in field_values(node).items()
        if outermost(value, kind)
    }


def map_parts(function: Callable[[T], Any], node: Node, kind: type[T]) -> Node:
    """Return `node` with `function` applied to each of its `parts`."""
    return node.replace(**changes) if (changes := mapped_fields(function, node, kind)) else node


def signature(tree: Any) -> Hashable:
    """Return what a compiled program depends on: the structure, and the type of each leaf."""
    leaves, structure = jax.tree.flatten(tree)
    return structure, *((one.shape, one.dtype, one.weak_type) for one in map(jax.typeof, leaves))


def select(condition: Array, new: T, old: T) -> T:
    """Return `new` where the scalar `condition` holds, else `old`.

    Leaves that the two share pass through, so a large unchanged table is never copied.
    """
    chosen: T = jax.tree.map(lambda a, b: a if a is b else jnp.where(condition, a, b), new, old)
    return chosen


def stack(trees: Iterable[T]) -> T:
    """Join trees of one structure along a new first axis, on the host."""
    stacked: T = jax.tree.map(lambda *leaves: np.stack(leaves), *trees)
    return stacked


def take(tree: T, index: Any) -> T:
    """Return `leaf[index]` for each leaf of a stack."""
    taken: T = jax.tree.map(lambda leaf: leaf[index], tree)
    return taken


def cast(tree: T, dtype: DTypeLike) -> T:
    """Give every floating-point leaf the type `dtype`. Host arrays stay on the host."""

    def convert(leaf: Any) -> Any:
        leaf = leaf if isinstance(leaf, Array) else np.asarray(leaf)
        floating = jnp.issubdtype(leaf.dtype, jnp.floating)
        return leaf.astype(dtype, copy=False) if floating else leaf

    converted: T = jax.tree.map(convert, tree)
    return converted
