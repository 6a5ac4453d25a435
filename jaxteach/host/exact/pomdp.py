"""Bounds on the optimal value of a learner whose state is hidden, and a policy that meets one."""

import warnings
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from threadpoolctl import threadpool_limits

from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.teachers.services import Solver
from jaxteach.errors import InputError, TeachingWarning
from jaxteach.host.checks import values
from jaxteach.host.checks.values import Floats
from jaxteach.host.exact.beliefs.arrays import Indices
from jaxteach.host.exact.beliefs.budget import Budget
from jaxteach.host.exact.beliefs.live import LiveProblem
from jaxteach.host.exact.beliefs.proofs import ENDLESS
from jaxteach.host.exact.beliefs.search import Search
from jaxteach.host.runtime.machine import require_memory
from jaxteach.host.runtime.progress import Progress, shown
from jaxteach.host.scenarios.pomdp import require_pomdp
from jaxteach.host.scenarios.rows import Places

MOST_STATES = 2_000
MOST_CELLS = 25_000_000


@dataclass(frozen=True, eq=False, repr=False)
class PomdpSolution:
    """What `solve_pomdp` returns.

    Attributes:
        lower: The optimal value at the start belief is at least this.
        upper: It is at most this. The policy attains `lower` as a reward, or `upper` as a cost.
        converged: Whether the two agree to the tolerance.
        vectors: `[N, S]`, the most that each plan costs from each state; `inf` if it may not end.
        actions: `[N]`, each plan's first instruction.
        rewards: Whether the bounds and `value` are rewards. `vectors` are always costs.

    Example:
        >>> solution = jaxteach.solve_pomdp(jaxteach.builtin("knowledge-tracing").problem)
        >>> solution.action([0, 1, 0, 0, 0])  # once the skill is surely learnt, stop
        1
    """

    lower: float
    upper: float
    converged: bool
    vectors: Floats
    actions: Indices
    rewards: bool

    def __repr__(self) -> str:
        bounds = f"{'reward' if self.rewards else 'cost'} from {self.lower:.6g} to {self.upper:.6g}"
        return f"<PomdpSolution: {bounds}, {'' if self.converged else 'not '}converged>"

    def action(self, belief: Any) -> int:
        """Return the policy's instruction at a belief, `[S]`."""
        return int(self.actions[np.argmin(self._costs(belief))])

    def value(self, belief: Any) -> float:
        """Return a value that the policy attains, or betters, from a belief."""
        cost = float(self._costs(belief).min())
        return 0.0 - cost if self.rewards else cost

    def _costs(self, belief: Any) -> Floats:
        chances, states = values.finite("belief", belief), self.vectors.shape[1]
        if chances.shape != (states,) or chances.min() < 0 or abs(chances.sum() - 1) > 1e-4:
            raise InputError(f"belief needs {states} chances, one for each state, that sum to 1")
        return np.asarray(self.vectors[:, chances > 0] @ chances[chances > 0])


def solve_pomdp(
    pomdp: Pomdp, *, seconds: float = 10, tolerance: float = 1e-4, progress: Progress = None
) -> PomdpSolution:
    """Bound the optimal value at the start belief from both sides, and find a policy.

    The bounds hold whenever it stops. With no discount, only policies that are sure to reach a goal
    count, and the bound on the policy's side is infinite until one is found.

    Args:
        pomdp: The problem.
        seconds: When to stop, if the bounds have not met. Compiling counts.
        tolerance: The gap at which to stop, as a share of the value.
        progress: Whether to show a bar, or a function to call with the time spent, out of 100.

    Returns:
        A `PomdpSolution`. Its values are rewards if the problem's are, and otherwise costs.

    Raises:
        InputError: If the problem is too large; or has no discount, and a negative cost or no sure
            way to a goal.

    Example:
        >>> pomdp = jaxteach.builtin("knowledge-tracing").problem
        >>> solution = jaxteach.solve_pomdp(pomdp, seconds=60)
        >>> print(f"{solution.lower:.2f}, {solution.upper:.2f}")
        16.71, 16.71
        >>> pomdp.action_names[solution.action(pomdp.start)]
        'ask'
    """
    budget = Budget(seconds=values.number("seconds", seconds, above=0))
    with shown(progress):
        return solve_within(budget, pomdp, values.number("tolerance", tolerance, least=0, below=1))


def solve_within(
    budget: Budget, pomdp: Pomdp, tolerance: float, *, lean: bool = False
) -> PomdpSolution:
    """Solve until the bounds meet or `budget` is spent.

    A `lean` solution keeps only the plans that the start needs.
    """
    require_pomdp("pomdp", pomdp)
    _require_small(pomdp)
    pomdp = jax.tree.map(np.asarray, pomdp)
    if pomdp.discount == 1:
        _require_costs(pomdp)
    if not pomdp.start[~pomdp.goal].any():  # the episode is over before it begins
        unknown = np.where(pomdp.goal, 0, np.inf)[None]
        return PomdpSolution(0.0, 0.0, True, unknown, np.zeros(1, np.intp), pomdp.rewards)
    # The search makes thousands of small products. BLAS's threads spin between them, which on a
    # busy machine is ten times slower, and their number changes the rounding and so the policy.
    with jax.enable_x64(True), jax.core.eval_context(), threadpool_limits(1, "blas"):
        problem = LiveProblem(pomdp)
        if not problem.safe[:, problem.start > 0].all(axis=1).any():
            raise InputError(
                "no policy is sure to reach a goal from the start, so the cost is infinite: "
                "make a goal certain, or give a discount below 1"
            )
        search = Search(problem, tolerance, budget)
        search.run()
    if lean:
        search.plans.keep_only_for(problem.start)
    found, floor, ceiling = search.plans.vectors, search.floor.at_start, search.plans.at_start
    vectors = np.zeros((len(found), len(problem.states)))
    vectors[:, problem.states] = np.where(found < ENDLESS, found, np.inf) * problem.unit
    bounds = (0.0 - ceiling, 0.0 - floor) if pomdp.rewards else (floor, ceiling)
    lower, upper = (bound * problem.unit for bound in bounds)
    return PomdpSolution(
        lower, upper, search.closed(), vectors, search.plans.actions, pomdp.rewards
    )


class PomdpSolver(Solver):
    """Solves one problem for any number of teachers, and remembers the answers."""

    on_host = True

    def __init__(self, problem: Pomdp) -> None:
        super().__init__(problem)
        self._solved: dict[tuple[float, float], PomdpSolution] = {}

    def plans(self, tolerance: Any, effort: Any) -> tuple[Floats, Any]:
        """Return a policy's vectors and actions, and warn unless it is within `tolerance`."""
        tolerance, effort = settings = float(tolerance), float(effort)
        if settings not in self._solved:
            self._solved[settings] = solve_within(
                Budget(work=1e9 * effort), self.problem, tolerance, lean=True
            )
        found = self._solved[settings]
        if not found.converged:
            warnings.warn(
                f"the belief-planning teacher could not prove its policy within {tolerance:g} of "
                f"the best: the optimal {'reward' if found.rewards else 'cost'} lies between "
                f"{found.lower:.6g} and {found.upper:.6g}, and its policy is sure of only "
                f"{found.lower if found.rewards else found.upper:.6g}; "
                f"raise its `effort` from {effort:g}, or its `tolerance`",
                TeachingWarning,
                stacklevel=2,
            )
        return found.vectors, found.actions.astype(np.int32)


def _require_small(pomdp: Pomdp) -> None:
    actions, states, observations = pomdp.emissions.shape
    for noun, count in (("states", states), ("observations", observations)):
        if count > MOST_STATES:
            raise InputError(f"there are {count:,} {noun}, and the solver takes {MOST_STATES:,}")
    if (cells := actions * states * (states + actions * observations)) > MOST_CELLS:
        raise InputError(
            f"actions × states × (states + actions × observations) is {cells:,}, "
            f"and the solver takes {MOST_CELLS:,}"
        )
    require_memory(64 * cells, "solving this problem", "use fewer states or actions")


def _require_costs(pomdp: Pomdp) -> None:
    if not pomdp.goal.any():
        raise InputError("with no goal, costs add up for ever: give a goal or a discount below 1")
    if (bad := values.first(np.asarray(pomdp.cost < 0))) is not None:
        fault = "reward is positive" if pomdp.rewards else "cost is negative"
        raise InputError(
            f"{Places(pomdp.state_names, pomdp.action_names).pair(*bad)}: the {fault}, "
            f"which the solver takes only with a discount below 1"
        )
