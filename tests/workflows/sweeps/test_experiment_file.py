import sys

import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.workflows.sweeps import alerts
from jaxteach.workflows.sweeps.experiment import Experiment, RunOptions, TeacherSpec
from jaxteach.workflows.sweeps.experiment_file import load_experiment
from jaxteach.workflows.sweeps.fingerprints import fingerprint
from tests.helpers import SMALL

PROBLEM = '[problem]\nbuiltin = "regression"\nstates = 12\n'
TEACHER = PROBLEM + '[[teacher]]\nkind = "optimistic"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "experiment.toml").write_bytes(text.encode(encoding))
        return load_experiment(tmp_path / "experiment.toml")

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROBLEM + "[runn]", "did you mean 'run'"),
        (PROBLEM + "[run]\nseed = 3", r"\[run\].*did you mean 'seeds'"),
        (PROBLEM + "[run]\nseeds = 0", "seeds must be at least 1"),
        (PROBLEM + "[run]\nseeds = true", "seeds must be a finite number"),
        (PROBLEM + "[run]\nstarts = [12]", r"\[run\].*at most 11"),
        (PROBLEM + "[learner]\ntheta = [[0.5, 0.2, 0.3]]", r"\[learner\].*needs 2 numbers"),
        (PROBLEM + "[prior]\ntheta0 = [0.7, 0.7]", r"\[prior\].*outside the simplex"),
        (PROBLEM + "stats = 3", "did you mean 'states'"),
        (PROBLEM + "noise = -1", "noise = -1"),
        (PROBLEM + "instructions = 100000000", "limit"),
        (PROBLEM + '[[teacher]]\nkind = "optimstic"', "did you mean 'optimistic'"),
        (PROBLEM + '[[teacher]]\nknd = "random"', "did you mean 'kind'"),
        (PROBLEM + '[[teacher]]\nkind = "random"\nlam = 2', "unknown key 'lam'"),
        (TEACHER + "lamda = 2", "did you mean 'lam'"),
        (TEACHER + "lam = [2, 0.5]", r"\[\[teacher\]\] 1: lam must be at least 1, not 0.5"),
        (TEACHER + "lam = []", "empty"),
        (TEACHER + "lam = nan", "finite"),
        (TEACHER + "delta = 1", "below 1"),
        (TEACHER + 'planner = "Fast"', "did you mean 'fast'"),
        ('[problem]\nbuiltin = "regresion"', "did you mean 'regression'"),
        ('[problem]\nfile = "absent.json"', "absent.json: cannot read"),
        ("[run]\nseeds = 3", "exactly one of file"),
        ("[problem", "not valid TOML"),
        ("format = 2\n" + PROBLEM, "upgrade"),
    ],
)
def test_bad_files_are_refused_with_place_and_cause(load, text, message):
    with pytest.raises(InputError, match=f"experiment.toml: .*{message}"):
        load(text)


def test_spelling_does_not_change_the_experiment(load):
    clean = (
        TEACHER + "lam = [2.0, 3.0]\nradius_scale = 1.0\n[learner]\ntheta = [[1.0, 0.0]]\n"
        "[run]\nmax_steps = 99\n"
    )
    typed = TEACHER + "lam = [2, 3]\n[learner]\ntheta = [1, 0]\n[run]\nmax_steps = 99.0\n"
    other = load(typed.replace("\n", "\r\n"), "utf-8-sig")
    assert fingerprint(other.configuration()) == fingerprint(load(clean).configuration())


def test_lists_are_axes_in_the_files_order(load):
    experiment = load(
        PROBLEM
        + 'seed = [0, 1, 2]\n[[teacher]]\nkind = "random"\n[[teacher]]\nkind = "optimistic"\n'
        'lam = [10, 2]\ndelta = 0.2\ntheta0 = [0.4, 0.6]\nplanner = ["paper"]\n'
        '[[teacher]]\nkind = "prior"\nname = "guess"\ntheta0 = [[1, 0]]\n[[teacher]]\n'
        'kind = "random"'
    )
    assert len(experiment.scenarios) == 3
    assert [(row.label, row.settings) for row in experiment.rows] == [
        ("random", {}),
        ("optimistic lam=10 planner=paper", {"lam": 10, "planner": "paper"}),
        ("optimistic lam=2 planner=paper", {"lam": 2, "planner": "paper"}),
        ("guess theta0=[1, 0]", {"theta0": [1, 0]}),
        ("random (2)", {}),
    ]


def test_a_prior_that_misses_the_learner_warns(load):
    alerts.before(load(PROBLEM + "[prior]\ndelta0 = 0.42426"))
    with pytest.warns(jaxteach.TeachingWarning, match="guarantee is void"):
        alerts.before(load(PROBLEM + "[prior]\ndelta0 = 0.4"))


def lines_run(function):
    """Count the lines of Python that a call runs, which no load on the machine changes."""
    count, before = 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        function()
    finally:
        sys.settrace(before)
    return count


@pytest.mark.parametrize(
    "table",
    [
        lambda count: f"lam = {list(range(1, count + 1))}",
        lambda count: f"lam = {[2] * count}",
        lambda count: 'name = "x"\n[[teacher]]\nkind = "optimistic"\n' * (count - 1),
    ],
    ids=["different", "equal", "one name"],
)
def test_each_setting_adds_the_same_work(load, table):
    load(TEACHER + table(2)).configuration()
    few, more, most = (
        lines_run(lambda count=count: load(TEACHER + table(count)).configuration())
        for count in (10, 40, 70)
    )
    assert most - more == pytest.approx(more - few, rel=0.002)


def test_a_teacher_is_configured_once_for_each_instance(load, monkeypatch):
    calls = []
    monkeypatch.setattr(
        "jaxteach.workflows.sweeps.experiment.configure",
        lambda teacher, _: calls.append(teacher.lam) or teacher,
    )
    load(PROBLEM + 'seed = [0, 1]\n[[teacher]]\nkind = "optimistic"\nlam = [2, 3]')
    assert sorted(calls) == [2, 2, 3, 3]


def test_a_taken_label_gets_the_first_free_number():
    names = ["a", "a (3)", "a", "a", "a (2)", "a (2)", "a"]
    specs = [TeacherSpec(jaxteach.RandomTeacher(), name) for name in names]
    labels = [row.label for row in Experiment.of(SMALL, specs, RunOptions()).rows]
    assert labels == ["a", "a (3)", "a (2)", "a (4)", "a (2) (2)", "a (2) (3)", "a (5)"]
