import math
import re
import tracemalloc

import jax
import numpy as np
import pytest

import jaxteach
from jaxteach import InputError
from jaxteach.host.files import pomdp as reader
from jaxteach.host.files import pomdp_syntax, pomdp_tables
from jaxteach.host.files.pomdp import parse_pomdp
from tests.helpers import ROOT, case, shared_file
from tests.pomdps import least_cost

EXAMPLE = ROOT / "examples/two_steps.pomdp"
HEAD = "discount: 0.9\nvalues: cost\nstates: a b c\nactions: go\nobservations: 2\n"
BODY = "T: * identity\nO: * uniform\n"
FILES = "4x3", "cheese", "hallway", "hallway2", "skills2", "tiger"


def sized(states, actions, observations):
    sizes = f"states: {states}\nactions: {actions}\nobservations: {observations}\n"
    return "discount: 0.9\nvalues: cost\n" + sizes


@pytest.mark.parametrize("name", FILES)
def test_published_files_give_the_reference_values(name):
    known = case("learners/pomdp_values.json")["files"][f"{name}.pomdp"]
    pomdp = jaxteach.load_pomdp(shared_file(f"cases/learners/pomdp/{name}.pomdp"))
    assert pomdp.emissions.shape == (known["actions"], known["states"], known["observations"])
    assert (pomdp.discount, pomdp.rewards) == (known["discount"], known["values"] == "reward")
    for table in (pomdp.transitions, pomdp.emissions):
        error = np.abs(table.sum(axis=-1) - 1).max()
        assert error == pytest.approx(known["worst_row_sum_error"], abs=1e-15)

    sign, cost = -1 if pomdp.rewards else 1, pomdp.cost
    best = least_cost(pomdp, pomdp.start, known["horizon"]).min()
    assert sign * best == pytest.approx(known["optimal_at_horizon"], rel=1e-6)
    systems = np.eye(len(cost)) - pomdp.discount * pomdp.transitions
    repeated = np.linalg.solve(systems, cost.T[..., None])[..., 0] @ pomdp.start
    assert sign * repeated.min() == pytest.approx(known["best_repeated_action"], rel=1e-6)
    q = cost
    for _ in range(2500):
        q = cost + pomdp.discount * (pomdp.transitions @ q.min(axis=1)).T
    assert sign * (pomdp.start @ q).min() == pytest.approx(known["qmdp"], rel=1e-6)

    belief, total, path = pomdp.start, 0.0, known["filter"]
    with jax.enable_x64(True):
        update = jax.jit(type(pomdp).update)
        for step in zip(path["actions"], path["observations"], strict=True):
            belief, chance = map(np.asarray, update(pomdp, belief, *step))
            total += np.log(chance)
    assert total == pytest.approx(path["log_likelihood"], rel=1e-6)
    assert belief.max() == pytest.approx(path["largest_belief"], rel=1e-6)


def test_the_malformed_published_file_is_refused():
    with pytest.raises(InputError, match=r"paint.pomdp: line 79: O: .*TERM.*'paint'.* sum to 2,"):
        jaxteach.load_pomdp(shared_file("cases/learners/pomdp/refuse_paint.pomdp"))


def test_the_example_as_any_editor_saves_it(tmp_path):
    path = tmp_path / "saved.pomdp"
    path.write_bytes(EXAMPLE.read_text().replace("\n", "\r\n").encode("utf-16"))
    with pytest.warns(jaxteach.TeachingWarning, match="saved.pomdp: the file was read as UTF-16"):
        pomdp = jaxteach.load_pomdp(path)
    assert pomdp.goal.tolist() == [False, False, False, True]
    assert pomdp.cost.tolist() == [[4, 4, 1, 100], [4, 4, 1, 100], [4, 4, 1, 0], [0] * 4]
    assert pomdp.transitions[1, 1].tolist() == [0, 0.6, 0.4, 0]
    assert pomdp.observation_names == ("nothing", "wrong", "right")


@pytest.mark.parametrize(
    ("line", "weights"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: b", [0, 1, 0]),
        ("start: 2", [0, 0, 1]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start:\n.25 2.5e-1\n+0.5", [1, 1, 2]),
        ("start: 0.3333 0.3333 0.3333", [1, 1, 1]),
        ("start include: a 2 a", [1, 0, 1]),
        ("start  exclude : 0", [0, 1, 1]),
    ],
)
def test_each_form_of_start_and_a_reset_to_it(line, weights):
    pomdp = parse_pomdp(f"{HEAD}{line}\n{BODY}T: go : b reset")
    assert pomdp.start == pytest.approx(np.divide(weights, sum(weights)))
    assert pomdp.transitions[0] == pytest.approx(np.array([[1, 0, 0], pomdp.start, [0, 0, 1]]))


@pytest.mark.parametrize("start", ["0", "1", "1.0"])
def test_the_start_of_a_single_state(start):
    assert parse_pomdp(f"{sized(1, 1, 1)}start: {start}\n{BODY}").start.tolist() == [1]


def test_names_may_be_keywords():
    head = "discount: 0.5 values: reward states: start T actions: R observations: O uniform "
    pomdp = parse_pomdp(f"{head}start: start T: R : * : T 1 O: R : * : O 1 R: R : T : * : O - 3")
    assert (pomdp.start.tolist(), pomdp.cost.tolist()) == ([1, 0], [[0], [3]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hello\n" + HEAD + BODY, "line 1: expected a keyword"),
        (HEAD, "no entry"),
        (HEAD.replace("values: cost", "") + BODY, "line 6: `values:` must be given"),
        (HEAD.replace("cost", "costs") + BODY, "line 2: unknown values 'costs'"),
        (HEAD.replace("0.9", "1.5") + BODY, "line 1: discount must be at most 1"),
        (HEAD.replace("0.9", "0,9") + BODY, "line 1: discount must be a finite number"),
        (HEAD.replace("actions", "actons") + BODY, "line 4: unexpected ':' after 'actons'"),
        (HEAD.replace("b c", "b\na") + BODY, "line 4: state 'a' is given twice"),
        (HEAD.replace("b c", "b 7") + BODY, "line 3: state '7' cannot be a name"),
        (HEAD.replace(": 2", ": 2.5") + BODY, "line 5: `observations` needs names or a count"),
        (HEAD + "states: 3\n" + BODY, "line 6: `states` was already given on line 3"),
        (HEAD + BODY + "start: a", "line 8: `start:` must be given before"),
        (HEAD + "start: 0.5 0.4 0\n" + BODY, "line 6: start: the chances sum to 0.9,"),
        (HEAD + "start: 0.5 0.5\n" + BODY, "line 6: expected 3 numbers"),
        (HEAD + "start: a b\n" + BODY, "line 6: .* write `start include:`"),
        (HEAD + "start exclude: *\n" + BODY, "line 6: .* leaves no state"),
        (HEAD + BODY + "T: og : a : a 1", "line 8: unknown action 'og'; did you mean 'go'"),
        (HEAD + BODY + "T: go : 3 : a 1", "line 8: state '3' is not from 0 to 2"),
        (HEAD + BODY + "T: go : a : a : a 1", "line 8: too many fields"),
        (HEAD + BODY + "R: go 1", "line 8: too few fields"),
        (HEAD + BODY + "T: go : a : a", "line 8: expected 1 number for an entry of T, and found 0"),
        (HEAD + BODY + "O: go\n1 0\n1 0\n1 0\n1", "line 12: expected only 6 numbers"),
        (HEAD + BODY + "O: go\n1 0\n1 nan\n1 0", "line 10: expected a number, not 'nan'"),
        (HEAD + BODY + "O: go\n1 0\n1 0\n-1 2", "line 11: -1 is not a probability"),
        (HEAD + BODY + "O: go identity", "line 8: expected a number, not 'identity'"),
        (HEAD + BODY + "R: * : * : * : * 1e999", "line 8: inf is not within"),
        (HEAD + BODY + "T: * : b : c 0.01\n", r"line 8: T: .*'b'.*'go'\): the chances sum to 1.01"),
        (HEAD + "T: * identity", "O: state 0 .* which no line gives"),
        (HEAD.replace("0.9", "1") + BODY + "R:*:*:*:* 1", "line 1: with a discount of 1, some"),
        (sized(10**30, 1, 1) + BODY, "line 3: .* the limit of 100,000"),
        (sized(5000, 2, 1) + BODY, "line 3: .* 50,010,000 cells, and the limit is 50,000,000"),
        (sized(5000, 1, 1) + "T: * uniform\n" * 90, "line 86: .* 2,000,000,000 cells"),
        (sized(1000, 1, 3000) + BODY + "R: * : 0 : 0 : 0 1", "line 8: .* 2,000,000,000 cells"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_errors_name_the_line_and_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse_pomdp(text)


def test_the_limits_on_bytes_and_statements(monkeypatch):
    monkeypatch.setattr(pomdp_syntax, "MOST_STATEMENTS", 7)
    assert parse_pomdp(HEAD + BODY).discount == 0.9
    with pytest.raises(InputError, match="line 8: the limit is 7 statements"):
        parse_pomdp(HEAD + BODY * 2)
    monkeypatch.setattr(reader, "TEXT_LIMIT", 100)
    with pytest.raises(InputError, match="the limit is 100 bytes"):
        jaxteach.load_pomdp(EXAMPLE)


def test_rewards_that_vary_along_every_axis_are_never_held_at_once():
    text = sized(500, 2, 100) + "T: * uniform O: * uniform R: *:*:*:* 1 R: 1:499:3:4 50001"
    tracemalloc.start()
    try:
        cost, peak = parse_pomdp(text).cost, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2 * 500 * 500 * 100 / 4
    assert cost[[0, 499]] == pytest.approx(np.array([[1, 1], [1, 2]]))


class Writer:
    """Writes random statements in random spellings, and applies them to whole tables."""

    def __init__(self, rng):
        self.rng, self.words = rng, []
        self.sizes = dict(zip("sao", rng.integers(1, 5, 3).tolist(), strict=True))
        self.named = {axis: rng.random() < 0.5 for axis in "sao"}
        self.axes = {"T": "ass", "O": "aso", "R": "asso"}
        self.tables = {
            key: np.zeros([self.sizes[axis] for axis in axes]) for key, axes in self.axes.items()
        }

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def number(self, value):
        return self.pick(repr, "{:.17e}".format, "{:+.17G}".format)(float(value))

    def entry(self, key, place, numbers, word=None):
        self.tables[key][tuple(slice(None) if at == "*" else at for at in place)] = numbers
        self.words.append(key)
        for axis, at in zip(self.axes[key], place, strict=False):
            by_name = at != "*" and self.named[axis] and self.pick(True, False)
            self.words += [":", f"{axis}-{at}" if by_name else str(at)]
        self.words += [word] if word else map(self.number, np.ravel(numbers))

    def overwrite(self, key, start):
        shape, least = self.tables[key].shape, 1 + (key == "R")
        depth = self.rng.integers(least, least + 3)
        place = [self.pick("*", self.rng.integers(size)) for size in shape[:depth]]
        if key == "R":
            return self.entry(key, place, self.rng.normal(size=shape[depth:]))
        rows = self.rng.dirichlet(np.ones(shape[2]), shape[depth:2])
        if depth == 3:
            for column, chance in enumerate(rows):
                self.entry(key, [*place[:2], column], chance)
            return None
        forms = [(rows, None), (1 / shape[2], "uniform")]
        if key == "T":
            forms.append((start, "reset") if depth == 2 else (np.eye(shape[2]), "identity"))
        return self.entry(key, place, *self.pick(*forms))

    def text(self, start, payoff):
        lines = [["discount", ":", self.number(0.75)], ["values", ":", payoff]]
        for axis, keyword in zip("sao", ("states", "actions", "observations"), strict=True):
            names = [f"{axis}-{at}" for at in range(self.sizes[axis])]
            lines.append([keyword, ":", *(names if self.named[axis] else [str(len(names))])])
        self.words = [word for at in self.rng.permutation(5) for word in lines[at]]
        self.words += ["start", ":", *map(self.number, start)]
        for key in "TO":
            self.entry(key, ["*"], 1 / self.tables[key].shape[2], "uniform")
        for _ in range(self.rng.integers(12)):
            self.overwrite(self.pick(*"TORR"), start)
        gaps = " ", "\n", "\t ", "# T: 1 : x\n"
        spaced = (
            word + self.pick(*gaps, *[""] * 4 * (":" in (word, following)))
            for word, following in zip(self.words, [*self.words[1:], ""], strict=True)
        )
        return "".join(spaced)


@pytest.mark.parametrize("block", [1, 40, 2**22])
def test_random_problems_in_random_spellings_read_back(block, monkeypatch):
    monkeypatch.setattr(pomdp_tables, "_BLOCK", block)
    rng = np.random.default_rng(block)
    for _ in range(120):
        writer = Writer(rng)
        start, payoff = rng.dirichlet(np.ones(writer.sizes["s"])), writer.pick("cost", "reward")
        pomdp = parse_pomdp(writer.text(start, payoff))
        paid = np.einsum("ast,ato,asto->sa", *writer.tables.values())
        expected = writer.tables["T"], writer.tables["O"], paid * (1 if payoff == "cost" else -1)
        found = pomdp.transitions, pomdp.emissions, pomdp.cost
        for ours, theirs in zip((*found, pomdp.start), (*expected, start), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-12)


def test_a_damaged_file_gives_a_sound_problem_or_an_input_error():
    rng, outcomes = np.random.default_rng(0), []
    parts = re.findall(r"\s+|:|[^\s:]+", EXAMPLE.read_text())
    odd = "* : # - . e 1e400 -0 0 7 1e-320 nan inf 1_0 ² ٣ é \x0c reset uniform identity T: start:"
    odd = [*odd.split(" "), "9" * 5000, "start exclude:", "\n", ""]
    for _ in range(2500):
        words = list(parts)
        for _ in range(rng.integers(1, 4)):
            at, source = rng.integers(len(words)), odd if rng.random() < 0.5 else parts
            words[at : at + rng.choice([0, 1, 1, 9])] = [source[rng.integers(len(source))]]
        try:
            pomdp = parse_pomdp("".join(words))
        except InputError as error:
            outcomes.append(str(error))
            continue
        outcomes.append(None)
        assert math.isfinite(pomdp.cost.sum())
        for rows in (pomdp.transitions, pomdp.emissions, pomdp.start):
            assert rows.min() >= 0
            assert np.allclose(rows.sum(axis=-1), 1)
    assert outcomes.count(None) > 100
    assert [one for one in outcomes if one and "line" not in one] == []
