"""The HTML page of a comparison."""

import base64
import warnings
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxteach
from jaxteach.plots import page
from jaxteach.workflows.logs.advice.verdict import savings_table

NAMES = "<script>alert(1)</script>", "a &amp; b", "\"x\" onload='y'", "$x$", "הנדסה 2", "分数"
BLANK = dict.fromkeys(page.PLOTS, b"")


class Page(HTMLParser):
    """What a browser would find."""

    def __init__(self, result, path, title="log.csv", **options):
        super().__init__()
        page.write_page(result, path, title, **options)
        self.source, self.text, self.tags = path.read_bytes().decode(), "", []
        self.feed(self.source)

    def handle_starttag(self, name, attributes):
        self.tags.append((name, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def answers():
    random = np.random.default_rng(0)
    rows = [
        (f"<b>pupil {who}</b>", skill, random.random() < 0.3 + 0.15 * step)
        for who in range(20)
        for skill in NAMES
        for step in range(2 + 3 * (who % 2))
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", jaxteach.TeachingWarning)
        return jaxteach.compare(
            pd.DataFrame(rows, columns=["learner", "skill", "correct"]), types=1
        )


def test_the_page_holds_everything_and_names_stay_text(answers, tmp_path):
    found = Page(answers, tmp_path / "report.html", "</title><i>\udcff\u202e.csv")
    said = answers.verdict, answers.outlook, *answers.recommendations, *answers.assumptions
    for text in (*said, *NAMES, *answers.types.description, *answers.stopping.rule, "420 used"):
        assert text in found.text
    assert all(note[1:] in found.text for note in answers.notes)
    assert r"</title><i>\udcff\u202e.csv" in found.text
    assert "&#x27;<bdi>הנדסה 2</bdi>&#x27;" in found.source
    assert not {name for name, _ in found.tags} & {"script", "i", "link", "a"}
    images = [attributes for name, attributes in found.tags if name == "img"]
    assert [sorted(image) for image in images] == [["alt", "src"]] * 2
    for image in images:
        assert base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))[1:4] == b"PNG"
    assert "would save" not in found.text


def test_learners_are_named_only_on_request(answers, tmp_path):
    without, named = (
        Page(answers, tmp_path / "report.html", learners=asked, drawn=BLANK).text
        for asked in (False, True)
    )
    assert ("pupil" in without, named.count("<b>pupil")) == (False, 20)


def test_hundreds_of_states_are_cut_to_the_busiest_and_a_failed_check_stands_out(answers, tmp_path):
    states = {"state": [f"<s{k}>" for k in range(600)], "rows": range(600), "type": "all"}
    choice = {
        "instruction": "<u>",
        "runner_up": "&",
        "sure": 0.9,
        "margin": 0.5,
        "evidence": "clear",
    }
    result = replace(
        answers,
        stopping=answers.stopping.head(0),
        advice=pd.DataFrame(states | choice),
        checks=pd.DataFrame({"passed": [True, False], "finding": ["Fine.", "<em> came late."]}),
        savings=savings_table(np.tile([[1.0], [2], [4], [8]], (2, 1, 1)), np.ones((2, 1))),
    )
    found = Page(result, tmp_path / "report.html", drawn=BLANK)
    for text in ("<s500><u>clear (90%)& (+0.5)500", "100 busiest of 600", "Failed. <em>", "87.5%"):
        assert text in found.text
    assert ("<s499>" in found.text, "verdict doubted" in found.source) == (False, True)


def test_the_plots_of_an_answer_log_show_logs_that_stop_and_no_saving(answers):
    curves = jaxteach.plots.learning_curves(answers, Figure().subplots())
    assert curves.lines[1].get_ydata().tolist() == [0, 0, 0.5, 0.5, 0.5]
    savings = jaxteach.plots.savings(answers, Figure().subplots())
    assert (savings.containers, "cannot show" in savings.texts[0].get_text()) == ([], True)
