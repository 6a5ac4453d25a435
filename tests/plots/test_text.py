import io
import warnings

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure

import jaxteach
from jaxteach.plots import text
from tests.workflows.sweeps.test_joined_results import RESULTS

NAMES = ["日本語", "हिन्दी", "🧪"]


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    """The files of the machine's fonts. There are none, beside Matplotlib's own."""
    manager, paths = font_manager.fontManager, []
    own = [font for font in manager.ttflist if "mpl-data" in font.fname]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    text._add_new_fonts.cache_clear()
    yield paths
    text._add_new_fonts.cache_clear()


def font_of_triangles(letters, path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((400, 800))
    pen.lineTo((800, 0))
    pen.closePath()
    glyphs = dict.fromkeys([".notdef", "triangle"], pen.glyph())
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap(dict.fromkeys(map(ord, letters), "triangle"))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def drawn_names(results):
    """Draw on a user's axes, and return the names on the ticks and in both legends."""
    figure = Figure((7, 9), layout="constrained")
    top, middle, bottom = figure.subplots(3)
    jaxteach.plots.mean_costs(results, top)
    jaxteach.plots.cost_distribution(results, middle)
    jaxteach.plots.cost_by(results, "start", bottom)
    figure.savefig(io.BytesIO(), dpi=30)
    places = top.get_yticklabels(), middle.get_legend().texts, bottom.get_legend().texts
    return [[label.get_text() for label in labels] for labels in places]


@pytest.mark.filterwarnings("error")
def test_a_newly_installed_font_draws_another_script(installed, tmp_path):
    (tmp_path / "broken.ttf").write_text("no font")
    installed += font_of_triangles("".join(NAMES), tmp_path / "a.ttf"), str(tmp_path / "broken.ttf")
    assert drawn_names(RESULTS.assign_coords(teacher=NAMES)) == [NAMES] * 3


def test_without_a_font_there_is_one_note(tmp_path):
    with warnings.catch_warnings(record=True, action="always") as caught:
        jaxteach.plots.save_all(RESULTS.assign_coords(teacher=NAMES), tmp_path)
    (warning,) = caught
    assert warning.category is jaxteach.TeachingWarning
    assert all(word in str(warning.message) for word in (*NAMES, "install"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("names", "shown"),
    [
        (["a\nb\tc", "\0\x1b[0m", "\u202eabc"], ["a b c", r"\x00\x1b[0m", r"\u202eabc"]),
        (["$x^$", r"\$a\$ \frac", "_a"], [r"\$x^\$", r"\\$a\\$ \frac", "\u200b_a"]),
        (["", "θ₀", "معلم"], ["\u200b", "θ₀", "معلم"]),
        (
            ["t" * 5000 + end for end in "123"],
            ["t" * 40 + "…\n" + "t" * 39 + end for end in "123"],
        ),
    ],
)
def test_awkward_names_are_drawn_as_text(names, shown):
    assert drawn_names(RESULTS.assign_coords(teacher=names)) == [shown] * 3


def test_wide_letters_leave_room_for_the_bars():
    figure = Figure((7, 3), layout="constrained")
    results = RESULTS.assign_coords(teacher=["W" * 300, "a", "b"])
    ax = jaxteach.plots.mean_costs(results, figure.subplots())
    figure.draw_without_rendering()
    assert ax.get_position().width > 0.4
