"""Ranges, priors, populations and a user's teachers in an experiment file."""

import sys

import numpy as np
import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.workflows.sweeps.experiment_file import load_experiment
from jaxteach.workflows.sweeps.results import ResultsBuilder
from tests.helpers import ROOT, SMALL

STYLES = '[problem]\nbuiltin = "styles"\nlevels = 4\ntypes = 2\ndiscount = 0.95\n'
REGRESSION = '[problem]\nbuiltin = "regression"\nstates = 6\ninstructions = 2\n'
MODEL = ROOT / "tests/release/format-1/model.json"
OWN = STYLES + '[[teacher]]\nkind = "my_teachers:Mine"\n'
CODE = """
import jax.numpy as jnp
import jaxteach

class Mine(jaxteach.RandomTeacher):
    patience: int
    rate: float = 0.5
    weights: tuple = (1.0, 2.0)
    table: object = None
    mode: str = jaxteach.static(default="slow")
    order: tuple = jaxteach.static(default=())

def helper(): ...
"""


@pytest.fixture
def load(tmp_path):
    def load(text, code=CODE, folder="a"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "my_teachers.py").write_text(code)
        (tmp_path / folder / "experiment.toml").write_text(text)
        return load_experiment(tmp_path / folder / "experiment.toml")

    path = list(sys.path)
    yield load
    assert sys.path == path


def labels(experiment, *names):
    results = ResultsBuilder(experiment).dataset()
    return list(zip(*(results[name].values.tolist() for name in names), strict=True))


def test_a_range_is_the_list_with_both_its_ends(load):
    text = (
        REGRESSION
        + 'seed = {}\n[run]\nseeds = {}\nstarts = {}\n[[teacher]]\nkind = "optimistic"\nlam = {}'
    )
    spans = (
        "{from = 3, to = 5}",
        "{from = 0, to = 2}",
        "{from = 1, to = 2}",
        "{from = 2, to = 7, step = 2}",
    )
    ranged, listed = (
        load(text.format(*spans)),
        load(text.format([3, 4, 5], [0, 1, 2], [1, 2], [2, 4, 6])),
    )
    assert ranged.configuration() == listed.configuration()
    assert labels(ranged, "instance_seed", "lam") == [(3, 2), (4, 4), (5, 6)]
    assert ranged.run.seeds == 3


def test_lists_in_the_prior_are_axes(load):
    experiment = load(STYLES + "[prior]\ntheta0 = [[0.5, 0.5], [1, 0]]\ndelta0 = [1, 1.5]")
    expected = [(theta0, delta0) for theta0 in ([0.5, 0.5], [1, 0]) for delta0 in (1, 1.5)]
    assert [(one.theta0.tolist(), one.delta0) for one in experiment.scenarios] == expected
    assert labels(experiment, "theta0", "delta0") == [(str(a), b) for a, b in expected]


def test_learners_are_sampled_as_in_python(load):
    experiment = load(STYLES + "[learner]\nsample = 5\nconcentration = [0.3, 2]\nseed = [4, 7]")
    assert labels(experiment, "concentration", "learner_seed") == [
        (0.3, 4),
        (0.3, 7),
        (2, 4),
        (2, 7),
    ]
    expected = jaxteach.sample_learners(SMALL, 5, seed=7, concentration=2)
    np.testing.assert_allclose(experiment.scenarios[3].learner.theta, expected.learner.theta)


def test_a_plain_problems_learners_are_sampled_from_the_files_prior(load):
    problem = f"[problem]\nfile = '{ROOT / 'examples/fractions.json'}'\n"
    (one,) = load(
        problem + "[learner]\nsample = 9\n[prior]\ntheta0 = [0.8, 0.2]\ndelta0 = 0.01"
    ).scenarios
    assert one.sampled
    np.testing.assert_allclose(one.learner.theta, [[0.8, 0.2]] * 9, atol=0.01)


def test_a_models_shares_are_the_fitted_ones_whatever_the_prior(load):
    model, theta0 = f"[problem]\nfile = '{MODEL}'\n", jaxteach.load_model(MODEL).theta0
    assert load(model).scenarios[0].shares is None
    fitted = load(model + '[learner]\nshares = "fitted"\n[prior]\ntheta0 = [0.01, 0.99]')
    assert fitted.scenarios[0].shares == pytest.approx(theta0)
    assert load(STYLES + "[learner]\nshares = [3, 1]").scenarios[0].shares.tolist() == [0.75, 0.25]


def test_confidence_sets_are_an_axis(load):
    experiment = load(
        STYLES + '[[teacher]]\nkind = "optimistic"\nconfidence = ["ridge", "likelihood"]'
    )
    assert labels(experiment, "confidence") == [("ridge",), ("likelihood",)]


def test_a_users_teacher_has_options_and_axes(load):
    options = "patience = [1, 2]\nrate = 1\nweights = [3, 4]\ntable = [[5, 6]]\n"
    rows = load(OWN + options + "mode = 'fast'\norder = [1, 0]").rows
    assert [row.label for row in rows] == [f"Mine patience={n} table=[5, 6]" for n in (1, 2)]
    teacher = rows[0].given
    assert (teacher.weights, teacher.mode, teacher.order) == ((3, 4), "fast", (1, 0))
    assert (type(teacher.patience), type(teacher.rate), teacher.table.shape) == (int, float, (2,))


def test_an_installed_teacher_may_hold_another(load):
    table = (
        '[[teacher]]\nkind = "tests.helpers:Wrapper"\ninner = {kind = "optimistic", lam = [3, 4]}'
    )
    assert [row.given.inner.lam for row in load(STYLES + table).rows] == [3, 4]


def test_each_file_gets_the_module_beside_it(load):
    found = [
        load(OWN + "patience = 1", CODE.replace("0.5", rate), rate).rows[0].given.rate
        for rate in ("0.25", "0.75")
    ]
    assert found == [0.25, 0.75]


def test_two_tables_share_one_class_from_a_plain_folder(load, tmp_path):
    (tmp_path / "my_package").mkdir()
    (tmp_path / "my_package/mine.py").write_text(CODE)
    table = '[[teacher]]\nkind = "my_package.mine:Mine"\npatience = {}\n'
    text = STYLES + table.format(1) + table.format(2)
    assert labels(load(text, folder="."), "patience") == [(1,), (2,)]
    with pytest.raises(InputError, match="there is no module 'my_package'"):
        load(text, folder="elsewhere")


def test_a_module_that_another_would_hide_is_refused(load, tmp_path):
    (tmp_path / "json.py").write_text(CODE)
    with pytest.raises(InputError, match="already imported; rename it"):
        load(STYLES + '[[teacher]]\nkind = "json:Mine"', folder=".")


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (
            "\nimport absent_library",
            "line 2: ModuleNotFoundError: No module named 'absent_library'",
        ),
        ("def broken(", "SyntaxError"),
        ("raise SystemExit(0)", "line 1: SystemExit"),
    ],
)
def test_a_module_that_fails_is_told_from_one_that_is_missing(load, code, message):
    with pytest.raises(InputError, match=f"importing my_teachers failed.*{message}"):
        load(OWN, code)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            REGRESSION + "seed = {from = 0, to = 2000000000}",
            r"\[problem\]: seed is a range of 2,000,0",
        ),
        (REGRESSION + "seed = {from = 3, to = 2}", "seed: to must be at least 3"),
        (REGRESSION + "seed = {from = 3}", "both ends"),
        (REGRESSION + "seed = {from = 0, too = 3}", "did you mean 'to'"),
        (REGRESSION + "seed = {from = 0, to = 3, step = 0}", "step must be at least 1"),
        (REGRESSION + "noise = {from = 0.5, to = 3}", "noise: from must be a whole number"),
        (REGRESSION + "seed = {from = 1, to = 9999}\n[prior]\ndelta0 = [1, 2]", "19,998 instances"),
        (STYLES + "[run]\nseeds = {from = 1, to = 50}", r"\[run\].*write seeds = 50; .*root_seed"),
        (STYLES + "[run]\nseeds = [3, 7]", "write seeds = 2"),
        (STYLES + "[prior]\ndelta0 = [1, -1]", r"\[prior\]: delta0 must be at least 0"),
        (STYLES + "[learner]\nsample = 3\ntheta = [1, 0]", r"\[learner\].*`theta` does not apply"),
        (STYLES + "[learner]\nconcentration = 1", "say how many"),
        (STYLES + "[learner]\nsample = true", r"\[learner\]: the number of learners"),
        (STYLES + "[learner]\nshares = [1]", r"\[learner\]: shares must be \[2\]"),
        (OWN, r"\[\[teacher\]\] 1: patience is missing"),
        (OWN + "patienc = 1", "did you mean 'patience'"),
        (OWN + "patience = 'long'", "patience must hold numbers"),
        (OWN + "patience = 1\nweights = [1, 'a']", r"weights\[1\] is 'a', not a number"),
        (OWN.replace("Mine", "Mien"), "did you mean 'Mine'"),
        (OWN.replace("Mine", "helper"), "must be a subclass of jaxteach.Teacher"),
        (OWN.replace("my_teachers:Mine", "jaxteach:Teacher"), "Teacher has no `act`"),
        (OWN.replace("my_", "no_"), "there is no module 'no_teachers'"),
        (OWN.replace(":", "."), "package.module:Class"),
        (OWN.replace(":", ".py:"), "with no .py"),
    ],
)
def test_bad_files_are_refused_with_place_and_cause(load, text, message):
    with pytest.raises(InputError, match=f"experiment.toml: .*{message}"):
        load(text)
