"""Which column plays which role."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from jaxteach.errors import InputError
from jaxteach.host.checks import values
from jaxteach.host.checks.words import folded

TRANSITIONS = "learner", "state", "action", "next_state"
ANSWERS = "learner", "skill", "correct"
_OPTIONAL = "order", "answer", "attempt", "original"
_STEP_ROLES = *dict.fromkeys(TRANSITIONS + ANSWERS), *_OPTIONAL
_REVIEW_ROLES = "learner", "card", "grade", "day", "time", "seconds", "milliseconds", "review_state"
ROLES = tuple(dict.fromkeys(_STEP_ROLES + _REVIEW_ROLES))

# What the usual public logs call them, the likeliest first.
_NAMES = {
    "learner": (
        *("learner", "learner_id", "user_id", "student_id", "anon_student_id", "student", "user"),
    ),
    "action": ("action", "instruction"),
    "skill": ("skill", "skill_name", "skill_id", "kc"),
    "correct": ("correct", "correct_first_attempt", "is_correct", "outcome"),
    "order": ("order", "order_id", "timestamp"),
    # An `order_id` names one answer, however many rows list it. An `answer` holds what was said.
    "answer": ("order_id",),
    "attempt": ("attempt_at_step",),
    "card": ("card", "card_id"),
    "grade": ("grade", "review_rating", "rating"),
    "day": ("day", "day_offset", "date", "review_date"),
    "time": ("review_time", "review_datetime", "timestamp", "time"),
    "milliseconds": ("milliseconds", "review_duration"),
    # These roles are guesses that cannot be mapped, and their cells decide whether they are used.
    "date": ("date", "review_date", "day"),
    "clock": (
        *("first_transaction_time", "answered_at", "submitted_at", "datetime", "review_time"),
        *("review_datetime", "event_time", "start_time", "step_start_time", "started_at"),
        *("completed_at", "date/time", "created_at", "created", "end_time", "step_end_time"),
        *("time_of_day", "ts", "time"),
    ),
    "try": (
        *("attempt", "attempt_number", "attempt_no", "attempt_num", "attempt#", "attempt_index"),
        *("try", "retry", "is_retry"),
    ),
    "step": (
        *("step_name", "step_id", "step", "problem_id", "question_id", "item_id", "exercise_id"),
        *("task_id", "problem_name", "problem", "question", "item", "exercise", "task"),
    ),
}
_RIVALS = {"time": "day", "day": "time", "seconds": "milliseconds", "milliseconds": "seconds"}
# DataShop adds these two models of skills to every log.
_STOCK_MODELS = "singlekc", "uniquestep"
# Without one of these, a column called `original` may mean anything.
_ASSISTMENTS = "order_id", "skill_name", "skill_id", "assistment_id"

Found = dict[str, list[int]]


def find(
    header: Sequence[str], mapping: Mapping[str, str], reviews: bool = False
) -> tuple[dict[str, int], list[str]]:
    """Return the position of each role's column, and the roles that are needed and absent.

    Columns that fit a review log and another kind are taken for the other, unless `reviews`.
    """
    if reviews or mapping.keys() - {*_STEP_ROLES}:
        found, missing = _of_reviews(header, mapping)
    else:
        found, missing = _of_steps(header, mapping)
        if missing:
            other, lacking = _of_reviews(header, mapping)
            if len(lacking) < len(missing) and other.keys() & {"card", "grade"}:
                found, missing = other, lacking
    for role, (place, *more) in found.items():
        if more:
            raise InputError(f"{len(more) + 1} columns are called {header[place].strip()!r}")
        for outcome in {"next_state", "correct", "grade"} - {role}:
            if role not in _OPTIONAL and found.get(outcome) == [place]:
                raise InputError(
                    f"{header[place].strip()!r} cannot be both {role} and {outcome}, since every "
                    "outcome would then be foregone"
                    + "; leave next_state out, and it is taken from the learner's next row"
                    * (outcome == "next_state")
                )
    return {role: places[0] for role, places in found.items()}, missing


def _of_steps(header: Sequence[str], mapping: Mapping[str, str]) -> tuple[Found, list[str]]:
    found = _matches(header, mapping, _STEP_ROLES)
    _add_datashops(header, mapping, found)
    if "original" not in mapping and not _named(header, _ASSISTMENTS):
        found.pop("original", None)

    def distance(kind: tuple[str, ...]) -> tuple[int, float]:
        # A log can do without `next_state`, but a kind that lacks nothing is the likelier.
        lacking = (0.5 if role == "next_state" else 1 for role in kind if role not in found)
        return -sum(role in mapping for role in kind), sum(lacking)

    kind = min((ANSWERS, TRANSITIONS), key=distance) if found.keys() - {"learner"} else ANSWERS
    if not distance(TRANSITIONS)[1] and distance(TRANSITIONS) == distance(ANSWERS):
        kind = TRANSITIONS
    declined = {role for role in _OPTIONAL if _key(mapping.get(role, "")) == "none"}
    needed = (({*kind} - {"next_state"}) | mapping.keys()) - declined
    missing = [role for role in _STEP_ROLES if role in needed and role not in found]
    roles = (*kind, *_OPTIONAL) if kind is ANSWERS else (*kind, "order")
    if not missing and (idle := needed & ({"attempt", "original"} - {*roles})):
        raise InputError(f"a transition log has no role {min(idle)!r}")
    found = {role: found[role] for role in roles if role in found}
    if "skill" in found and (model := kc_model(header[found["skill"][0]])):
        # A step with several skills has a column for each.
        first, *more = (at for at, name in enumerate(header) if kc_model(name) == model)
        found |= {"skill": [first]} | {f"skill {k}": [at] for k, at in enumerate(more, 2)}
    return found | _guesses(header, mapping, found), missing


def _add_datashops(header: Sequence[str], mapping: Mapping[str, str], found: Found) -> None:
    """Add the columns whose names mean what they do only in DataShop's exports, and pyBKT's."""
    models = {at: model for at, name in enumerate(header) if (model := kc_model(name))}
    if not models and not _named(header, ["anon_student_id"]):
        return
    best = sorted(models, key=lambda at: (models[at] != "default", models[at] in _STOCK_MODELS))
    usual = {"skill": best[:1], "correct": _named(header, ["first_attempt"])}
    # pyBKT sorts by `Row`. In DataShop's own exports it only counts the lines.
    if _named(header, ["correct_first_attempt"]) or (
        models and not _named(header, _NAMES["clock"])
    ):
        usual["order"] = _named(header, ["row"])
    found |= {role: at for role, at in usual.items() if at and role not in {*found, *mapping}}


def _guesses(header: Sequence[str], mapping: Mapping[str, str], found: Found) -> Found:
    """Find the columns that may hold times, or show retries."""
    roles = ["try", "step"] if "skill" in found and "attempt" not in {*found, *mapping} else []
    if "order" not in mapping:
        roles += ["date", "clock"]
    elif found.get("order") == _named(header, _NAMES["date"]):
        roles += ["clock"]
    guesses = _matches(_free(header, found), {}, roles)
    return {role: places[:1] for role, places in guesses.items()}


def _of_reviews(header: Sequence[str], mapping: Mapping[str, str]) -> tuple[Found, list[str]]:
    found = _matches(header, mapping, _REVIEW_ROLES)
    # What the user has named displaces what was only found.
    named = [found[role] for role in mapping if role in found]
    rivals = {_RIVALS.get(role) for role in mapping}
    found = {
        role: places
        for role, places in found.items()
        if role in mapping or not (places in named or role in rivals)
    }
    needed = "card", "grade", "time" if "time" in {*found, *mapping} else "day", *mapping
    missing = [role for role in _REVIEW_ROLES if role in needed and role not in found]
    if not missing and (foreign := [role for role in mapping if role not in _REVIEW_ROLES]):
        raise InputError(
            f"a review log has no role {foreign[0]!r}; it has {', '.join(_REVIEW_ROLES)}"
        )
    return found, missing


def _matches(header: Sequence[str], mapping: Mapping[str, str], roles: Sequence[str]) -> Found:
    names = {
        role: [mapping[role]] if role in mapping else _NAMES.get(role, [role]) for role in roles
    }
    return {role: places for role in roles if (places := _named(header, names[role]))}


def _named(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """Return the columns with the first of `names` that any has. An exact spelling wins."""
    by_key = _by_key(tuple(header))
    for name in names:
        if places := by_key.get(_key(name)):
            return [at for at in places if header[at].strip() == name] or list(places)
    return []


@lru_cache(maxsize=2)
def _by_key(header: tuple[str, ...]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for at, name in enumerate(header):
        places.setdefault(_key(name), []).append(at)
    return places


def _free(header: Sequence[str], found: Found) -> list[str]:
    """Blank the names of the columns that have a role."""
    taken = {place for places in found.values() for place in places}
    return ["" if at in taken else name for at, name in enumerate(header)]


def kc_model(name: str) -> str | None:
    """Return the model of skills in a name like `KC (Default)`, or pandas' `KC (Default).1`."""
    match = re.fullmatch(r"kc\((.+)\)\d*", _key(name))
    return match[1] if match else None


def other_models(skill: str, unused: Collection[str]) -> list[str]:
    """Return a column of each model of skills that could have been read in place of `skill`."""
    models = {kc_model(name): name for name in reversed(list(unused))}
    dull = None, kc_model(skill), *_STOCK_MODELS
    return [name for model, name in reversed(models.items()) if model not in dull]


def holds_ratings(name: str, header: Sequence[str]) -> bool:
    """Say whether a column is that of a flashcard program's ratings, to judge by the names."""
    names = ["review_rating", "ease", *(_NAMES["grade"] if _named(header, _NAMES["card"]) else ())]
    return bool(_named([name], names))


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
    kinds = (kind for kind in (ANSWERS, TRANSITIONS, _REVIEW_ROLES) if missing[0] in kind)
    free = _free(header, _matches(header, mapping, next(kinds, ())))
    close = difflib.get_close_matches(mapping.get(missing[0], missing[0]), free, n=1)
    wanted = ", ".join(repr(mapping.get(role, role)) for role in missing)
    return InputError(
        f"no column {wanted} among {', '.join(repr(name[:40]) for name in header[:30])}. "
        f"A log needs {', '.join(ANSWERS)}, or else learner, state, action, "
        "or else card, grade and a day or time; "
        f"map its columns, as in {missing[0]}={close[0] if close else 'NAME'}"
    )


def _key(name: str) -> str:
    return re.sub(r"[\s_.-]", "", folded(name))
