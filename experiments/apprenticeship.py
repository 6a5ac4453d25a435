"""The second paper: utility by iteration, and crashes against the explorers."""

import pandas as pd
from _common import report, sized

import jaxteach

studies = {
    name: jaxteach.apprentice(jaxteach.builtin_system(name), seeds=sized(100, 2))
    for name in ("cliff", "plant")
}
table = pd.concat(
    study.summary().assign(system=name, demonstrator=study.demonstrator_utility)
    for name, study in studies.items()
)
with report(__file__, table, columns=3, size=(4.2, 3.8)) as axes:
    jaxteach.plots.utility_by_iteration(studies["cliff"], axes[0]).set_title("cliff")
    jaxteach.plots.crashes_by_iteration(studies["cliff"], axes[1]).set_title("cliff")
    jaxteach.plots.utility_by_iteration(studies["plant"], axes[2]).set_title("plant")
