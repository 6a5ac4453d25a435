"""What a teacher's methods must return. A breach names the method and the field."""

import re
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import keystr

from jaxteach.core.numerics.sampling import keys_are_hashed
from jaxteach.core.teachers.protocol import PlanInfo, Teacher
from jaxteach.errors import InputError

_RETURNS = {
    "prepare": ("shared",),
    "ready": ("ready",),
    "init": ("state",),
    "plan": ("state", "info"),
    "recall": ("state", "info", "found"),
    "act": ("action", "state"),
    "observe": ("state", "replan"),
    "estimate": ("theta", "cost"),
    "inspect": ("arrays",),
}
_AS_AT_FIRST = "{}, as from `init`"
# How JAX says that Python needed the value of fields, and of nothing else.
_NEEDED = re.compile(
    r"values? of the arguments? ((?:(?:\w+\.)?teacher\.[^\s,]+[\s,]*(?:and )?)+)\.$", re.M
)


class TeacherError(InputError, TypeError):
    """A teacher breaks the protocol."""


def require_arrays(teacher: Teacher) -> None:
    """Refuse a field that JAX cannot trace."""
    for path, leaf in jax.tree.leaves_with_path(teacher):
        if not _is_array(leaf) and np.asarray(leaf).dtype.kind not in "biufc":
            raise TeacherError(
                f"{type(teacher).__name__}{keystr(path)} is a {type(leaf).__name__}, which is not "
                "an array; declare the field with `jaxteach.static()`"
            )


def call(teacher: Teacher, method: str, *arguments: Any, state: Any = ...) -> Any:
    """Return a method's results, checked. A new state must be of the same types as `state`."""
    place, names = f"{type(teacher).__name__}.{method}", _RETURNS[method]
    try:
        with keys_are_hashed(True):
            returned = getattr(teacher, method)(*arguments)
    except (TypeError, IndexError) as error:
        if needed := _NEEDED.search(str(error)):
            fields = re.sub(r"(\w+\.)?teacher\.", "", needed[1])
            raise TeacherError(
                f"{place} needs the value of `{fields}` while it is traced; declare the field "
                "with `jaxteach.static()`"
            ) from error
        raise
    if len(names) == 1:
        return _checked(place, names[0], returned, state)
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        raise TeacherError(f"{place} must return ({', '.join(names)}), not {_shown(returned)}")
    return [_checked(place, *pair, state) for pair in zip(names, returned, strict=True)]


def _checked(place: str, name: str, value: Any, state: Any) -> Any:
    def require(
        holds: bool, wanted: str, part: Any = value, path: Any = (), like: Any = ()
    ) -> None:
        if not holds:
            raise TeacherError(
                f"{place} returned {_shown(part)} as `{name}{keystr(path)}`, which must be "
                + wanted.format(_shown(like))
            )

    def conformed(path: Any, new: Any, old: Any) -> Any:
        given, kept = jax.typeof(new), jax.typeof(old)
        with jax.numpy_dtype_promotion("standard"):
            fits = given.dtype == kept.dtype or jnp.result_type(new, kept.dtype) == kept.dtype
        require(fits and given.shape == kept.shape, _AS_AT_FIRST, new, path, old)
        return new if given.dtype == kept.dtype else jnp.asarray(new, kept.dtype)

    if name == "info":
        require(isinstance(value, PlanInfo), "a PlanInfo")
    if name == "arrays":
        require(isinstance(value, Mapping), "a dict")
    for path, leaf in jax.tree.leaves_with_path(value):
        require(_is_array(leaf), "an array", leaf, path)
        require(name != "info" or jnp.shape(leaf) == (), "one boolean", leaf, path)
    if name in ("ready", "found", "replan"):
        require(_is_array(value) and jnp.size(value) == 1, "one boolean")
        return jnp.asarray(value, bool).reshape(())
    if name == "action":
        whole = _is_array(value) and jnp.issubdtype(jax.typeof(value).dtype, jnp.integer)
        require(whole and jnp.shape(value) == (), "one integer")
        return jnp.asarray(value, jnp.int32)
    if name == "state" and state is not ...:
        structure: Any = jax.tree.structure(state)
        require(jax.tree.structure(value) == structure, _AS_AT_FIRST, like=state)
        return jax.tree.map_with_path(conformed, value, state)
    return value


def _is_array(value: Any) -> bool:
    try:
        return hasattr(jax.typeof(value), "dtype")
    except TypeError:
        return False


def _shown(tree: Any) -> str:
    def kind(leaf: Array) -> str:
        if not _is_array(leaf):
            return type(leaf).__name__
        return f"{jax.typeof(leaf).dtype}{list(jnp.shape(leaf)) or ''}"

    return str(jax.tree.map(kind, tree)).replace("'", "")
