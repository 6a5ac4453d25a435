"""Short labels that tell a sweep's teachers apart."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jaxteach.core.confidence.protocol import ConfidenceSet
from jaxteach.core.numerics.pytree import mapped_fields
from jaxteach.core.teachers.protocol import Teacher, kind_of
from jaxteach.host.setup import options
from jaxteach.workflows.sweeps.fingerprints import plain

# A setting that would take more characters stands as its digest, unless it is text or a teacher.
_LONGEST_VALUE = 80


@dataclass(frozen=True)
class TeacherSpec:
    """A teacher as it was asked for, with any name of its own and the options that were swept.

    `place` says where it was asked for, in messages.
    """

    teacher: Teacher
    name: str | None = None
    swept: tuple[str, ...] = ()
    place: str | None = None


def labelled(specs: Sequence[TeacherSpec]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each teacher's label, which no other has, and the settings that tell it apart."""
    settings = list(_settings(specs))
    return zip(_unique(map(_label, specs, settings)), settings, strict=True)


def _settings(specs: Sequence[TeacherSpec]) -> Iterator[dict[str, Any]]:
    """Yield each teacher's options that were swept, or that tell it from another of its class."""
    shown = [(spec, _shown(spec.teacher)) for spec in specs]
    first: dict[type, dict[str, Any]] = {}
    varying: dict[type, set[str]] = defaultdict(set)
    for spec, own in shown:
        peer = first.setdefault(kind := type(spec.teacher), own)
        varying[kind].update(key for key in own | peer if own.get(key) != peer.get(key))
    for spec, own in shown:
        keys = varying[type(spec.teacher)]
        differing = [key for key, value in own.items() if value is not None and key in keys]
        yield {key: own[key] for key in dict.fromkeys([*spec.swept, *differing])}


def _shown(teacher: Any) -> Any:
    """Return plain options, with each teacher or set among them as its kind and own options."""

    def named(part: Any) -> str:
        defaults = {key: _shortened(value) for key, value in options(type(part)).items()}
        own = [f"{k}={_brief(v)}" for k, v in _shown(part).items() if v != defaults.get(k)]
        return kind_of(part) + f"({', '.join(own)})" * bool(own)

    kinds: Any = Teacher | ConfidenceSet
    short = {key: _shortened(value) for key, value in options(teacher).items()}
    return short | plain(mapped_fields(named, teacher, kinds))


def _shortened(value: Any) -> Any:
    shown = plain(value)
    if isinstance(value, str) or len(_brief(shown)) <= _LONGEST_VALUE:
        return shown
    return f"#{hashlib.sha256(ascii(shown).encode()).hexdigest()[:8]}"


def _label(spec: TeacherSpec, settings: dict[str, Any]) -> str:
    shown = [key for key in settings if spec.name is None or key in spec.swept]
    name = spec.name or kind_of(spec.teacher)
    return " ".join([name, *(f"{key}={_brief(settings[key])}" for key in shown)])


def _brief(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _unique(labels: Iterable[str]) -> Iterator[str]:
    """Yield each label, with the first number from 2 that makes it new if it is taken."""
    taken, numbers = set(), Counter[str]()
    for label in labels:
        candidate = label
        while candidate in taken:
            numbers[label] += 1
            candidate = f"{label} ({numbers[label] + 1})"
        taken.add(candidate)
        yield candidate
