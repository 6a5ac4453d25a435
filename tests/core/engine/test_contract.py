import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxteach
from jaxteach import InputError, PlanInfo
from tests.helpers import SMALL, Wrapper

PROBLEM, KEY = SMALL.problem, jax.random.key(0)
LEARNER = jaxteach.make_learner(PROBLEM, [1, 0])
RUNS = {
    "sweep": lambda teacher: jaxteach.sweep(SMALL, teacher, seeds=2, repeats=2),
    "simulate": lambda teacher: jaxteach.simulate(KEY, PROBLEM, LEARNER, teacher, [0]),
    "lesson": lambda teacher: jaxteach.Lesson(SMALL, teacher),
}


class Sound(jaxteach.Teacher):
    def init(self, key, shared, previous):
        return {"count": 0, "tries": jnp.zeros(2)}

    def plan(self, key, shared, state):
        return state, PlanInfo()

    def act(self, key, shared, state, position):
        return 0, state


def with_method(name, method):
    return type("Faulty", (Sound,), {name: lambda self, *given: method(*given)})()


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    ("name", "method", "message"),
    [
        (
            "act",
            lambda k, _, s, h: (0, s | {"count": 0.5}),
            r"float32 as `state\['count'\]`.* int32",
        ),
        (
            "act",
            lambda k, _, s, h: (0, s | {"tries": jnp.ones(3)}),
            r"32\[3\] as `state\['tries'\]`",
        ),
        ("act", lambda k, _, s, h: (0, {"count": 0}), r"{count: int32} as `state`.*tries"),
        ("act", lambda k, _, s, h: (0.0, s), "float32 as `action`, which must be one integer"),
        ("act", lambda k, _, s, h: (h[None], s), r"int32\[1\] as `action`"),
        ("act", lambda k, _, s, h: 0, r"must return \(action, state\), not int32"),
        ("observe", lambda k, _, s, t: s, r"must return \(state, replan\)"),
        ("observe", lambda k, _, s, t: (s, None), "None as `replan`"),
        ("observe", lambda k, _, s, t: (s, s["tries"] > 0), r"bool\[2\] as `replan`"),
        ("plan", lambda k, _, s: (s, True), "bool as `info`, which must be a PlanInfo"),
        ("plan", lambda k, _, s: (s, PlanInfo(cut=s["tries"])), r"as `info\.cut`"),
        ("plan", lambda k, _, s: (None, PlanInfo()), "None as `state`"),
        ("recall", lambda _, s: (s, PlanInfo()), r"must return \(state, info, found\)"),
        ("init", lambda *_: {"mode": "idle"}, r"str as `state\['mode'\]`, which must be an array"),
        ("prepare", lambda *_: [len], r"as `shared\[0\]`, which must be an array"),
        ("inspect", lambda _, s: s["tries"], "as `arrays`, which must be a dict"),
        ("ready", lambda _: None, "None as `ready`"),
    ],
)
def test_a_wrong_result_names_the_method_and_the_field(run, name, method, message):
    with pytest.raises(InputError, match=rf"Faulty\.{name} .*{message}"):
        RUNS[run](with_method(name, method))


def test_faults_that_only_some_runs_meet_stop_only_those():
    forgetful = with_method("init", lambda key, _, previous: 0 if previous is None else 0.5)
    with pytest.raises(InputError, match=r"Faulty\.init returned float32 as `state`"):
        RUNS["sweep"](forgetful)
    assert RUNS["lesson"](forgetful).instruction == "style 0"
    with pytest.raises(InputError, match=r"Faulty\.estimate must return \(theta, cost\)"):
        RUNS["lesson"](with_method("estimate", lambda *_: 1.0))


def test_a_result_that_loses_nothing_in_the_states_type_is_accepted():
    narrow = with_method("act", lambda k, _, s, h: (1, {"count": h > 0, "tries": jnp.arange(2)}))
    assert RUNS["simulate"](narrow).reached.all()


class Forgot(jaxteach.Teacher):
    use: object = jaxteach.static()
    value: object

    def act(self, key, shared, state, position):
        self.use(self.value)
        return 0, state


@pytest.mark.parametrize("run", RUNS)
@pytest.mark.parametrize(
    ("value", "use"),
    [("greedy", len), (len, id), (3, jnp.zeros), (True, bool), (3, range), (1, [0, 1].__getitem__)],
)
def test_a_forgotten_static_is_named(run, value, use):
    with pytest.raises(InputError, match=r"Forgot.*\bvalue\b.*jaxteach\.static"):
        RUNS[run](Forgot(use, value))


def test_so_is_one_inside_a_wrapper_but_not_a_branch_on_the_position():
    with pytest.raises(InputError, match=r"Wrapper\.act needs the value of `inner\.value`"):
        RUNS["sweep"](Wrapper(Forgot(range, 3)))
    with pytest.raises(jax.errors.TracerBoolConversionError):
        RUNS["sweep"](with_method("act", lambda k, _, s, h: (int(bool(h)), s)))


@pytest.mark.parametrize(
    "function",
    [
        lambda *given: jaxteach.policy_iteration(*given).values,
        lambda *given: jaxteach.value_iteration(*given).values,
        lambda *given: jaxteach.backward_induction(*given, 2)[0].values,
        lambda *given: jaxteach.evaluate_policy(*given, np.zeros(5, int)).values,
        lambda *given: jaxteach.simulate(KEY, *given, jaxteach.RandomTeacher(), [0] * 40).cost,
        lambda problem, learner: jaxteach.log_likelihood(problem, learner.theta, [0], [0], [1]),
        lambda _, learner: learner.kernel.components,
    ],
)
def test_one_learner_may_be_a_scenarios_only_row_and_several_are_refused(function):
    only = SMALL.replace(learner=LEARNER).learner
    assert jax.eval_shape(function, PROBLEM, only) == jax.eval_shape(function, PROBLEM, LEARNER)
    # There are as many learners as components, so the shapes alone would raise nothing.
    with pytest.raises(InputError, match=r"one learner is needed.*\(2, 2\)"):
        function(PROBLEM, SMALL.learner)


def test_a_scenarios_only_learner_is_solved():
    only = SMALL.replace(learner=[0.3, 0.7]).learner
    exact = jaxteach.solve(PROBLEM, only).values[0]
    assert jaxteach.policy_iteration(PROBLEM, only).values == pytest.approx(exact, rel=1e-5)
