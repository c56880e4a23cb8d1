import pytest

import contrastive
from contrastive import InputError, parse
from contrastive.textfiles import write_file
from support import BIRD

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
        (b"\x89PNG\0\0\x81\x8d", "save it as UTF-8"),
        (GLOBAL + 'background = "b -> c"', "p.toml:3: background: it shares no atom"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_bad_files_exit_2_with_the_cause(cli, write, content, message):
    outcome = cli("solve", write("p.toml", content))
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_files_as_windows_saves_them(write, encoding):
    write("r.cnf", "c 1 Größe\r\nc 2 Café\r\np cnf 2 1\r\n-1 2 0\r\n".encode(encoding))
    text = 'kind = "global"\r\nfact = "Größe"\r\nfoil = { file = "r.cnf" }\r\n'
    problem = contrastive.load(write("p.toml", text.encode(encoding)))
    assert (problem.fact, problem.foil) == (parse("Größe"), parse("~Größe | Café"))


def test_a_key_given_twice_in_json_lines_is_refused(cli, write):
    outcome = cli("crosscheck", write("p.jsonl", '{"kind": "global", "fact": "a", "fact": "b"}'))
    assert outcome.code == 2
    assert "p.jsonl:1: broken JSON: the key 'fact' is given twice" in outcome.err


def test_a_failed_write_keeps_the_old_file(write, monkeypatch):
    path = write("old.txt", "old")
    monkeypatch.setattr("pathlib.Path.replace", lambda *_: open("/no/such/folder"))  # noqa: SIM115
    with pytest.raises(InputError, match="cannot write"):
        write_file(path, "new")
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def test_nan_in_an_answer_is_not_taken_for_a_repeated_key(cli, write):
    answer = write("a.json", '{"theta": [["a"]], "theta_prime": [["~a"]], "seconds": NaN}')
    assert cli("verify", write("p.toml", GLOBAL), answer, "--json").json["valid"]


def test_another_code_page_is_read_when_it_is_named(cli, write, caplog):
    rules = write("r.rules", "дождь -> мокро\n".encode("cp1251"))
    text = 'kind = "global"\nfact = "дождь"\nfoil = { file = "r.rules", encoding = "cp1251" }\n'
    expected = parse("дождь -> мокро")
    assert contrastive.load(write("p.toml", text)).foil == expected
    assert contrastive.read_formula(rules, encoding="cp1251") == expected
    path = write("q.toml", text.replace(', encoding = "cp1251"', "").encode("cp1251"))
    assert contrastive.load(path, encoding="cp1251").foil == expected
    assert cli("solve", path, "--encoding", "cp1251", "--json").json["status"] == "optimal"
    assert cli("crosscheck", path, "--encoding", "cp1251").code == 0
    assert "unknown encoding 'cp9'" in cli("solve", path, "--encoding", "cp9").err
    assert "not text in utf-8" in cli("solve", path, "--encoding", "utf-8").err
    assert not caplog.text
    contrastive.read_formula(rules)
    assert "read as Windows-1252; --encoding" in caplog.text


@pytest.mark.parametrize("name", [".rules", "my.RULES", ".hidden.rules"])
def test_a_suffix_may_be_the_whole_name(write, name):
    assert contrastive.read_formula(write(name, "a -> b")) == parse("a -> b")
