"""A fast, batched machine-teaching simulator in JAX. The names in `__all__` are the interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxteach import bounds
from jaxteach.confidence.geometry import optimistic_minimum, project_simplex, support_function
from jaxteach.confidence.regression import RidgeRegression
from jaxteach.errors import ConvergenceError, InputError, TeachingWarning
from jaxteach.files.problem import load_problem
from jaxteach.planning.bellman import Solution
from jaxteach.planning.evaluation import evaluate_policy
from jaxteach.planning.extended import extended_value_iteration
from jaxteach.planning.finite_horizon import backward_induction
from jaxteach.planning.policy_iteration import policy_iteration
from jaxteach.planning.value_iteration import value_iteration
from jaxteach.problem import Learner, Problem
from jaxteach.pytree import static
from jaxteach.simulation.environment import Environment
from jaxteach.simulation.outcome import Status
from jaxteach.simulation.simulate import simulate
from jaxteach.teachers.certainty_equivalent import CertaintyEquivalentTeacher
from jaxteach.teachers.classical import ClassicalTeacher
from jaxteach.teachers.information_directed import InformationDirectedTeacher
from jaxteach.teachers.optimal import OptimalTeacher
from jaxteach.teachers.optimistic import OptimisticTeacher
from jaxteach.teachers.prior import PriorTeacher
from jaxteach.teachers.protocol import PlanInfo, Teacher, Transition
from jaxteach.teachers.random import RandomTeacher
from jaxteach.teachers.thompson import ThompsonTeacher
from jaxteach.validation.environment import make_environment
from jaxteach.validation.learner import make_learner
from jaxteach.validation.machine import use_all_cores
from jaxteach.validation.mixture import make_mixture
from jaxteach.validation.problem import make_problem
from jaxteach.validation.scenario import Scenario, make_scenario

# These need host libraries, so they load on first use.
_LAZY = {
    "Apprenticeship": "systems.results",
    "Comparison": "models.verdict",
    "Lesson": "live.lesson",
    "Model": "models.model",
    "System": "systems.system",
    "apprentice": "systems.study",
    "builtin": "learners.catalog",
    "builtin_system": "systems.catalog",
    "closest_linear_model": "solving.closest",
    "compare": "models.compare",
    "evaluate": "solving.exact",
    "fit": "models.fit",
    "load_model": "models.model",
    "load_results": "files.results",
    "load_system": "systems.discrete",
    "log_likelihood": "fitting.theta",
    "make_discrete_system": "systems.discrete",
    "make_gym_environment": "gym",
    "make_linear_system": "systems.linear",
    "paired_differences": "sweeps.summary",
    "plots": "plots",
    "problem_from_gym": "gym.tables",
    "run_experiment": "sweeps.experiment_file",
    "solve": "solving.exact",
    "summarize": "sweeps.summary",
    "sweep": "sweeps.sweep",
    "trace_knowledge": "models.tracing",
    "transition_log": "logs.simulated",
}

if TYPE_CHECKING:
    from jaxteach import plots
    from jaxteach.files.results import load_results
    from jaxteach.fitting.theta import log_likelihood
    from jaxteach.gym import make_gym_environment
    from jaxteach.gym.tables import problem_from_gym
    from jaxteach.learners.catalog import builtin
    from jaxteach.live.lesson import Lesson
    from jaxteach.logs.simulated import transition_log
    from jaxteach.models.compare import compare
    from jaxteach.models.fit import fit
    from jaxteach.models.model import Model, load_model
    from jaxteach.models.tracing import trace_knowledge
    from jaxteach.models.verdict import Comparison
    from jaxteach.solving.closest import closest_linear_model
    from jaxteach.solving.exact import evaluate, solve
    from jaxteach.sweeps.experiment_file import run_experiment
    from jaxteach.sweeps.summary import paired_differences, summarize
    from jaxteach.sweeps.sweep import sweep
    from jaxteach.systems.catalog import builtin_system
    from jaxteach.systems.discrete import load_system, make_discrete_system
    from jaxteach.systems.linear import make_linear_system
    from jaxteach.systems.results import Apprenticeship
    from jaxteach.systems.study import apprentice
    from jaxteach.systems.system import System
else:

    def __getattr__(name: str) -> Any:
        if name not in _LAZY:
            raise AttributeError(f"module 'jaxteach' has no attribute {name!r}")
        module = import_module(f"jaxteach.{_LAZY[name]}")
        return module if name == _LAZY[name] else getattr(module, name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Apprenticeship",
    "CertaintyEquivalentTeacher",
    "ClassicalTeacher",
    "Comparison",
    "ConvergenceError",
    "Environment",
    "InformationDirectedTeacher",
    "InputError",
    "Learner",
    "Lesson",
    "Model",
    "OptimalTeacher",
    "OptimisticTeacher",
    "PlanInfo",
    "PriorTeacher",
    "Problem",
    "RandomTeacher",
    "RidgeRegression",
    "Scenario",
    "Solution",
    "Status",
    "System",
    "Teacher",
    "TeachingWarning",
    "ThompsonTeacher",
    "Transition",
    "apprentice",
    "backward_induction",
    "bounds",
    "builtin",
    "builtin_system",
    "closest_linear_model",
    "compare",
    "evaluate",
    "evaluate_policy",
    "extended_value_iteration",
    "fit",
    "load_model",
    "load_problem",
    "load_results",
    "load_system",
    "log_likelihood",
    "make_discrete_system",
    "make_environment",
    "make_gym_environment",
    "make_learner",
    "make_linear_system",
    "make_mixture",
    "make_problem",
    "make_scenario",
    "optimistic_minimum",
    "paired_differences",
    "plots",
    "policy_iteration",
    "problem_from_gym",
    "project_simplex",
    "run_experiment",
    "simulate",
    "solve",
    "static",
    "summarize",
    "support_function",
    "sweep",
    "trace_knowledge",
    "transition_log",
    "use_all_cores",
    "value_iteration",
]
