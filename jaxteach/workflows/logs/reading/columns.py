"""Which column plays which role."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence

from jaxteach.errors import InputError
from jaxteach.host.checks import values

TRANSITIONS = "learner", "state", "action", "next_state"
ANSWERS = "learner", "skill", "correct"
_STEP_ROLES = *dict.fromkeys(TRANSITIONS + ANSWERS), "order", "answer"
_REVIEW_ROLES = "learner", "card", "grade", "day", "time", "seconds", "milliseconds", "review_state"
ROLES = tuple(dict.fromkeys(_STEP_ROLES + _REVIEW_ROLES))

# What the usual public logs call them, the likeliest first.
_NAMES = {
    "learner": (
        *("learner", "learner_id", "user_id", "student_id", "anon_student_id", "student", "user"),
    ),
    "action": ("action", "instruction"),
    "skill": ("skill", "skill_name", "skill_id"),
    "order": ("order", "order_id", "timestamp"),
    # An `order_id` names one answer, however many rows list it. An `answer` holds what was said.
    "answer": ("order_id",),
    "card": ("card", "card_id"),
    "grade": ("grade", "review_rating", "rating"),
    "day": ("day", "day_offset", "date", "review_date"),
    "time": ("review_time", "review_datetime", "timestamp", "time"),
    "milliseconds": ("milliseconds", "review_duration"),
}
_RIVALS = {"time": "day", "day": "time", "seconds": "milliseconds", "milliseconds": "seconds"}


def find(
    header: Sequence[str], mapping: Mapping[str, str], reviews: bool = False
) -> tuple[dict[str, int], list[str]]:
    """Return the position of each role's column, and the roles that are needed and absent.

    Columns that fit a review log and another kind are taken for the other, unless `reviews`.
    """
    if reviews or mapping.keys() - {*_STEP_ROLES}:
        return _of_reviews(header, mapping)
    places, missing = _of_steps(header, mapping)
    if missing:
        found, lacking = _of_reviews(header, mapping)
        if len(lacking) < len(missing) and found.keys() & {"card", "grade"}:
            return found, lacking
    return places, missing


def _of_steps(
    header: Sequence[str], mapping: Mapping[str, str]
) -> tuple[dict[str, int], list[str]]:
    places = _places(header, mapping, _STEP_ROLES)

    def distance(kind: tuple[str, ...]) -> tuple[int, int]:
        asked = sum(role in mapping for role in kind)
        return -asked, sum(role not in places for role in kind)

    kind = min((ANSWERS, TRANSITIONS), key=distance) if places.keys() - {"learner"} else ANSWERS
    if not distance(TRANSITIONS)[1] and distance(TRANSITIONS) == distance(ANSWERS):
        kind = TRANSITIONS
    optional = ("order", "answer") if kind is ANSWERS else ("order",)
    missing = [role for role in ROLES if role not in places and (role in kind or role in mapping)]
    return {role: places[role] for role in (*kind, *optional) if role in places}, missing


def _of_reviews(
    header: Sequence[str], mapping: Mapping[str, str]
) -> tuple[dict[str, int], list[str]]:
    places = _places(header, mapping, _REVIEW_ROLES)
    # What the user has named displaces what was only found.
    named = {places[role] for role in mapping if role in places}
    rivals = {_RIVALS.get(role) for role in mapping}
    places = {
        role: place
        for role, place in places.items()
        if role in mapping or not (place in named or role in rivals)
    }
    needed = "card", "grade", "time" if "time" in {*places, *mapping} else "day", *mapping
    missing = [role for role in _REVIEW_ROLES if role in needed and role not in places]
    if not missing and (foreign := [role for role in mapping if role not in _REVIEW_ROLES]):
        raise InputError(
            f"a review log has no role {foreign[0]!r}; it has {', '.join(_REVIEW_ROLES)}"
        )
    return places, missing


def _places(
    header: Sequence[str], mapping: Mapping[str, str], roles: Sequence[str]
) -> dict[str, int]:
    keys, places = [_key(name) for name in header], {}
    for role in roles:
        for name in [mapping[role]] if role in mapping else _NAMES.get(role, [role]):
            exact = [at for at, given in enumerate(header) if given.strip() == name]
            if matches := exact or [at for at, key in enumerate(keys) if key == _key(name)]:
                if len(matches) > 1:
                    raise InputError(f"{len(matches)} columns are called {name!r}")
                places[role] = matches[0]
                break
    return places


def checked_mapping(mapping: Mapping[str, str] | None) -> dict[str, str]:
    """Return a mapping from roles to column names."""
    if not isinstance(mapping, Mapping | None):
        raise InputError(f"columns must map roles to names, not be {values.shown(mapping)}")
    values.known_keys(mapping or {}, ROLES, "role")
    return {role: str(name) for role, name in (mapping or {}).items()}


def absent(header: Sequence[str], mapping: Mapping[str, str], missing: Sequence[str]) -> InputError:
    """Say which columns are missing, and how to name them."""
    if not mapping and not _of_steps(header, mapping)[1]:
        return InputError("this is not a review log, but one of answers or transitions, for `fit`")
    name = mapping.get(missing[0], missing[0])
    close = difflib.get_close_matches(name, header, n=1)
    wanted = ", ".join(repr(mapping.get(role, role)) for role in missing)
    return InputError(
        f"no column {wanted} among {', '.join(repr(name[:40]) for name in header[:30])}. "
        f"A log needs {', '.join(ANSWERS)}, or else {', '.join(TRANSITIONS)}, "
        "or else card, grade and a day or time; "
        f"map its columns, as in {missing[0]}={close[0] if close else 'NAME'}"
    )


def _key(name: str) -> str:
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())
