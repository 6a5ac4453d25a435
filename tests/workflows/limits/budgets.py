"""A search that is stopped by its work, and so at the same place on any machine."""

from jaxteach.workflows.limits.budget import Budget
from jaxteach.workflows.limits.limit import bound
from jaxteach.workflows.limits.population import Population


def with_work(scenario, work, **more):
    return bound(Population.of(scenario), Budget(work=work, **more))
