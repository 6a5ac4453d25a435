"""A user's learner, given as the two functions `init` and `step`."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jax.errors import JAXIndexError, JAXTypeError

from jaxteach.core.learners.protocol import Feedback, LearnerProcess
from jaxteach.core.numerics.arrays import gather
from jaxteach.core.numerics.digests import program_digest
from jaxteach.core.numerics.pytree import static
from jaxteach.core.numerics.shapes import (
    Breach,
    abstract_key,
    conformed,
    is_array,
    is_key,
    require_array_leaves,
    types_of,
)
from jaxteach.errors import InputError

_RETURNS = {
    "init": ("(state, observation)", (2,)),
    "step": ("(state, observation, cost, done), and perhaps `failed`", (4, 5)),
}


class LearnerError(InputError, TypeError):
    """A learner's functions break the protocol."""


class Carried(NamedTuple):
    """The user's state, with the learner's number and its last observation."""

    state: Any
    learner: Array
    observation: Any


class FunctionLearner(LearnerProcess):
    """Runs the functions, and checks what they return. See `make_function_scenario`.

    Attributes:
        first: The user's `init`.
        advance: The user's `step`.
        parameters: A pytree with a row for each learner, or None for one learner.
        allowed: `[S, A]` booleans, if teachers take the observations for a table's states.
        code: A hash of what the functions do, once `traced`. JAX's caches see only their identity.
        calls_host: Whether they run a callback, which that hash cannot see into.
    """

    first: Callable[..., Any] = static()
    advance: Callable[..., Any] = static()
    parameters: Any = None
    allowed: Array | None = None
    code: str = static(default="")
    calls_host: bool = static(default=False)

    @property
    def count(self) -> int:
        return 1 if self.parameters is None else len(jax.tree.leaves(self.parameters)[0])

    def init(self, key: Array, index: Array, start: Array) -> tuple[Carried, Feedback]:
        state, observation = self._call("init", self.first, index, key)
        # Nothing else can say so, and a cost that is not finite stops a sweep.
        broken = jnp.logical_not(self._is_state(observation))
        cost = jnp.where(broken, jnp.nan, 0).astype(_float())
        return Carried(state, index, observation), Feedback(observation, cost, broken, True, broken)

    def step(self, key: Array, hidden: Carried, action: Array) -> tuple[Carried, Feedback]:
        returned = self._call("step", self.advance, hidden.learner, key, hidden.state, action)
        state = _as_at_first("state", returned[0], hidden.state)
        observation = _as_at_first("observation", returned[1], hidden.observation)
        cost = _scalar("cost", returned[2], "one number").astype(_float())
        done, failed = map(_flag, ("done", "failed"), (*returned[3:], jnp.bool_(False)))
        legal: Any = True
        if self.allowed is not None:
            count = self.allowed.shape[1]
            legal = (action >= 0) & (action < count)
            legal &= gather(self.allowed.ravel(), hidden.observation * count + action)
            cost = jnp.where(done | self._is_state(observation), cost, jnp.nan)
        failed |= ~jnp.isfinite(cost)
        feedback = Feedback(observation, cost, done | failed, legal, failed)
        return Carried(state, hidden.learner, observation), feedback

    def revealed(self, hidden: Carried) -> Any:
        return hidden.state

    def traced(self, action: Array) -> Self:
        def episode(learner: Self, key: Array, index: Array, action: Array) -> Any:
            return learner.step(key, learner.init(key, index, index)[0], action)

        index = jax.ShapeDtypeStruct((), jnp.int32)
        program = jax.make_jaxpr(episode)(self, abstract_key(), index, action)
        return self.replace(code=program_digest(program), calls_host="callback" in str(program))

    def _is_state(self, observation: Any) -> Any:
        return self.allowed is None or (observation >= 0) & (observation < len(self.allowed))

    def _call(self, name: str, function: Any, index: Array, *arguments: Any) -> tuple[Any, ...]:
        if self.parameters is not None:
            arguments += (jax.tree.map(lambda rows: jnp.asarray(rows)[index], self.parameters),)
        try:
            returned = function(*arguments)
        except (JAXTypeError, JAXIndexError) as error:
            raise LearnerError(
                f"the learner's `{name}` must be a pure JAX function, with jnp.where for `if` and "
                f"jax.numpy for NumPy: {str(error).splitlines()[0]}"
            ) from error
        wanted, lengths = _RETURNS[name]
        if not isinstance(returned, tuple | list) or len(returned) not in lengths:
            raise LearnerError(
                f"the learner's `{name}` must return {wanted}, not {types_of(returned)}"
            )
        for part, value in zip(("state", "observation"), returned, strict=False):
            require_array_leaves(value, _breach(name, part))
        state, observation = jax.tree.map(_plain, tuple(returned[:2]))
        return state, self._observed(name, observation), *returned[2:]

    def _observed(self, function: str, observation: Any) -> Any:
        breach = _breach(function, "observation")
        if any(map(is_key, jax.tree.leaves(observation))):
            raise breach(types_of(observation), "", "numbers, such as a key's jax.random.key_data")
        if self.allowed is None:
            return observation
        whole = is_array(observation) and jnp.issubdtype(observation.dtype, jnp.integer)
        if not whole or observation.shape:
            raise breach(types_of(observation), "", "one integer, the state of the table")
        return observation.astype(jnp.int32)


def _float() -> Any:
    return jax.dtypes.canonicalize_dtype(float)


def _plain(leaf: Any) -> Array:
    """Give floats the run's type, and the rest a type that does not depend on what they meet."""
    array = jnp.asarray(leaf)
    return array.astype(_float() if jnp.issubdtype(array.dtype, jnp.floating) else array.dtype)


def _as_at_first(name: str, tree: Any, first: Any) -> Any:
    """An integer that only a float64 run has widened goes back to the type that `init` chose."""

    def narrowed(new: Array, old: Array) -> Array:
        widened = new.dtype == jnp.int64 and old.dtype == jnp.int32
        return new.astype(jnp.int32) if widened else new

    structure: Any = jax.tree.structure(first)
    if jax.tree.structure(tree) == structure:
        tree = jax.tree.map(narrowed, tree, first)
    return conformed(tree, first, _breach("step", name))


def _scalar(name: str, value: Any, wanted: str) -> Array:
    if not is_array(value) or jnp.size(value) != 1 or jnp.iscomplexobj(value):
        raise _breach("step", name)(types_of(value), "", wanted)
    return jnp.asarray(value).reshape(())


def _flag(name: str, value: Any) -> Array:
    """A float here is most likely a cost in the wrong place."""
    if (flag := _scalar(name, value, "one boolean")).dtype != bool:
        raise _breach("step", name)(types_of(value), "", "one boolean")
    return flag


def _breach(function: str, name: str) -> Breach:
    return lambda given, path, wanted: LearnerError(
        f"the learner's `{function}` returned {given} as `{name}{path}`, which must be {wanted}"
    )
