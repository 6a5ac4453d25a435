import numpy as np
import pytest
from scipy import stats

from jaxteach.cli import report
from jaxteach.cli.common import with_error
from tests.workflows.sweeps.made_up import results_with


@pytest.mark.filterwarnings("ignore:the sample is too small")
def test_a_population_is_printed_by_the_options_that_vary(capsys):
    cost = np.random.default_rng(0).random((2, 2, 30, 1, 1))
    results = results_with(cost, noise=("instance", [2, 0.5]), instance_seed=("instance", [0, 1]))
    timings = {"seconds_run": 1, "seconds_compile": 1, "episodes_resumed": 0, "device": "a CPU"}
    report.print_results(results.assign_attrs(timings, unit="learner"))
    _, by_noise, note = (part.splitlines() for part in capsys.readouterr().out.split("\n\n"))
    assert by_noise[0].split()[:3] == ["teacher", "noise", "episodes"]
    assert by_noise[-1].split()[:3] == ["b", "2", "30"]
    for draws in (cost[1, 0].ravel(), (cost[1, 0] - cost[0, 0]).ravel()):
        assert with_error(draws.mean(), stats.sem(draws)) in by_noise[-1]
    assert "learners' population. 120 episodes" in note[0]
