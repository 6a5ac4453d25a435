"""What a teacher's methods must return. A breach names the method and the field."""

import re
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import keystr

from jaxteach.core.numerics.pytree import parts
from jaxteach.core.numerics.sampling import keys_are_hashed
from jaxteach.core.numerics.shapes import conformed, is_array, require_array_leaves, types_of
from jaxteach.core.problem.problem import Problem
from jaxteach.core.problem.task import Task
from jaxteach.core.teachers.protocol import PlanInfo, Teacher, kind_of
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
_TAKEN_FOR: dict[str, Any] = {"i": "integral", "b": "bool", "f": ("integral", "real floating")}
_WHOLE_NUMBER = np.int32(0)
# How JAX says that Python needed the value of fields, and of nothing else.
_NEEDED = re.compile(
    r"values? of the arguments? ((?:(?:\w+\.)?teacher\.[^\s,]+[\s,]*(?:and )?)+)\.$", re.M
)


class TeacherError(InputError, TypeError):
    """A teacher breaks the protocol."""


def require_arrays(teacher: Teacher) -> None:
    """Refuse a field that JAX cannot trace."""
    for path, leaf in jax.tree.leaves_with_path(teacher):
        if not is_array(leaf) and np.asarray(leaf).dtype.kind not in "biufc":
            raise TeacherError(
                f"{type(teacher).__name__}{keystr(path)} is a {type(leaf).__name__}, which is not "
                "an array; declare the field with `jaxteach.static()`"
            )


def require_able(teacher: Teacher, problem: Problem | Task, hidden: bool) -> None:
    """Refuse a teacher that cannot work with this problem's learners, or holds such a one."""
    name = kind_of(teacher)
    if cause := teacher.objection(problem):
        raise TeacherError(f"the {name} teacher cannot teach this learner: {cause}")
    for inner in parts(teacher, Teacher):
        require_able(inner, problem, hidden)
        if hidden and inner.white_box and not teacher.white_box:
            raise TeacherError(f"{name} holds a white-box teacher, so it needs `white_box = True`")


def call(
    teacher: Teacher, method: str, *arguments: Any, state: Any = ..., action: Any = _WHOLE_NUMBER
) -> Any:
    """Return a method's results, checked. They must be of the types of `state` and `action`."""
    place, names = f"{type(teacher).__name__}.{method}", _RETURNS[method]
    try:
        with keys_are_hashed(True):
            returned = getattr(teacher, method)(*arguments)
    except AttributeError as error:
        if isinstance(error.obj, Task):
            cause = f"{place} reads `{error.name}`, which {error.obj.noun} does not have"
            raise TeacherError(cause) from error
        raise
    except (TypeError, IndexError) as error:
        if needed := _NEEDED.search(str(error)):
            fields = re.sub(r"(\w+\.)?teacher\.", "", needed[1])
            raise TeacherError(
                f"{place} needs the value of `{fields}` while it is traced; declare the field "
                "with `jaxteach.static()`"
            ) from error
        raise
    if len(names) == 1:
        return _checked(place, names[0], returned, state, action)
    if not isinstance(returned, tuple | list) or len(returned) != len(names):
        raise TeacherError(f"{place} must return ({', '.join(names)}), not {types_of(returned)}")
    return [_checked(place, *pair, state, action) for pair in zip(names, returned, strict=True)]


def _checked(place: str, name: str, value: Any, state: Any, action: Any) -> Any:
    def breach(given: str, path: str, wanted: str) -> TeacherError:
        return TeacherError(f"{place} returned {given} as `{name}{path}`, which must be {wanted}")

    def require(holds: bool, wanted: str, part: Any = value, path: Any = ()) -> None:
        if not holds:
            raise breach(types_of(part), keystr(path), wanted)

    if name == "info":
        require(isinstance(value, PlanInfo), "a PlanInfo")
    if name == "arrays":
        require(isinstance(value, Mapping), "a dict")
    require_array_leaves(value, breach)
    for path, leaf in jax.tree.leaves_with_path(value) if name == "info" else ():
        require(jnp.shape(leaf) == (), "one boolean", leaf, path)
    if name in ("ready", "found", "replan"):
        require(is_array(value) and jnp.size(value) == 1, "one boolean")
        return jnp.asarray(value, bool).reshape(())
    if name == "action":
        whole = jnp.issubdtype(action.dtype, jnp.integer)
        fits = is_array(value) and jnp.shape(value) == action.shape
        fits = fits and jnp.isdtype(jax.typeof(value).dtype, _TAKEN_FOR[action.dtype.kind])
        require(fits, "one integer" if whole and not action.shape else types_of(action))
        return jnp.asarray(value, action.dtype)
    return conformed(value, state, breach) if name == "state" and state is not ... else value
