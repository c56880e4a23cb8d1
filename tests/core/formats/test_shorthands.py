"""Definitions, `only`, text files, the keys of readers, and saving what is shared."""

import json
import re
import shlex

import pytest

import contrastive as c
from contrastive import InputError, Problem, parse
from contrastive.extension.registry import Registry
from contrastive.formats import formula_text
from contrastive.formats.problem_files import load_all
from contrastive.harness.shrinking import shrink
from contrastive.report import card
from support import CONFIGS

HEAD = 'kind = "global"\nfact = "f"\n'


def ladder(depth):
    """Each step uses the last one twice, so that the text doubles."""
    formula, a, b = c.atom("part1"), c.atom("a"), c.atom("b")
    for _ in range(depth):
        formula = (formula & a) | (~formula & b)
    return formula


def test_definitions_mean_the_same_everywhere(cli, write):
    define = {"f": "g | c", "g": ["a", "b"]}
    plain = Problem("global", "a & b | c")
    assert Problem("global", "f", define=define) == plain
    assert Problem("global", c.atom("f"), define=define) == plain
    assert c.load(write("p.toml", HEAD + '[define]\nf = "g | c"\ng = ["a", "b"]')) == plain
    line = json.dumps({"kind": "global", "fact": "f", "define": define})
    assert [problem for _, problem in load_all(write("p.jsonl", line))] == [plain]
    path = write("q.toml", HEAD + '[define]\nf = "g | c"\ng = "z"')
    assert cli("solve", path, "--define", "g = a & b", "--json").json["size"] == c.solve(plain).size


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[define]\nf = "g"\ng = "~f"', "p.toml:5: define: g: it is defined by itself: g uses f"),
        ('[define]\nf = "a"\ng = "g"', "p.toml:5: define: g: it is defined by itself"),
        (
            '[define]\nf = { file = "r.cnf" }\nx1 = "a"',
            r"p.toml:5: define: x1: .*r.cnf has an atom",
        ),
        ('[define]\nf = "a &"', "p.toml:4: define: f: expected a formula"),
        ('[define]\nf = "a"\nfoil = "b"', "p.toml:5: .* move that key above"),
        ('[define]\nf = "a"\nmax_width = 1', "p.toml:5: .* move that key above"),
        ('[define]\ntrue = "a"', "cannot be a name"),
        ('vocabulary = ["f"]\n[define]\nf = "a"', "the vocabulary lists atoms"),
        ('foil = { only = ["f"] }\n[define]\nf = "a"', "'only' lists atoms"),
        ('define = "a"', "p.toml:3: define: expected a table"),
        ('foil = { only = "a" }', "p.toml:3: foil: a table here is"),
        ('foil = { only = ["~a"] }', "the names of the true atoms"),
        ('foil = { file = "r.cnf", output = "y" }', "p.toml:3: .*unknown key 'output'"),
        ('foil = { file = "r.rules" }', "r.rules:3: expected a formula"),
    ],
)
def test_refusals_name_the_place(write, text, message):
    write("r.cnf", "p cnf 1 1\n1 0\n")
    write("r.rules", "a\n\nb &\n")
    with pytest.raises(InputError, match=message):
        c.load(write("p.toml", HEAD + text))


def test_a_file_with_helpers_cannot_be_negated_through_a_definition(write):
    rules = c.read_formula(write("r.cnf", "c ind 1 0\np cnf 2 1\n1 2 0\n"))
    with pytest.raises(InputError, match="helper variables"):
        Problem("separator", "~valid", "x1", define={"valid": rules})


def test_only_covers_what_files_declare_but_no_helper(write):
    text = "c 1 a\nc 2 b\nc 3 free\nc 4$ h\np cnf 4 1\n1 2 4 0\n"
    rules = c.read_formula(write("r.cnf", text))
    problem = Problem("difference", "a", instance={"only": ["a"]}, background=rules)
    assert set(map(str, problem.instance.conjuncts())) == {"a", "~b", "~free"}


def test_only_takes_names_with_or_without_quotes_and_notes_a_typo():
    problem = Problem("difference", '"x[0]" & "y z" & rain', instance={"only": ["x[0]", '"y z"']})
    assert (problem.instance, problem.notes) == (parse('"x[0]" & "y z" & ~rain'), ())
    assert "'rain'" in Problem("difference", "~rain", instance={"only": ["rian"]}).notes[0]


@pytest.mark.parametrize("none", [("--only", ""), ("--instance", "{ only = [] }")])
def test_only_on_the_command_line(cli, none):
    found = cli("solve", "--kind", "difference", "--fact", "~(a & b)", *none, "--json").json
    assert sorted(found["changed"]) == ["a", "b"]


def test_only_does_not_hide_a_misspelt_rule():
    with pytest.raises(InputError, match="allowed: it shares no atom"):
        Problem("difference", "~rain", instance={"only": []}, allowed="~rian")


def test_a_report_does_not_replace_a_file_with_keys(cli, write):
    path = write("y.bench", text := "INPUT(a)\nOUTPUT(a)\n")
    outcome = cli("solve", "--kind", "global", "--fact", f"@{path}:output=a", "--report", path)
    assert (outcome.code, path.read_text()) == (2, text)


def test_a_text_file(write):
    path = write("r.txt", '\ufeff# "rules\r\na -> "b # c"  # why\r\n\r\n~d')
    assert c.read_formula(path) == parse('(a -> "b # c") & ~d')
    with pytest.raises(InputError, match="has no formula"):
        c.read_formula(write("empty.rules", "# nothing\n"))
    assert c.load(write("problem.txt", HEAD)) == Problem("global", "f")


@pytest.mark.parametrize("order", [1, -1])
def test_our_text_reader_gives_way(order):
    class Theirs:
        @c.hookimpl
        def contrastive_readers(self):
            return [c.Reader((".txt",), parse)]

    registry = Registry()
    for plugin in [formula_text, Theirs()][::order]:
        registry.add("plugin", plugin)
    assert (registry.readers[".txt"].read, registry.faults) == (parse, [])


def test_a_deep_shared_formula_is_saved_in_linear_space(tmp_path):
    problem = Problem("global", ladder(3000))
    c.save(problem, path := tmp_path / "p.toml")
    assert path.stat().st_size < 60 * 3000
    is_same = c.load(path) == problem
    assert is_same


def test_a_circuit_is_shrunk_and_reported():
    problem = Problem("separator", ladder(40), max_width=1)
    assert "too long to show" in card(c.solve(problem))
    assert "too long to show" in repr(problem)
    assert len(shrink(problem, lambda each: "a" in each.atoms, 600).atoms) == 1


def test_the_repair_of_remark_3_9_can_be_typed(cli):
    path = CONFIGS / "paper/remark-3.9.toml"
    repair = re.search(r"with (--fact .*) \(Remark", cli("solve", path, "--json").out)[1]
    assert cli("solve", path, *shlex.split(repair), "--json").json["status"] == "optimal"
