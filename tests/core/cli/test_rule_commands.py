"""What `check` and `why` print, and how they take a case."""

import json

import pytest

from contrastive import InputError, Reader, installed, load, parse, read_rules, solve
from contrastive.rules import Rulebook
from support import CONFIGS, command

LOAN = CONFIGS / "examples/loan.rules"
PLAYER = CONFIGS / "examples/player.uvl"
TEEN = ("--set", "age=15", "--set", "income=30000", "--set", "region=EU")


def test_why_answers_in_the_rules_own_words(cli):
    outcome = cli("why", LOAN, *TEEN, "--foil", "Approved")
    assert (outcome.code, outcome.out.splitlines()) == (
        0,
        [
            f'Declined by "minor" ({LOAN}:8): age < 18',
            "Change age from 15 to 18. One change is enough, and none is nearer (proved).",
            "Smallest reason (proved): age ≤ 17",
        ],
    )
    found = cli("why", LOAN, *TEEN, "--json", "--crosscheck").json
    assert found["decided_by"] == {
        "name": "minor",
        "file": str(LOAN),
        "line": 8,
        "text": "age < 18",
    }
    assert (found["reason"], found["changes"]) == ({"age": 15}, {"age": [15, 18]})
    assert (found["outcome"], found["new_outcome"]) == ("Declined", "Approved")


def test_limits_weights_and_alternatives(cli):
    poor = ("why", LOAN, "--set", "age=30", "--set", "income=100", "--set", "region=APAC", "--json")
    assert cli(*poor, "-n", 5, "--categories", "region=US,APAC").json["alternatives"] == [
        {"income": [100, 20000], "region": ["APAC", "US"]},
        {"income": [100, 90001], "card": [False, True]},
    ]
    assert "card" in cli(*poor, "--freeze", "region").json["changes"]
    assert "card" in cli(*poor, "--weight", "region=5").json["changes"]
    outcome = cli(*poor, "--range", "income=:5000")
    assert (outcome.code, outcome.json["status"], outcome.json["changes"]) == (
        1,
        "unsolvable",
        None,
    )


def test_check_names_every_broken_rule(cli, write):
    case = write(
        "my.config", "CONFIG_Player=y\nCONFIG_streaming=m\n# CONFIG_tls is not set\nCONFIG_X=1\n"
    )
    outcome = cli("check", PLAYER, case)
    assert outcome.code == 1
    assert "streaming => network & cache, but network is off and cache is off" in outcome.out
    assert "Player => one of audio, video, but audio is off and video is off" in outcome.out
    assert "Least repair (proved): turn on audio; turn off streaming" in outcome.out
    assert "lacks 1 option" in outcome.out
    valid = cli("check", PLAYER, case, "--set", "streaming=off", "--set", "audio=on", "--json")
    assert (valid.code, valid.json["valid"], valid.json["changes"]) == (0, True, {})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.json", '{"age": 15, "income": 3e4, "region": "EU", "card": true}'),
        ("c.json", '{"only": ["card"], "age": "15", "income": 30000, "region": "EU"}'),
        ("c.toml", 'age = 15.0\nincome = 30000\nregion = "EU"\ncard = "yes"'),
    ],
)
def test_forms_of_a_case(name, text, write):
    assert [rule.name for rule in read_rules(LOAN).check(write(name, text)).broken] == [
        "adult_card"
    ]


def test_some_choices(cli):
    assert "Forced: age ≥ 18" in cli("check", LOAN, "--partial", "--set", "card=true").out
    found = cli("check", PLAYER, "--partial", "--set", "streaming=on", "--json").json
    assert found["forced"] == {
        "Player": True,
        "audio": True,
        "network": True,
        "tls": True,
        "cache": True,
        "tiny": False,
    }
    choices = ("--set", "subtitles=on", "--set", "tiny=on", "--set", "tls=on")
    outcome = cli("check", PLAYER, "--partial", *choices, "--json")
    assert (outcome.code, outcome.json["conflict"]) == (1, {"subtitles": True, "tiny": True})
    assert [rule["text"] for rule in outcome.json["broken"]] == [
        "subtitles => video",
        "video => audio & gui",
        "tiny => !gui & !cache",
    ]
    assert len(outcome.json["changes"]) == 1


def test_rules_that_contradict_each_other(write):
    rules = read_rules(write("r.rules", "a\nb | c\n~a"))
    assert "No change keeps all rules (proved)." in str(rules.check({"a": True, "b": True}))
    answer = rules.check({"b": True}, partial=True)
    assert (answer.conflict, [rule.line for rule in answer.broken]) == ({}, [1, 3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "age=130"], "age = 130 is outside its bounds, 0..120"),
        (["--set", "age=1.5"], "'age' needs a whole number"),
        (["--set", "region=eu"], "did you mean 'EU'"),
        (["--set", "crad=true"], "did you mean 'card'"),
        (["--set", "card=maybe"], "'card' is true or false"),
        (["--set", "loan=Approved"], "decided by the rules"),
        (["--foil", "Aproved"], "did you mean 'Approved'"),
        (["--foil", "Declined"], "has the foil already"),
        (["--freeze", "agee"], "did you mean 'age'"),
        (["--range", "region=1:2"], "has categories"),
        (["--rule", "age > incme"], "only with a number, not 'incme'"),
        (["--rule", "crad"], "did you mean 'card'"),
        (["--decision", "lone"], "did you mean 'loan'"),
        (["-b", "stat"], "did you mean 'sat'"),
    ],
)
def test_a_mistake_is_named(cli, write, arguments, message):
    case = write("c.json", '{"age": 15, "income": 1, "region": "EU"}')
    outcome = cli("why", LOAN, case, *arguments)
    assert outcome.code == 2 and message in outcome.err


def test_a_variable_must_be_given(cli):
    assert "no value for 'income', 'region'" in cli("why", LOAN, "--set", "age=3").err


def test_the_export_has_the_same_answer(cli, tmp_path):
    cli("why", LOAN, *TEEN, "--export", tmp_path / "q.toml")
    assert solve(load(tmp_path / "q.toml")).to_dict()["changed"] == ['~"age <= 17"']
    assert cli("solve", "--kind", "separator", "--fact", f"@{LOAN}:outcome=Approved").code == 0
    assert "name an outcome" in cli("solve", "--kind", "separator", "--fact", f"@{LOAN}").err


def test_text_stays_text(cli, write, tmp_path):
    rules = write("r.rules", '"<b>[red]": "<i>\\u001b" -> b')
    outcome = cli(
        "check",
        rules,
        write("c.json", json.dumps({"<i>\x1b": True})),
        "--report",
        tmp_path / "r.html",
    )
    assert "<b>[red]" in outcome.out and "\x1b" not in outcome.out
    page = (tmp_path / "r.html").read_text()
    assert "&lt;b&gt;[red]" in page and "<i>" not in page


def test_rules_of_other_readers_have_names(write, monkeypatch):
    def with_lines(path):
        (book := Rulebook(path)).add(book.parse(path.read_text()), 1, name="mine")
        return book

    monkeypatch.setitem(installed().readers, ".a", Reader((".a",), lambda x: parse(x.read_text())))
    monkeypatch.setitem(installed().readers, ".b", Reader.of_rules((".b",), with_lines))
    plain, named = (
        read_rules(write(name, "x & (y | z)")).check({"x": True}) for name in ("r.a", "r.b")
    )
    assert [(rule.name, rule.text) for rule in plain.broken] == [("rule 2", "y | z")]
    assert [(rule.name, rule.line) for rule in named.broken] == [("mine", 1)]


def test_a_dimacs_clause_is_named_by_its_line(write):
    rules = read_rules(write("r.cnf", "c 1 gui\nc 2 video\np cnf 3 3\n1 -2 0 2\n3 0\n\n-1 -3 0\n"))
    assert [(x.name, x.text) for x in rules.rules] == [
        ("line 4", "gui | ~video"),
        ("line 4", "video | x3"),
        ("line 7", "~gui | ~x3"),
    ]


def test_helpers_take_any_value_and_are_never_changed(write):
    rules = read_rules(write("r.cnf", "c ind 1 2 0\np cnf 3 2\n-1 3 0\n-3 2 0\n"))
    assert rules.check({"x1": True, "x2": True}).valid
    answer = rules.check({"x1": True})
    assert ([rule.line for rule in answer.broken], len(answer.changes)) == ([3, 4], 1)
    with pytest.raises(InputError, match="unknown variable 'x3'"):
        rules.check({"x3": True})


def test_neither_command_loads_the_libraries_of_models():
    done = command("why", LOAN, *TEEN, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.returncode == 0
    assert not any(name in done.stderr for name in ("sklearn", "numba", "pandas", "numpy"))


@pytest.mark.parametrize(
    ("option", "first", "second", "cause"),
    [
        ("--range", "10:20", "30:40", "is empty"),
        ("--range", "30:", ":20.5", "is empty"),
        ("--move-by", "10%:20%", "30%:", "is empty"),
        # 10% of 15 is less than 5, so taking the 5 for the tighter end would break a limit.
        ("--move-by", "0:10%", "0:5", "mix a percentage and a number"),
    ],
)
def test_ranges_that_cannot_be_joined_are_both_named(cli, option, first, second, cause):
    outcome = cli("why", LOAN, *TEEN, option, f"age={first}", option, f"age={second}")
    assert outcome.code == 2
    assert f"the ranges {first} and {second} of 'age' {cause}" in outcome.err


def test_a_percentage_and_a_number_may_bound_opposite_ends(cli):
    moves = ("--move-by", "age=:50%", "--move-by", "age=1:")
    assert cli("why", LOAN, *TEEN, *moves, "--json").json["changes"] == {"age": [15, 18]}
