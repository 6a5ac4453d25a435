"""`jaxteach list`."""

import inspect
import json
import textwrap
from typing import Any

from jaxteach.cli.common import AsJson, print_json
from jaxteach.host.setup import options

_USES = {"learners": "[problem] builtin", "teachers": "[[teacher]] kind", "systems": "apprentice"}


def listing(as_json: AsJson = False) -> None:
    """Show the built-in learners, teachers and systems, with their options."""
    from jaxteach.host.catalog.learners import BUILDERS, defaults
    from jaxteach.host.catalog.teachers import TEACHERS
    from jaxteach.host.checks.options import declared
    from jaxteach.workflows.apprenticeship.systems.catalog import SYSTEMS

    content = {
        "learners": {name: _entry(builder, defaults(name)) for name, builder in BUILDERS.items()},
        "teachers": {name: _entry(teacher, options(teacher)) for name, teacher in TEACHERS.items()},
        "systems": {name: _entry(builder, declared(builder)) for name, builder in SYSTEMS.items()},
    }
    if as_json:
        print_json(content)
        return
    for title, key in _USES.items():
        print(f"{title.capitalize()}, for {key}:\n")
        for name, entry in content[title].items():
            settings = (
                f"{key}={'auto' if value is None else json.dumps(value, separators=(',', ':'))}"
                for key, value in entry["options"].items()
            )
            print(f"  {name}")
            for line in (
                *textwrap.wrap(entry["summary"], 90),
                *textwrap.wrap(" ".join(settings), 90),
            ):
                print(f"      {line}")
        print()


def _entry(documented: Any, defaults: dict[str, Any]) -> dict[str, Any]:
    return {"summary": (inspect.getdoc(documented) or "").split("\n")[0], "options": defaults}
