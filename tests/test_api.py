"""A reader of the reference can name each class in a signature, and paste each example."""

import builtins
import doctest
import inspect
import symtable
import typing
from functools import partial

import gymnasium

import jaxteach
import tests.release.conftest  # noqa: F401 - finds the modules that the release's tests import
from jaxteach.core.learners.protocol import LearnerProcess
from jaxteach.core.problem.features import Features
from jaxteach.core.problem.task import Task
from jaxteach.workflows.logs.reading.reviews import ReviewLog
from tests.helpers import ROOT, code_blocks
from tests.release.test_interface import PUBLIC, interface

# No user constructs these. Three are parts of a built object, which are at most handed back.
# The last is the command line's own way to pass a log that it has read.
PRIVATE = {Features, Task, LearnerProcess, ReviewLog}
# Gymnasium is optional, so the library names it in quotes.
hints_of = partial(typing.get_type_hints, localns={"gymnasium": gymnasium})


def classes(annotation):
    """The library's classes in an annotation, at any depth."""
    origin, inner = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        inner = inner[:1]
    elif isinstance(annotation, list):  # a callable's arguments
        inner = annotation
    kind = origin or annotation
    ours = inspect.isclass(kind) and kind.__module__.startswith("jaxteach.")
    return set().union([kind] * ours, *map(classes, inner))


def signatures():
    """Each public function's, method's and constructor's annotations, by name."""
    lines = set(interface())
    for name, thing in PUBLIC.items():
        if not inspect.isclass(thing):
            yield name, hints_of(thing)
            continue
        taken = [line for line in lines if line.startswith(f"{name}(")]
        hints = hints_of(thing) | hints_of(thing.__init__)
        yield name, {key: hints[key] for key in hints if any(f" {key}" in one for one in taken)}
        for key, member in inspect.getmembers(thing, inspect.isroutine):
            # The engine calls a built-in teacher's overrides, with that teacher's private state.
            override = jaxteach.Teacher in thing.__mro__[1:] and hasattr(jaxteach.Teacher, key)
            if f"{name}.{key}" in lines and not override:
                yield f"{name}.{key}", hints_of(member)


def needed():
    return {
        (kind, name)
        for name, hints in signatures()
        for annotation in hints.values()
        for kind in classes(annotation)
    }


def test_every_class_in_a_public_signature_is_public():
    known = {*PUBLIC.values(), *PRIVATE}
    assert sorted((kind.__name__, name) for kind, name in needed() if kind not in known) == []


def test_the_walk_reaches_arguments_fields_methods_and_results():
    assert needed() >= {
        (jaxteach.Rule, "make_scenario"),
        (jaxteach.Rule, "ClassicalTeacher"),
        (jaxteach.ConfidenceSet, "OptimisticTeacher"),
        (jaxteach.Solver, "Teacher.with_solutions"),
        (jaxteach.TableModel, "Apprenticeship.model"),
        (jaxteach.bounds.Sizes, "bounds.apprenticeship_sizes"),
    }


def global_names(code):
    """The global names that `code` binds, and those that it reads, in any scope."""

    def symbols(table):
        yield from (one for one in table.get_symbols() if one.is_global())
        for inner in table.get_children():
            yield from symbols(inner)

    found = list(symbols(symtable.symtable(code, "example", "exec")))
    bound = {one.get_name() for one in found if one.is_assigned() or one.is_imported()}
    return bound, {one.get_name() for one in found if one.is_referenced()}


def test_each_example_needs_only_the_set_up_and_leaves_it_whole():
    """A doctest also sees its module's names and a fresh set-up, which a reader does not."""
    (setup,) = code_blocks(ROOT / "docs/api.md", "python")
    given, _ = global_names(setup)
    assert given >= {"jaxteach", "problem", "scenario"}
    for name, thing in PUBLIC.items():
        examples = doctest.DocTestParser().get_examples(inspect.getdoc(thing))
        bound, read = global_names("".join(one.source for one in examples))
        assert (name, read - bound - given - set(dir(builtins))) == (name, set())
        assert (name, bound & given) == (name, set())
