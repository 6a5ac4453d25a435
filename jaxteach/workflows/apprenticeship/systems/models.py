"""The fitted models that a study gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import ArrayLike

from jaxteach.core.numerics.arrays import contract
from jaxteach.core.numerics.brief import call_text
from jaxteach.core.numerics.pytree import PyTree, static
from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.runtime.machine import require_memory
from jaxteach.workflows.apprenticeship.methods.continuous import ContinuousDynamics
from jaxteach.workflows.apprenticeship.methods.discrete import DiscreteDynamics
from jaxteach.workflows.apprenticeship.methods.dynamics import Dynamics
from jaxteach.workflows.apprenticeship.methods.functions import Function


class LinearModel(PyTree):
    """A continuous system as `Apprenticeship.model` returns it: x′ = Wφ(x, u) + w.

    Attributes:
        weights: W, `[n, p]`. For a system from `make_linear_system` it is [A B].
        covariance: Of the noise w, `[n, n]`.

    Example:
        >>> model = jaxteach.LinearModel(np.array([[1.1, 0.5]]), np.eye(1), jnp.append, inputs=1)
        >>> print(model.predict([[1.0], [2.0]], [-1.0]).ravel().round(1))
        [0.6 1.7]
    """

    weights: Array
    covariance: Array
    features: Function = static()
    inputs: int = static()

    def __repr__(self) -> str:
        return call_text("LinearModel", {"weights": self.weights, "covariance": self.covariance})

    def predict(self, states: ArrayLike, actions: ArrayLike) -> Array:
        """Return the next states' means, from `[..., n]` and `[..., m]`. It is a JAX function."""
        weights = jnp.asarray(self.weights)
        given = [
            jnp.asarray(getattr(one, "values", one), weights.dtype) for one in (states, actions)
        ]
        sizes = {"states": len(weights), "actions": self.inputs}
        for (name, size), array in zip(sizes.items(), given, strict=True):
            if array.shape[-1:] != (size,):
                raise InputError(
                    f"{name} must end in an axis of {size}, not the shape {array.shape}"
                )
        _require_matching(*(array.shape[:-1] for array in given))
        rows = jnp.vectorize(self.features, signature="(n),(m)->(p)")(*given)
        return contract(rows, weights, (-1, 1))


@dataclass(frozen=True, eq=False)
class TableModel:
    """A discrete system as `Apprenticeship.model` returns it: the frequencies of what was seen.

    They are all 0 for a pair never tried.

    Example:
        >>> study = jaxteach.apprentice(jaxteach.builtin_system("cliff"), methods="apprentice")
        >>> int(study.model().predict(states=0, actions=1).argmax())  # up, to the next row
        6
    """

    _successors: Floats
    _counts: Floats

    def __repr__(self) -> str:
        return call_text("TableModel", {"visits": self.visits})

    @property
    def visits(self) -> Floats:
        """How often each pair was tried, `[S, A]`."""
        return np.asarray(self._counts.sum(axis=-1, dtype=np.int64))

    @property
    def transitions(self) -> Floats:
        """`[S, A, S]`."""
        return self.predict(*np.indices(self._counts.shape[:2]))

    def predict(self, states: ArrayLike, actions: ArrayLike) -> Floats:
        """Return the chances of each next state, `[..., S]`."""
        size, choices = self._counts.shape[:2]
        pairs = _positions("states", states, size), _positions("actions", actions, choices)
        _require_matching(*(part.shape for part in pairs))
        require_memory(16 * np.broadcast(*pairs).size * size, "the table", "predict fewer rows")
        counts = self._counts[pairs].astype(float)
        rows = np.zeros((*counts.shape[:-1], size))
        np.add.at(rows, (*np.indices(counts.shape)[:-1], self._successors[pairs]), counts)
        return np.asarray(rows / np.maximum(counts.sum(axis=-1, keepdims=True), 1))


def model_maker(dynamics: Dynamics) -> Callable[[Any], LinearModel | TableModel]:
    """Return a function from a plan's model to the user's."""
    if isinstance(dynamics, DiscreteDynamics):
        return partial(TableModel, np.asarray(dynamics.kernel.successors))
    assert isinstance(dynamics, ContinuousDynamics)
    return partial(_linear_model, dynamics.features, dynamics.inputs)


def _linear_model(features: Function, inputs: int, fitted: tuple[Array, Array]) -> LinearModel:
    matrix, noise = fitted
    return LinearModel(matrix, noise @ noise.T, features, inputs)


def _positions(name: str, given: ArrayLike, count: int) -> Floats:
    array = values.finite(name, given)
    if (bad := values.first((array % 1 != 0) | (array < 0) | (array >= count))) is not None:
        raise InputError(f"{name} must be whole numbers from 0 to {count - 1}, not {array[bad]:g}")
    return array.astype(int)


def _require_matching(states: tuple[int, ...], actions: tuple[int, ...]) -> None:
    try:
        np.broadcast_shapes(states, actions)
    except ValueError:
        raise InputError(
            f"there are {states} states and {actions} actions; leave out each trial's last state"
        ) from None
