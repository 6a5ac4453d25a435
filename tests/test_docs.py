import io
import re
import runpy
import shlex
import shutil
import subprocess

import pytest
import typer

import jaxteach
from jaxteach.cli.main import app
from tests.helpers import ROOT, code_blocks

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NUMBER = re.compile(r"-?\d+\.\d*")


def pages_with(language):
    chosen = [page for page in PAGES if code_blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pages_with("python")
def test_the_code_prints_what_the_page_shows(page, clone, capsys):
    # The tests' two devices are already running, however many cores there are.
    code = "\n".join(code_blocks(page, "python")).replace("use_all_cores()", "use_all_cores(2)")
    exec(compile(code, page.name, "exec"), {"__name__": __name__})
    printed, shown = capsys.readouterr().out, "".join(code_blocks(page, "text"))
    assert printed
    assert NUMBER.sub("#", printed).split() == NUMBER.sub("#", shown).split()
    # Another processor's rounding can break a near tie the other way.
    found, expected = ([*map(float, NUMBER.findall(text))] for text in (printed, shown))
    assert found == pytest.approx(expected, rel=0.01, abs=0.011)


@pytest.mark.optimised
@pages_with("bash")
def test_the_commands_run(page, clone, cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO())
    lines = "".join(code_blocks(page, "bash")).splitlines()
    for program, *words in filter(None, (shlex.split(line, comments=True) for line in lines)):
        if program == "make":
            assert subprocess.run(["make", "-n", *words], cwd=ROOT).returncode == 0
        elif program == "python":
            runpy.run_path(*words, run_name="__main__")
        elif program == "srun" or words[0] == "bench":  # these run in tests of their own
            name, *words = words[words.index("jaxteach") + 1 if program == "srun" else 0 :]
            assert typer.main.get_command(app).commands[name].make_context(name, words).params
        else:
            assert program == "jaxteach"
            ran = cli(*words)
            assert (ran.status, bool(ran.out)) == (0, True), ran.err
            named = [
                words[at + 1] for at, word in enumerate(words) if word in ("--out", "--lesson")
            ]
            assert all((clone / path).exists() for path in named)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()


def test_the_reference_has_every_public_name():
    listed = re.findall(r":: jaxteach\.(\w+)", (ROOT / "docs/api.md").read_text(encoding="utf-8"))
    assert sorted(listed) == jaxteach.__all__


def test_the_ranking_has_the_misspecified_learners_exact_costs():
    gamma, epsilon = 0.99, 0.1

    def cost(trapped, escapes):
        return 1 + gamma * trapped / (1 - gamma * (1 - escapes))

    optimal, trusting = cost(epsilon / 2, 1.5 * epsilon), cost(epsilon / 2, 0)
    random = cost((1 + epsilon / 2) / 2, 0.75 * epsilon)
    page = (ROOT / "docs/teachers.md").read_text(encoding="utf-8")
    row = re.search(r"^\| `misspecified`, γ = 0.99 (.*)", page, re.MULTILINE)[1]
    shown = [*map(float, NUMBER.findall(row))][1:]
    assert shown == [round(one / optimal, 2) for one in [*[trusting] * 6, random]]
