"""Teachers that learn nothing: each picks at random from a table of instructions for each state."""

from typing import Any

from jax import Array

from jaxteach.core.teachers.protocol import Teacher, WhiteBoxTeacher, choose


class FixedTeacher(Teacher):
    """A teacher that `choices` describes in full."""

    def choices(self, shared: Any) -> Array:
        """Return `[S, A]` booleans, or `[L, S, A]` for a white-box teacher; by default `shared`."""
        table: Array = shared
        return table

    def act(self, key: Array, shared: Any, state: Any, position: Array) -> tuple[Array, Any]:
        table = self.choices(shared)
        return choose(key, table[position] if table.ndim == 2 else table[state, position]), state


class TableTeacher(FixedTeacher, WhiteBoxTeacher):
    """Stands in for any fixed teacher in a sweep, so that they all share one compiled program."""


def is_table(teacher: Teacher) -> bool:
    """Return whether `TableTeacher` would do just what `teacher` does in an episode."""
    methods = "init", "plan", "act", "observe", "inspect"
    same = (getattr(type(teacher), name) is getattr(FixedTeacher, name) for name in methods)
    return isinstance(teacher, FixedTeacher) and all(same)
