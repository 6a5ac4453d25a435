"""HTML in which whatever is not built here is text, so that no name can become markup."""

import html
import re
import unicodedata

from jaxteach.host.checks.words import visible


class Markup(str):
    """HTML that is ready for a page."""


def tag(name: str, /, *children: object, **attributes: object) -> Markup:
    """Return an element. An attribute's name may end in `_`, as `class_` does."""
    opening = name + "".join(
        f' {key.rstrip("_")}="{html.escape(visible(value))}"' for key, value in attributes.items()
    )
    if name in ("img", "meta"):
        return Markup(f"<{opening}>\n")
    inside = "".join(
        child if isinstance(child, Markup) else _text(child, isolate=name != "title")
        for child in children
    )
    return Markup(f"<{opening}>{inside}</{name}>" + "\n" * (name not in ("td", "th", "strong")))


def _text(value: object, isolate: bool) -> str:
    """A right-to-left name, alone or in quotes, must not reorder the words and numbers round it."""
    return "".join(
        f"<bdi>{html.escape(part)}</bdi>" if isolate and _leftwards(part) else html.escape(part)
        for part in re.split("(['\"])", visible(value))
    )


def _leftwards(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(c) in ("R", "AL") for c in text)
