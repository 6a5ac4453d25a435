"""Which column plays which role."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence

from jaxteach.errors import InputError
from jaxteach.host.checks import values

TRANSITIONS = "learner", "state", "action", "next_state"
ANSWERS = "learner", "skill", "correct"
ROLES = *dict.fromkeys(TRANSITIONS + ANSWERS), "order", "answer"

# What the usual public logs call them. An `order_id` names one answer, however many rows list it.
_OTHER_NAMES = {
    "learner": ("learner_id", "user_id", "student_id", "anon_student_id", "student", "user"),
    "action": ("instruction",),
    "skill": ("skill_name", "skill_id"),
    "order": ("order_id", "timestamp"),
    "answer": ("order_id",),
}


def find(header: Sequence[str], mapping: Mapping[str, str]) -> tuple[dict[str, int], list[str]]:
    """Return the position of each role's column, and the roles that are needed and absent."""
    keys, places = [_key(name) for name in header], {}
    for role in ROLES:
        names = [mapping[role]] if role in mapping else [role, *_OTHER_NAMES.get(role, ())]
        if role == "answer" and role not in mapping:
            names = names[1:]  # a column of that name holds what was answered, not which answer
        for name in names:
            exact = [at for at, given in enumerate(header) if given.strip() == name]
            if matches := exact or [at for at, key in enumerate(keys) if key == _key(name)]:
                if len(matches) > 1:
                    raise InputError(f"{len(matches)} columns are called {name!r}")
                places[role] = matches[0]
                break

    def distance(kind: tuple[str, ...]) -> tuple[int, int]:
        asked = sum(role in mapping for role in kind)
        return -asked, sum(role not in places for role in kind)

    kind = min((ANSWERS, TRANSITIONS), key=distance) if places.keys() - {"learner"} else ANSWERS
    if not distance(TRANSITIONS)[1] and distance(TRANSITIONS) == distance(ANSWERS):
        kind = TRANSITIONS
    optional = ("order", "answer") if kind is ANSWERS else ("order",)
    missing = [role for role in ROLES if role not in places and (role in kind or role in mapping)]
    return {role: places[role] for role in (*kind, *optional) if role in places}, missing


def checked_mapping(mapping: Mapping[str, str] | None) -> dict[str, str]:
    """Return a mapping from roles to column names."""
    if not isinstance(mapping, Mapping | None):
        raise InputError(f"columns must map roles to names, not be {values.shown(mapping)}")
    values.known_keys(mapping or {}, ROLES, "role")
    return {role: str(name) for role, name in (mapping or {}).items()}


def absent(header: Sequence[str], mapping: Mapping[str, str], missing: Sequence[str]) -> InputError:
    """Say which columns are missing, and how to name them."""
    name = mapping.get(missing[0], missing[0])
    close = difflib.get_close_matches(name, header, n=1)
    wanted = ", ".join(repr(mapping.get(role, role)) for role in missing)
    return InputError(
        f"no column {wanted} among {', '.join(repr(name[:40]) for name in header[:30])}. "
        f"A log needs {', '.join(ANSWERS)}, or else {', '.join(TRANSITIONS)}; "
        f"map its columns, as in {missing[0]}={close[0] if close else 'NAME'}"
    )


def _key(name: str) -> str:
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())
