"""The public names, signatures and flags. A released line of interface.txt may never change."""

import dataclasses
import inspect
import re
from enum import Enum
from pathlib import Path

import typer

import jaxteach
from jaxteach.cli.main import app
from jaxteach.learners.catalog import BUILDERS
from jaxteach.systems.catalog import SYSTEMS
from jaxteach.validation.teacher import options

PUBLIC = {
    f"{module.__name__}.{name}".removeprefix("jaxteach."): getattr(module, name)
    for module in (jaxteach, jaxteach.bounds, jaxteach.plots)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
CONSTRUCTED = (
    jaxteach.Teacher,
    jaxteach.Lesson,
    jaxteach.Learner,
    jaxteach.PlanInfo,
    jaxteach.Transition,
)


def arguments(name, function, among=None):
    """A line for each argument, so that one can be added without touching the others."""
    yield name
    given = [one for one in inspect.signature(function).parameters.values() if one.name != "self"]
    for place, one in enumerate(given):
        if among is None or one.name in among:
            default = "" if one.default in (one.empty, dataclasses.MISSING) else f"={one.default!r}"
            where = {one.KEYWORD_ONLY: "*, ", one.VAR_KEYWORD: "**"}.get(one.kind, f"{place}: ")
            yield f"{name}({where}{one.name}{default})"


def members(name, kind):
    yield name
    if issubclass(kind, CONSTRUCTED):
        yield from arguments(
            name, kind, options(kind) if issubclass(kind, jaxteach.Teacher) else None
        )
    if issubclass(kind, Enum):
        yield from (f"{name}.{flag.name}={flag.value}" for flag in kind)
        return
    yield from (
        f"{name}.{field}"
        for field in re.findall(
            r"^ {4}(\w+): ", inspect.getdoc(kind).partition("Attributes:")[2], re.MULTILINE
        )
    )
    for key, member in vars(kind).items():
        if key[0] != "_" and isinstance(member, property):
            yield f"{name}.{key}"
        elif key[0] != "_" and inspect.isroutine(member) and member.__doc__:
            yield from arguments(f"{name}.{key}", getattr(kind, key))


def interface():
    for name, thing in PUBLIC.items():
        yield from (members if inspect.isclass(thing) else arguments)(name, thing)
    for name, builder in (BUILDERS | SYSTEMS).items():
        yield from arguments(f"built-in {name}", builder)
    for name, command in typer.main.get_command(app).commands.items():
        flags = (
            flag if flag[0] == "-" else "ARGUMENT" for one in command.params for flag in one.opts
        )
        yield from (f"$ jaxteach {name} {flag}" for flag in flags)


def test_the_interface_is_the_pinned_one():
    pinned = set((Path(__file__).parent / "interface.txt").read_text(encoding="utf-8").splitlines())
    assert pinned - set(interface()) == set(), "a program that uses these would break"
    assert set(interface()) - pinned == set(), "if these are meant to be public, pin them"


def test_every_public_name_has_an_example():
    assert [name for name, thing in PUBLIC.items() if ">>>" not in thing.__doc__] == []
