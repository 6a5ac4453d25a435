"""The user's functions are traced before anything compiles, and again for each study.

That finds their faults early, and tells what they do now: JAX's caches see only their identity.
"""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxteach.core.numerics.digests import program_digest
from jaxteach.core.numerics.shapes import abstract_key
from jaxteach.errors import InputError, located
from jaxteach.host.checks import values
from jaxteach.workflows.apprenticeship.methods.continuous import ContinuousDynamics
from jaxteach.workflows.apprenticeship.methods.dynamics import Trials
from jaxteach.workflows.apprenticeship.methods.functions import Function, Traced, call
from jaxteach.workflows.apprenticeship.methods.linear import LinearDynamics
from jaxteach.workflows.apprenticeship.methods.stepped import SteppedDynamics

# Each argument's name, with its length if it is a vector of floats, or else an example.
Arguments = Mapping[str, Any]


def as_now(dynamics: ContinuousDynamics, shown: Any) -> tuple[ContinuousDynamics, Any]:
    """Return a system and its demonstrator or recordings, with every function as it is now."""
    size, stepped = len(dynamics.start), isinstance(dynamics, SteppedDynamics)
    state, action = {"state": size}, {"input": dynamics.inputs}
    width = dynamics.matrix.shape[1] if isinstance(dynamics, LinearDynamics) else None
    checked = partial(traced, repeatable=stepped)
    now: dict[str, Any] = {}
    if isinstance(dynamics, SteppedDynamics):
        takes = {"key": abstract_key()} | state | action
        now["step"] = checked("step", dynamics.step, takes, size)
    for name, takes, gives in (
        ("features", state | action, width),
        ("reward", state, 1),
        ("input_cost", action, 1),
    ):
        now[name] = checked(name, getattr(dynamics, name), takes, gives, differentiable=True)
    if dynamics.crash is not None:
        now["crash"] = checked("crashed", dynamics.crash, state, 1, boolean=True)
    dynamics = dynamics.replace(**now)
    if isinstance(shown, Trials):
        return dynamics, shown if dynamics.crash is None else _until_crashes(dynamics, shown)
    policy = traced_policy(shown.function, size, dynamics.inputs, repeatable=stepped)
    return dynamics, shown.replace(function=policy)


def traced_policy(function: Any, size: int, inputs: int | None, repeatable: bool) -> Traced:
    """Check a demonstrator of a state of this `size`."""
    takes = {"key": abstract_key(), "step": np.int32(0), "state": size}
    with located("demonstrator"):
        return traced("it", function, takes, inputs, repeatable=repeatable)


def traced(
    name: str,
    function: Any,
    takes: Arguments,
    gives: int | None,
    *,
    boolean: bool = False,
    differentiable: bool = False,
    repeatable: bool = False,
) -> Traced:
    """Check a function, and return what it does now in either dtype.

    Args:
        name: What messages call it.
        function: The user's.
        takes: Its arguments.
        gives: How many numbers it must give, or None for any.
        boolean: Whether they must be true or false.
        differentiable: Whether JAX must have a rule for its gradient.
        repeatable: Whether a second trace must agree with the first.
    """
    if not callable(function):
        raise InputError(f"{name} must be a function, not {values.shown(function)}")
    listed = ", ".join(k + (f"[{v}]" if isinstance(v, int) else "") for k, v in takes.items())
    results: list[Any] = []

    def noted(*arguments: Array) -> Array:
        result = jnp.asarray(function(*arguments))
        results.append(jax.typeof(result))
        return result.real if jnp.iscomplexobj(result) else result  # it is refused below

    def trace(of: Function, dtype: str, demand: str, *batch: int) -> Any:
        with jax.enable_x64(dtype == "float64"), warnings.catch_warnings():
            # A function written for float64 is traced in float32 too, which it did not ask for.
            warnings.filterwarnings("ignore", "Explicitly requested dtype")
            examples = [_example(kind, dtype, batch) for kind in takes.values()]
            try:
                # A new function each time, whose trace JAX cannot have cached.
                return jax.make_jaxpr(partial(call, of))(*examples)
            except Exception as error:
                cause = str(error).partition("\n")[0]
                raise InputError(
                    f"{name} must {demand}: {type(error).__name__}: {cause}"
                ) from error

    demand = f"be a JAX function of ({listed})"
    programs = {"float32": trace(noted, "float32", demand)}
    _require_result(name, results[0], gives, boolean)
    programs["float64"] = trace(function, "float64", f"{demand} in float64 too")
    digests = [program_digest(program) for program in programs.values()]
    if repeatable and program_digest(trace(noted, "float32", demand)) != digests[0]:
        raise InputError(
            f"{name} changes from one call to the next, as if it drew from NumPy's or Python's "
            "random numbers, and JAX would keep the first draw for every step; use a JAX key"
        )
    found = Traced("".join(digests), function, programs, results[0].size)
    trace(jax.vmap(found), "float32", "work under jax.vmap", 2)
    if differentiable:
        slopes = jax.grad(lambda point: jnp.sum(found(*point)))
        trace(lambda *point: jnp.concatenate(slopes(point)), "float32", "work under jax.grad")
    return found


def _example(kind: Any, dtype: str, batch: tuple[int, ...]) -> Any:
    one = np.zeros(kind, dtype) if isinstance(kind, int) else kind
    return jax.ShapeDtypeStruct(batch + one.shape, one.dtype)


def _require_result(name: str, result: Any, gives: int | None, boolean: bool) -> None:
    if result.ndim > 1 or not result.size or gives not in (None, result.size):
        wanted = "one true or false" if boolean else f"{gives or 'a list of'} numbers"
        raise InputError(f"{name} must give {wanted}, not the shape {values.shape_of(result)}")
    if jnp.issubdtype(result.dtype, jnp.complexfloating) or (boolean and result.dtype != bool):
        wanted = "true or false" if boolean else "real numbers"
        raise InputError(f"{name} must give {wanted}, not {result.dtype}")


def _until_crashes(dynamics: ContinuousDynamics, trials: Trials) -> Trials:
    """End each recording at its first crash, as any other trial ends."""
    with jax.enable_x64(True):
        wrecks = np.asarray(jax.jit(ContinuousDynamics.wrecks)(dynamics, trials))
    lengths, crashes = np.sum(np.asarray(trials.sound), axis=1), wrecks.any(axis=1)
    if (bad := values.first(~crashes & (lengths < dynamics.horizon))) is not None:
        raise InputError(
            f"recorded[{bad[0]}]: it has {lengths[bad]} actions, and the horizon is "
            f"{dynamics.horizon}; a trial may stop early only in a crash"
        )
    ends = np.where(crashes, wrecks.argmax(axis=1), lengths)[:, None]
    times = np.arange(dynamics.horizon + 1)
    sound = times[:-1] < ends
    states = np.take_along_axis(np.asarray(trials.states), np.minimum(times, ends)[..., None], 1)
    parts: Any = states, np.where(sound[..., None], trials.actions, 0), sound
    return Trials(*parts)
