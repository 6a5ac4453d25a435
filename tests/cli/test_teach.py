import json
import os
import select
import subprocess
import sys

import pytest

import jaxteach
from tests.helpers import ROOT

PROBLEM = ROOT / "examples/fractions.json"


def command(lesson):
    return [sys.executable, "-m", "jaxteach", "teach", PROBLEM, "--lesson", lesson]


def test_through_a_pipe(cli, tmp_path):
    path = tmp_path / "lesson.json"
    with subprocess.Popen(
        command(path), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def ask(line):
            print(line, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        first = json.loads(process.stdout.readline())
        assert (first["state"], first["done"]) == ("new", False)
        assert ask("halves")["steps"] == 1
        assert ask("undo") == first
        last = ask('{"state": "halves", "instruction": "exercise"}')
        saved = path.read_bytes()
        assert "did you mean 'halves'" in ask("halfs")["error"]
        assert "JSON" in ask("{oops")["error"]
        second = cli("teach", PROBLEM, "--lesson", path)
        assert (second.status, second.out, "another jaxteach" in second.err) == (2, "", True)
        with pytest.raises(jaxteach.InputError, match="another jaxteach"):
            jaxteach.Lesson(jaxteach.load_problem(PROBLEM)).save(path)
        assert path.read_bytes() == saved
        process.kill()
    reopened = subprocess.run(command(path), input="nowhere\n", capture_output=True, text=True)
    assert json.loads(reopened.stdout.splitlines()[0]) == last
    assert (reopened.returncode, path.read_bytes()) == (2, saved)


def test_through_a_terminal(tmp_path):
    ours, theirs = pytest.importorskip("pty").openpty()
    process = subprocess.Popen(
        command(tmp_path / "lesson.json"), stdin=theirs, stdout=theirs, stderr=theirs
    )

    def screen(typed=""):
        os.write(ours, typed.encode())
        shown = b""
        while not shown.endswith(b"new state> "):
            assert select.select([ours], [], [], 120)[0], shown
            shown += os.read(ours, 4096)
        return shown.decode()

    try:
        assert "Give: " in screen()
        assert "did you mean 'halves'" in screen("halfs\n")
        assert "state halves" in screen("halves\n")
        screen("any fraction\n")
        assert "The goal is reached, in 3 steps" in screen("fluent\n")
        os.write(ours, b"quit\n")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_another_problems_lesson_is_left_alone(cli, tmp_path):
    path = tmp_path / "lesson.json"
    record = {
        "format": 1,
        "problem": [2, 2],
        "teacher": "random",
        "options": {},
        "seed": 0,
        "dtype": "float32",
        "episodes": [],
    }
    path.write_text(json.dumps(record))
    ran = cli("teach", PROBLEM, "--lesson", path)
    assert (ran.status, json.loads(path.read_text())) == (2, record)
    assert "another problem" in ran.err


def test_the_set_is_an_option_of_the_optimistic_teacher(cli, tmp_path):
    options = "teach", PROBLEM, "--lesson", tmp_path / "lesson.json", "--confidence"
    assert "unknown option of information-directed" in cli(*options, "likelihood").err
    assert "did you mean 'likelihood'" in cli(*options, "likely", "--teacher", "optimistic").err
