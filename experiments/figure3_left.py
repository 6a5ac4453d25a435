"""Figure 3, left: the optimal, black-box and random teachers over 99 starts × 50 seeds."""

from _common import costs, report, sized

import jaxteach

teachers = {
    "optimal": jaxteach.OptimalTeacher(),
    "black-box": jaxteach.OptimisticTeacher(planner="paper"),
    "random": jaxteach.RandomTeacher(),
}
results = jaxteach.sweep(jaxteach.builtin("regression"), teachers, seeds=sized(50, 2))
with report(__file__, costs(results), columns=2, size=(5, 2.6)) as (plain, adjusted):
    jaxteach.plots.mean_costs(results, plain)
    jaxteach.plots.mean_costs(results, adjusted, adjusted=True)
