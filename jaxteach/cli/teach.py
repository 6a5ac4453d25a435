"""`jaxteach teach`."""

import json
import sys
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import jaxteach
from jaxteach.cli.common import numbers, print_json, start_jax
from jaxteach.cli.terminal import print_lines
from jaxteach.core.problem.pomdp import Pomdp
from jaxteach.core.problem.problem import Problem
from jaxteach.errors import InputError, TeachingWarning, located
from jaxteach.host.checks import values
from jaxteach.host.checks.words import visible
from jaxteach.host.files.text import parse_json
from jaxteach.host.files.writable import require_writable
from jaxteach.host.scenarios.runs import answer_moves
from jaxteach.host.setup import options

if TYPE_CHECKING:
    from jaxteach.workflows.lessons.lesson import Lesson

# By whether the learner's state is hidden.
_DEFAULT_TEACHERS = {False: "information-directed", True: "belief-planning"}


def teach(
    problem_file: Annotated[
        Path, typer.Argument(metavar="PROBLEM", help="A problem file, a model or a .pomdp file.")
    ],
    path: Annotated[
        Path,
        typer.Option(
            "--lesson", help="The lesson file: reopened if it exists, and saved after each step."
        ),
    ],
    teacher: Annotated[
        str | None,
        typer.Option(help="Its kind; by default information-directed, or belief-planning."),
    ] = None,
    start: Annotated[
        str | None, typer.Option(help="The first state; by default the first that is no goal.")
    ] = None,
    theta0: Annotated[str | None, typer.Option(help="θ0, as in 0.5,0.5.")] = None,
    delta0: Annotated[float | None, typer.Option(help="δ0.")] = None,
    confidence: Annotated[
        str | None, typer.Option(help="The optimistic teacher's set: ridge or likelihood.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="For the teacher's random choices; by default 0.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="JSON lines, as when piped.")] = False,
) -> None:
    """Teach a real learner, one step at a time."""
    from jaxteach.host.files.lock import sole_writer
    from jaxteach.host.files.model import read_model
    from jaxteach.host.files.pomdp import is_pomdp_file, load_pomdp

    require_writable(path)
    with sole_writer(path):
        start_jax(1)
        hidden = is_pomdp_file(problem_file)
        problem: Any
        problem, fit = (load_pomdp(problem_file), None) if hidden else read_model(problem_file)
        given = {"theta0": numbers("--theta0", theta0), "delta0": delta0, "confidence": confidence}
        given = {key: value for key, value in given.items() if value is not None}
        if path.exists():
            lesson = jaxteach.Lesson.load(path, problem)
            if given or (teacher, start, seed) != (None, None, None):
                message = f"{path} exists, so its own teacher, start and seed apply"
                warnings.warn(message, TeachingWarning, stacklevel=1)
        else:
            with located(problem_file):
                first = None if start is None else _named(start, problem.state_names)
                known = problem if fit is None else fit.scenario(problem)
                chosen = _teacher(teacher or _DEFAULT_TEACHERS[hidden], given)
                lesson = jaxteach.Lesson(known, chosen, start=first, seed=seed or 0)
            lesson.save(path)
        piped = as_json or not (sys.stdin.isatty() and sys.stdout.isatty())
        _converse(lesson, problem, path, piped)


def _teacher(kind: str, given: dict[str, Any]) -> jaxteach.Teacher:
    from jaxteach.host.catalog.teachers import TEACHERS

    chosen = TEACHERS[values.choice("teacher", kind, TEACHERS)]
    values.known_keys(given, options(chosen), f"option of {chosen.kind}")
    return chosen(**given)


def _converse(lesson: "Lesson", problem: Problem | Pomdp, path: Path, piped: bool) -> None:
    show, refused = partial(_show_json if piped else _show_text, problem), False
    if isinstance(problem, Problem):
        names, what, again = problem.state_names, "new state", "restart STATE"
    else:
        names, what, again = problem.observation_names, "observation", "restart"
    prompt, opening = f"{what}> ", f"After each instruction, type the learner's {what}"
    if answers := isinstance(problem, Problem) and answer_moves(problem) is not None:
        prompt = "right or wrong> "
        opening = "Give a question on the skill named, and type right or wrong, or 1 or 0"
    if not piped:
        print(f"{opening}; or undo, {again} or quit.")
        if answers:
            skills = ", ".join(map(str, problem.action_names or ()))
            print_lines(f"The state is the run of right answers in each skill: {skills}.")
    show(lesson)
    while (line := _next_line("" if piped else prompt)) is not None:
        try:
            request = _request(line, names, isinstance(problem, Pomdp), answers)
            if "quit" in request:
                break
            _apply(lesson, request)
        except InputError as error:
            refused = True
            print_lines(json.dumps({"error": str(error)}) if piped else f"  {error}")
            continue
        refused = False
        lesson.save(path)
        show(lesson)
    if piped and refused:
        raise InputError(f"{path}: the last line was refused, and changed nothing")


def _next_line(prompt: str) -> str | None:
    try:
        while not (line := input(prompt).lstrip("\ufeff").strip()):
            pass
    except EOFError:
        return None
    return line


def _request(
    line: str, names: tuple[str, ...] | None, hidden: bool, answers: bool
) -> dict[str, Any]:
    """A state's name wins over a command; JSON is never ambiguous."""
    word, _, rest = line.partition(" ")
    # As the name of a run, each means the same wherever that run can come next.
    if answers and line in ("0", "1"):
        return {"state": line == "1"}
    if line in (names or ()):
        return {"state": line}
    if line.startswith("{"):
        return parse_json(line)
    if line in ("undo", "quit"):
        return {line: True}
    if word == "restart" and (rest or hidden):
        return {"restart": _named(rest.strip(), names) if rest else None}
    return {"state": _named(line.strip('"'), names)}


def _apply(lesson: "Lesson", request: dict[str, Any]) -> None:
    values.known_keys(request, ("state", "instruction", "undo", "restart", "quit"))
    if request == {"undo": True}:
        lesson.undo()
    elif request.keys() == {"restart"}:
        lesson.restart(request["restart"])
    elif request.keys() - {"instruction"} == {"state"}:
        lesson.report(request["state"], instruction=request.get("instruction"))
    else:
        raise InputError('expected {"state": …}, {"undo": true}, {"restart": …} or {"quit": true}')


def _named(text: str, names: tuple[str, ...] | None) -> int | str:
    """A state by its name, by its name as the terminal shows it, or by its number."""
    if text in (names or ()):
        return text
    number = int(text) if text.isdecimal() and len(text) < 10 else text
    return next((name for name in names or () if visible(name) == text), number)


def _show_json(problem: Problem | Pomdp, lesson: "Lesson") -> None:
    estimate = "theta" if isinstance(problem, Problem) else "belief"
    print_json(
        {
            name: getattr(lesson, name)
            for name in ("steps", "state", "done", "instruction", estimate, "expected_cost")
        }
    )


def _show_text(problem: Problem | Pomdp, lesson: "Lesson") -> None:
    facts = [f"state {lesson.state}"] if isinstance(problem, Problem) else []
    if (belief := lesson.belief) is not None and not lesson.done:
        likeliest = (problem.state_names or range(len(belief)))[belief.argmax()]
        facts.append(f"state {likeliest} with chance {belief.max():.2f}")
    if lesson.theta is not None:
        facts.append(f"θ ≈ {', '.join(f'{entry:.2f}' for entry in lesson.theta)}")
    if not lesson.done and lesson.expected_cost is not None:
        facts.append(f"about {lesson.expected_cost:.3g} still to pay")
    advice = (
        f"The goal is reached, in {lesson.steps} steps."
        if lesson.done
        else f"Give: {lesson.instruction}"
    )
    print_lines("", "; ".join(facts), advice)
