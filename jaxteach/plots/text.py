"""Names as Matplotlib should draw them: as written, in fonts that have them, and short enough."""

import textwrap
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.font_manager import FontEntry, FontProperties, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from jaxteach.host.checks import notes

# The most that a line of a name may take: in characters, and in widths of an M.
_COLUMNS, _EMS = 40, 22
# Persian, the Indic scripts and emoji are spelt with these. Other unseen characters only garble.
_JOINERS = "\u200c\u200d"
_NO_FONT = (
    "no installed font can draw {}, so plots show character codes; install one that has the "
    "script, such as Noto Sans (Debian's fonts-noto-core and fonts-noto-cjk), or for emoji "
    "the black-and-white Noto Emoji"
)


def literal(text: str) -> str:
    """Return `text` on one line, with codes for what cannot be drawn, and never as mathematics."""
    return _drawable(text).replace("$", r"\$")


def name_text(name: object) -> str:
    """Return a name as `literal` does, in at most two short lines, for a legend or a tick."""
    text = _drawable(str(name))
    ems = max(_ems(text[:_COLUMNS]), _ems(text[-_COLUMNS:]))
    width = int(min(len(text), _COLUMNS) * _EMS / ems) if ems > _EMS else _COLUMNS
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    if len(lines) > 2:  # names tend to differ at their ends
        lines = [text[:width] + "…" * (len(text) > 2 * width), text[width:][-width:]]
    text = "\n".join(lines).replace("$", r"\$")
    return "\u200b" * (text[:1] in "_") + text  # or a legend would leave it out


def families(*texts: str) -> list[str]:
    """Return the user's font families, and then those that `texts` also need."""
    others = filter(None, _other_families("".join(texts).replace("\n", "")).values())
    return [*FontProperties().get_family(), *dict.fromkeys(others)]


def _ems(text: str) -> float:
    font = FontProperties(family=families(text), size=1)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def _drawable(text: str) -> str:
    line = " ".join(text.split())
    unseen = {letter for letter in line if not letter.isprintable() and letter not in _JOINERS}
    lacking = {letter for letter, family in _other_families(line).items() if not family} - unseen
    if lacking:
        notes.add(_NO_FONT, repr(line[:_COLUMNS] + "…" * (len(line) > _COLUMNS)))
    return line.translate({ord(letter): ascii(letter)[1:-1] for letter in unseen | lacking})


def _other_families(text: str) -> dict[str, str | None]:
    """Return a family, if there is one, for each character that the user's font lacks."""
    usual = _font()
    lacking = sorted(letter for letter in set(text) if not usual.get_char_index(ord(letter)))
    if lacking:
        _add_new_fonts()
    return {letter: _family_with(letter, tuple(fontManager.ttflist)) for letter in lacking}


@cache
def _add_new_fonts() -> None:
    """Matplotlib lists the fonts once, so it misses one that was installed on our advice."""
    for path in set(font_manager.findSystemFonts()) - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):  # it cannot use bitmap fonts
            fontManager.addfont(path)


@cache
def _family_with(letter: str, fonts: tuple[FontEntry, ...]) -> str | None:
    for font in sorted(fonts, key=lambda font: (font.weight != 400, "Sans" not in font.name)):
        # Last Resort has a box for every character.
        if font.style == "normal" and "LastResort" not in font.name.replace(" ", ""):
            with suppress(OSError):  # removed since it was listed
                found = FT2Font(font.fname).get_char_index(ord(letter))
                if found and _font([font.name]).get_char_index(ord(letter)):
                    return font.name
    return None


def _font(family: list[str] | None = None) -> FT2Font:
    """Return the one font of a family that Matplotlib draws with."""
    return font_manager.get_font(font_manager.findfont(FontProperties(family=family)))
