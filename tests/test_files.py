import pytest

import contrastive
from contrastive import InputError, parse
from contrastive.dimacs import read_dimacs
from contrastive.textfiles import write_file
from support import BIRD, SHARED, needs_shared

GLOBAL = 'kind = "global"\nfact = "a"\n'


def test_a_saved_problem_loads_again(tmp_path):
    problem = contrastive.load(BIRD)
    contrastive.save(problem, tmp_path / "bird.toml")
    assert contrastive.load(tmp_path / "bird.toml") == problem


def test_bom_and_crlf_are_ordinary(write):
    path = write("bird.toml", "\ufeff" + BIRD.read_text().replace("\n", "\r\n"))
    assert contrastive.load(path) == contrastive.load(BIRD)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GLOBAL + 'fiol = "b"', "p.toml:3: unknown key 'fiol'; did you mean 'foil'?"),
        ('kind = "globl"\nfact = "a"', "p.toml:1: unknown kind 'globl'; did you mean 'global'?"),
        (GLOBAL + 'instance = "a"', "p.toml:3: the kind 'global' does not use the key 'instance'"),
        ('kind = "difference"\nfact = "a"', "needs the key 'instance'"),
        ('kind = "global"', "'fact' is missing"),
        (GLOBAL + 'background = ["a", "b &"]', "p.toml:3: background: item 2: expected a formula"),
        (GLOBAL + 'background = [["a", "b"]]', "holds no lists"),
        (GLOBAL + 'background = "a & ~a"', "background is contradictory"),
        (GLOBAL + "max_width = 0", "from 1 up"),
        (GLOBAL + 'vocabulary = ["a | b"]', "is not a literal"),
        (GLOBAL + '[labels]\nfoil = "b"', "move that key above"),
        (GLOBAL + 'foil = { file = "absent.cnf" }', "absent.cnf: No such file"),
        (GLOBAL + "foil = b", "broken TOML"),
        (GLOBAL + "foil = " + "[" * 5000, "nested too deeply"),
        (GLOBAL.encode("utf-16"), "save it as UTF-8"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_bad_files_exit_2_with_the_cause(cli, write, content, message):
    outcome = cli("solve", write("p.toml", content))
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_dimacs_as_it_is_found(write):
    write(
        "r.cnf",
        "\ufeffc 2 rain\r\nc 3 of them\r\np cnf 3 3\r\n1 -2\r\n3 0 2 0\r\n-1 0\r\n%\r\n0\r\n",
    )
    problem = contrastive.load(write("p.toml", 'kind = "global"\nfact = { file = "r.cnf" }'))
    assert problem.fact == parse("(x1 | ~rain | x3) & rain & ~x1")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0", "r.cnf:1: expected 'p cnf"),
        ("p cnf 1 1\n1 x 0", "r.cnf:2: expected a whole number"),
        ("p cnf 1 1\n2 0", "r.cnf:2: variable 2"),
        ("p cnf 2 2\n1 0\n2", "cut short"),
        ("p cnf 2 2\n1 0", "declares 2 clauses, not 1"),
        ("c 1 x2\np cnf 2 1\n1 2 0", "both named"),
    ],
)
def test_broken_dimacs(write, content, message):
    with pytest.raises(InputError, match=message):
        read_dimacs(write("r.cnf", content))


@needs_shared
def test_satlib_files():
    rules = read_dimacs(SHARED / "data/dimacs/uuf50-01.cnf")
    assert (len(rules.operands), len(rules.atoms())) == (218, 50)
    assert "contradictory" in contrastive.solve(contrastive.Problem("separator", rules)).degenerate


def test_a_failed_write_keeps_the_old_file(write, monkeypatch):
    path = write("old.txt", "old")
    monkeypatch.setattr("pathlib.Path.replace", lambda *_: open("/no/such/folder"))  # noqa: SIM115
    with pytest.raises(InputError, match="cannot write"):
        write_file(path, "new")
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
