import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import jaxteach
from jaxteach import InputError, make_mixture, make_problem
from tests.helpers import chain, dense_components

DENSE = dense_components(chain(5))
SWAPPED = DENSE.swapaxes(1, 2)


def each(kernel, kind=sparse.csr_array):
    return [kind(matrix) for matrix in kernel]


def assert_same(problem, expected):
    assert problem.features.successors.shape[-1] <= 3
    assert dense_components(problem) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("family", ["matrix", "array"])
@pytest.mark.parametrize("name", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
def test_every_format(name, family):
    given = each(SWAPPED[0], getattr(sparse, f"{name}_{family}"))
    assert_same(make_problem(transitions=given, layout="action-first", goal=4), DENSE[:1])


@pytest.mark.parametrize(("kernels", "layout"), [(DENSE, "state-first"), (SWAPPED, "action-first")])
@pytest.mark.parametrize(
    "form",
    [
        each,
        lambda kernel: tuple(each(kernel)),
        lambda kernel: np.array(each(kernel), object),
        lambda kernel: sparse.vstack(each(kernel)),
        lambda kernel: [kernel[0].tolist(), *each(kernel[1:])],
    ],
)
def test_every_container(form, kernels, layout):
    given, rules = [form(kernel) for kernel in kernels], {"layout": layout, "goal": 4}
    assert_same(make_problem(transitions=given[0], **rules), DENSE[:1])
    assert_same(make_problem(components=given, **rules), DENSE)
    assert_same(make_mixture(given, **rules), DENSE)
    assert_same(make_mixture([given[0], kernels[1]], **rules), DENSE)


def test_repeats_add_and_the_callers_matrix_is_left_alone():
    matrix = sparse.coo_array(([0.5, 0.5, -0.25, 0.25, 0], ([0] * 5, [0, 0, 0, 1, 2])), (3, 3))
    problem = make_problem(transitions=matrix, goal=[1, 2])
    assert jaxteach.solve(problem).values[0] == pytest.approx(4)
    assert matrix.nnz == 5


def test_costs_masks_and_policies_may_be_sparse():
    tables = {"cost": np.arange(10.0).reshape(5, 2), "allowed": np.arange(10).reshape(5, 2) != 2}
    ours = chain(5, **{key: sparse.csr_matrix(table) for key, table in tables.items()})
    expected, policy = chain(5, **tables), np.eye(2)[[0, 1, 1, 0, 0]]
    assert (ours.allowed == expected.allowed).all()
    assert jaxteach.evaluate(ours, sparse.csr_array(policy), [1, 0]) == pytest.approx(
        jaxteach.evaluate(expected, policy, [1, 0])
    )


def test_a_large_chain_is_never_dense():
    count = 20_000
    climbs = [
        sparse.diags_array([1 - p, p], offsets=[0, 1], shape=(count, count)) for p in (0.25, 0.5)
    ]
    tracemalloc.start()
    problem = make_mixture([climbs, climbs[::-1]], layout="action-first", goal=count - 1)
    with pytest.raises(InputError, match="cost must have the shape"):
        make_problem(transitions=climbs, layout="action-first", goal=count - 1, cost=climbs[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count**2 / 4
    assert problem.features.successors[-2].tolist() == [[count - 2, count - 1]] * 2
    assert problem.features.components[:, -2, :, 1].tolist() == [[0.25, 0.5], [0.5, 0.25]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transitions": each(SWAPPED[0])}, 'layout="action-first"'),
        ({"transitions": sparse.eye_array(7, 5)}, r"has the shape \[7\]\[5\]"),
        ({"transitions": each([*DENSE[0, 1:], np.eye(5)])}, r"transitions\[4\] has the shape"),
        ({"transitions": each(DENSE[0] * 2)}, "state 0, action 0: the row sums to 2"),
        ({"transitions": each(DENSE[0] * np.nan)}, "state 0, action 0.*nan"),
        ({"transitions": each(DENSE[0] * 1j)}, "not a number"),
        ({"successors": np.zeros((5, 2, 5))}, "needs no `successors`"),
        ({"cost": each(SWAPPED[0])}, r"cost\[0\] is .*not a number"),
    ],
)
def test_bad_sparse_input_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        make_problem(**{"transitions": each(DENSE[0]), "goal": 4} | changes)
