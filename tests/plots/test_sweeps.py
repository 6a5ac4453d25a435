import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxteach
from jaxteach import plots
from tests.workflows.sweeps.made_up import results_with

pytestmark = pytest.mark.filterwarnings("ignore:the sample is too small")

COST = np.random.default_rng(0).random((2, 4, 3, 1, 10))
RESULTS = results_with(
    COST,
    kind=("teacher", ["optimistic"] * 2),
    settings=("teacher", ['{"lam": 1}', '{"lam": 2}']),
    lam=("teacher", [1, 2]),
    noise=("instance", [2, 0.5, 2, 0.5]),
    shape=("instance", ["$x^$", "$x^$", "flat", "flat"]),
)
MEANS = COST.mean(axis=(2, 3, 4))


@pytest.fixture
def ax():
    return Figure().subplots()


def names(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def band(ax, index, x):
    points = ax.collections[index].get_paths()[0].vertices
    return sorted(set(points[points[:, 0] == x, 1]))


def test_cost_against_an_option(ax):
    plots.cost_by(RESULTS, "noise", ax)
    expected = [[0.5, MEANS[1, [1, 3]].mean()], [2, MEANS[1, [0, 2]].mean()]]
    np.testing.assert_allclose(ax.lines[1].get_xydata(), expected)


def test_text_is_drawn_as_text_and_further_names_part_the_lines(ax):
    plots.cost_by(RESULTS, ["shape", "noise"], ax)
    assert [text.get_text() for text in ax.get_xticklabels()] == [r"\$x^\$", "flat"]
    assert names(ax) == ["a noise=0.5", "a noise=2", "b noise=0.5", "b noise=2"]
    np.testing.assert_allclose(ax.lines[3].get_ydata(), MEANS[1, [0, 2]])
    assert ax.lines[3].get_xdata().round().tolist() == [0, 1]


def test_a_setting_for_each_value_of_an_option(ax):
    plots.cost_by(RESULTS, ["lam", "noise"], ax)
    assert names(ax) == ["optimistic noise=0.5", "optimistic noise=2"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), MEANS[:, [0, 2]].mean(axis=1))


def test_instances_that_lack_the_option_are_drawn_too(ax):
    plots.cost_by(RESULTS.assign_coords(noise=("instance", [2, np.nan, 1, 2])), "noise", ax)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["1", "2", "none"]
    assert ax.lines[0].get_ydata()[2] == pytest.approx(MEANS[0, 1])


@pytest.mark.parametrize(("name", "message"), [("nose", "lam, instance.*noise"), ([], "empty")])
def test_an_unknown_name_is_refused(name, message, ax):
    with pytest.raises(jaxteach.InputError, match=message):
        plots.cost_by(RESULTS, name, ax)


def test_long_runs_are_drawn_in_windows(ax):
    cost = np.broadcast_to(3.0 * np.arange(50_000), (1, 1, 1, 1, 2, 50_000))
    plots.cost_by(results_with(cost, np.where(cost % 30_000, 1, 2)), "repeat", ax)
    x, y = ax.lines[0].get_data()
    assert (x[:3].tolist(), len(x) < 200, x[-1] > 45_000) == ([0, 1, 2], True, True)
    np.testing.assert_allclose(y, 3 * x)
    assert "10 truncated" in names(ax)[0]


def test_very_many_learners_are_drawn_as_dots(ax):
    cost = np.random.default_rng(0).random((1, 1, 30_000, 1, 2))
    plots.cost_by(results_with(cost), "learner", ax)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), cost.mean(axis=-1).ravel())
    assert (len(ax.collections), names(ax)) == (0, ["a\n(too many points for intervals)"])


def test_the_unit_reaches_every_interval():
    results = RESULTS.sel(teacher="a", instance=0).expand_dims(repeat=[0])
    row = jaxteach.summarize(results, unit="learner").iloc[0]
    bar, line, lost, shares = Figure().subplots(4)
    plots.mean_costs(results, bar, unit="learner")
    plots.cost_by(results, "start", line, unit="learner")
    plots.cumulative_regret(results, lost, unit="learner")
    plots.cost_distribution(results, shares, unit="learner")
    for ends in (bar.collections[0].get_segments()[0][:, 0], band(line, 0, 0), band(lost, 0, 1)):
        np.testing.assert_allclose(ends, [row.low, row.high])
    assert band(shares, 0, 0)[-1] == pytest.approx(np.sqrt(np.log(2 / 0.05) / (2 * 3)))


def test_shares_weigh_the_distribution(ax):
    results = RESULTS.sel(teacher="a", instance=0).assign_coords(share=("learner", [0.75, 0.25, 0]))
    x, y = plots.cost_distribution(results, ax).lines[0].get_data()
    assert len(x) == 21
    within = (COST[0, 0, :, 0] <= x[:, None, None]).mean(axis=-1)
    np.testing.assert_allclose(y, within @ [0.75, 0.25, 0])


@pytest.mark.parametrize(("ratio", "scale"), [(10, "linear"), (1000, "log")])
def test_cumulative_regret_of_long_runs(ratio, scale, ax):
    lost = np.random.default_rng(0).random((3, 1, 1, 1, 4, 30_000))
    lost *= np.reshape([0, 1 / ratio, 1], (3, 1, 1, 1, 1, 1))
    status = np.ones(lost.shape, np.int32)
    status[1, ..., 12_345:], status[2, ..., 0, 777] = 0, jaxteach.Status.TRUNCATED
    results = results_with(lost, status)
    plots.cumulative_regret(results, ax)
    table = jaxteach.regret(results).set_index(["teacher", "repeat"])
    for index, (teacher, lessons) in enumerate({"a": 30_000, "b": 12_345, "c": 30_000}.items()):
        x, y = ax.lines[index].get_data()
        assert (x[:3].tolist(), x[-1], len(x) < 1000) == ([1, 2, 3], lessons, True)
        rows = table.loc[teacher].loc[x - 1]
        np.testing.assert_allclose(y, rows.cumulative_regret)
    assert band(ax, 2, 30_000) == pytest.approx(
        rows[["cumulative_low", "cumulative_high"]].iloc[-1]
    )
    assert names(ax)[::2] == ["a: 0", f"c: ≥ {y[-1]:,.0f}\n(1 truncated: a lower bound)"]
    assert (ax.get_xscale(), ax.get_yscale()) == (scale, scale)


def test_regret_that_is_infinite_or_unknown_says_so(ax):
    cost = np.ones((2, 1, 1, 1, 2, 20))
    cost[0, ..., 1] = np.inf
    results = results_with(cost)
    with pytest.warns(jaxteach.TeachingWarning, match="regret of 'b' is NaN"):
        plots.cumulative_regret(results.where((results.teacher == "a") | (results.repeat > 0)), ax)
    ax.figure.draw_without_rendering()
    assert names(ax) == ["a: ∞", "b: unknown"]


def test_every_file_has_a_safe_name_of_its_own(tmp_path, monkeypatch):
    rows = {}

    def save(figure, file, **_):
        rows[len(rows)] = [ax.get_title() for ax in figure.axes]

    monkeypatch.setattr(Figure, "savefig", save)
    results = results_with(
        COST[:1, ..., None].repeat(2, axis=-1),
        scenario=("instance", ["x", "$y", "x", "$y"]),
        instance_seed=("instance", range(4)),
        levels=("instance", [3, np.nan, 4, np.nan]),
        **{name: ("instance", range(4)) for name in ("../a", ".._A")},
    )
    paths = plots.save_all(results, tmp_path, unit="learner")
    by = "instance", "repeat", "scenario", ".._a", ".._A_2"
    stems = "costs", "distribution", *(f"cost_by_{name}" for name in by), "regret"
    assert paths == [tmp_path / f"{stem}.png" for stem in stems]
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    assert (rows[0], rows[4], rows[7]) == (["x", r"\$y"], ["", ""], ["x", r"\$y"])
