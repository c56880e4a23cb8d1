from itertools import combinations

import pytest

import contrastive as c
from contrastive import InputError, Problem, parse, read_formula
from support import CONFIGS, SHARED, needs_shared

NAMES = "i0 a\ni1 b\ni2 c\no0 y\no1 one\nc\nany text"
SAME = {
    "x.blif": ".model m\n.inputs a b \\\n c\n.outputs y one\n.names n c y\n01 0\n"
    ".names a b n # out of order\n10 1\n.names one\n1\n.end\n",
    "x.bench": "INPUT(a)\nINPUT(b)\ninput( c )\nOUTPUT(y)\nOUTPUT(one)\ny = NAND(n, c)\n"
    "n = or(m, b)\nm = NOT(a)\none = XNOR(a, a)",
    "x.aag": "aag 5 3 0 2 2\n2\n4\n6\n11\n1\n10 9 6\n8 5 2\n" + NAMES,
    "x.aig": "aig 5 3 0 2 2\n11\n1\n\x03\x03\x01\x03" + NAMES,
    "x.pla": ".i 3\n.o 2\n.ilb a b c\n.ob y one\n.p 3\n10- 1~\n--0|\n10\n--- 01\n.e\n",
}


def table(formula, atoms="abc"):
    sizes = range(len(atoms) + 1)
    return [formula.value(set(true)) for size in sizes for true in combinations(atoms, size)]


@pytest.mark.parametrize("name", SAME)
def test_each_format_gives_the_function(write, name):
    path = write(name, SAME[name])
    for output in ("y", 0):
        assert table(read_formula(path, output=output)) == table(parse("a & ~b | ~c"))
    assert all(table(one := read_formula(path, output="one")))
    assert Problem("difference", one, instance={"only": ["b"]}).instance == parse("~a & b & ~c")
    with pytest.raises(InputError, match=r"2 outputs \(y, one\)"):
        read_formula(path)
    with pytest.raises(InputError, match="did you mean 'one'"):
        read_formula(path, output="onee")


@pytest.mark.parametrize("name", SAME)
def test_a_cut_off_file_is_never_misread(write, name):
    for length in range(len(SAME[name])):
        try:
            formula = read_formula(write(name, SAME[name][:length]), output="y")
        except InputError as error:
            assert name in str(error)
        else:
            assert table(formula) == table(parse("a & ~b | ~c"))


@pytest.mark.parametrize(
    ("name", "text", "formula"),
    [
        ("x.aag", "aag 3 2 0 1 1\n2\n4\n6\n6 2 5", "i0 & ~i1"),
        ("x.aag", "aag 3 2 0 1 1\n2\n4\n6\n6 2 5\ni0 a\ni1 b", "a & ~b"),
        ("x.aag", "aag 3 2 0 1 1\n2\n4\n6\n6 2 5\no0 y", "i0 & ~i1"),
        ("x.aag", "aag 10 2 0 1 1\n2\n20\n6\n6 2 21", "i0 & ~i1"),
        ("x.aag", "aag 10 2 0 1 1\n2\n20\n6\n6 21 2 ", "i0 & ~i1"),
        ("x.aag", "aag 10 1 0 1 0\n2\n0", "false"),
        ("x.aig", "aig 3 2 0 1 1\n6\n\x01\x03i0 a\ni1 b", "a & ~b"),
    ],
)
def test_aiger_with_no_final_line_break(write, name, text, formula):
    atoms = ["a", "b", "i0", "i1"]
    assert table(read_formula(write(name, text)), atoms) == table(parse(formula), atoms)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.blif", ".inputs a\n.latch a q 0\n.end", ":2: this is a latch"),
        ("x.blif", ".outputs y\n.names y y\n1 1\n.end", ":2: a cycle"),
        ("x.blif", ".outputs y\n.names a y\n1 1\n.end", ":2: the wire 'a' is never defined"),
        ("x.blif", ".inputs a\n.names a\n.end", ":2: 'a' is already defined"),
        ("x.blif", ".names a y\n1 1\n0 0\n.end", ":3: the rows of one table"),
        ("x.blif", ".inputs a\n.exdc\n.end", ":2: '.exdc'"),
        ("x.bench", "INPUT(a)\nq = DFF(a)", ":2: DFF is a latch"),
        ("x.bench", "INPUT(a)\nOUTPUT(y)", ":2: the wire 'y'"),
        ("x.bench", "y = NOT(a, b)", ":1: NOT takes one input"),
        ("x.aag", "aag 1 0 1 1 0\n2 3\n2\n", ":1: the circuit has a latch"),
        ("x.aag", "aag 1 0 0 1 1\n2\n2 3 1\n", ":3: a cycle"),
        ("x.aag", "aag 2 1 0 1 0\n2\n4\n", ":3: the wire '4'"),
        ("x.aag", "aag 2 2 0 1 0\n2\n4\n2\ni0 a\ni1 a\n", ": two inputs are named 'a'"),
        ("x.aag", "aag 10 2 0 1 1\n2\n20\n6\n6 2 2", ":5: the last literal may be cut short"),
        ("x.aig", "aig 3 2 0 1 1\n6\n\x02", ", byte 17: the file ends"),
        ("x.aig", "aig 999999999 999999999 0 0 0\n", ":1: the limit"),
        ("x.pla", ".i 2\n.o 1\n.p 2\n11 1\n", ":3: '.p' declares 2 rows"),
        ("x.pla", ".i 2\n.o 1\n1 1\n11 1\n", ":3: expected a whole row"),
        ("x.pla", ".i 2\n.o 1\n.type fr\n1- 1\n-1 0\n", ": .* both 1 and 0 for the inputs 11"),
        ("x.pla", ".i 2\n.o 1\n11 -\n", ": the output 'z0' has don't-cares"),
        ("x.pla", ".i 2\n.o 1\n.type fr\n11 1\n00 0\n", ": the output 'z0' has don't-cares"),
    ],
)
def test_refusals_name_the_place(write, name, text, message):
    with pytest.raises(InputError, match=name + message):
        read_formula(write(name, text))


@pytest.mark.parametrize(
    ("kind", "on", "off"),
    [
        ("f", "a", "~a"),
        ("fd", "a & ~c", "~a & ~c"),
        ("fr", "a", "~a & b"),
        ("fdr", "a & ~c", "~a & b & ~c"),
        ("r", "a | ~b", "~a & b"),
        ("dr", "(a | ~b) & ~c", "~a & b & ~c"),
    ],
)
def test_the_types_of_a_pla(write, kind, on, off):
    path = write("x.pla", f".i 3\n.o 1\n.ilb a b c\n.type {kind}\n1-- 1\n01- 0\n--1 -\n")
    for name, text in {"on": on, "off": off, "care": f"{on} | {off}"}.items():
        assert table(read_formula(path, set=name)) == table(parse(text))


def test_an_output_on_the_command_line(cli):
    fact = f"@{CONFIGS}/recipes/adder.blif:output=carry"
    found = cli("solve", "--kind", "difference", "--fact", fact, "--only", "a,b,c", "--json").json
    assert (found["status"], len(found["changed"]), found["notes"]) == ("optimal", 2, [])


@needs_shared
@pytest.mark.parametrize("output", range(26))
def test_ctrl_is_the_same_as_blif_and_as_aiger(output):
    blif, aig = (
        read_formula(SHARED / f"data/circuits/ctrl.{suffix}", output=output)
        for suffix in ("blif", "aig")
    )
    first, second = (c.solve(Problem("global", each)) for each in (blif, aig))
    assert first.proved and second.proved
    assert (first.size, first.shared_size) == (second.size, second.shared_size)
    assert c.satisfy(Problem("global", blif, aig), blif ^ aig) is None


@needs_shared
def test_sin_is_saved_and_loaded_again(tmp_path):
    problem = Problem("global", read_formula(SHARED / "data/circuits/sin.blif", output="sin[23]"))
    c.save(problem, path := tmp_path / "sin.toml")
    is_same = c.load(path) == problem
    assert is_same and path.stat().st_size < 200_000
