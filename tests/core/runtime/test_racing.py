"""Races and cross-checks, with honest backends and with faulty ones."""

import faulthandler
from pathlib import Path
from xml.etree import ElementTree

import psutil
import pytest

import contrastive
import faulty
from contrastive.extension.registry import installed
from support import BIRD, CONFIGS, SEEDS, eventually, is_gone


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    faulthandler.disable()


@pytest.fixture
def install(monkeypatch):
    def add(*names):
        for name in names:
            monkeypatch.setitem(installed().backends, name, getattr(faulty, name))
        return [word for name in names for word in ("--backend", name)]

    return add


def test_waiting_compares_all(cli):
    outcome = cli("race", BIRD, "--wait", "--json")
    assert (outcome.code, outcome.json["disagreements"]) == (0, [])
    assert {run["backend"]: run["size"] for run in outcome.json["runs"]} == {
        "sat": 7,
        "asp": 7,
        "bdd": 7,
    }


def test_the_first_proof_stops_the_rest():
    race = contrastive.race(contrastive.load(BIRD), [faulty.hangs, "sat"], time_limit=None)
    assert (race.result.backend, race.result.status) == ("sat", "optimal")
    assert [run.state for run in race.runs] == ["stopped", "finished"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("raises", "raised RuntimeError: out of cheese"),
        ("crashes", "crashed (Segmentation fault"),
        ("exits", "crashed (exit code 0)"),
        ("invalid", "gave an invalid answer"),
        ("gibberish", "yielded 'done'"),
    ],
)
def test_a_fault_is_reported_by_name_and_the_others_go_on(cli, install, name, cause):
    alone = cli("solve", BIRD, *install(name))
    assert alone.code == 4
    assert f"backend {name!r} {cause}" in alone.err
    raced = cli("race", BIRD, "--wait", "--json")
    assert (raced.code, raced.json["status"], raced.json["size"]) == (4, "optimal", 7)
    assert cause in raced.json["runs"][-1]["fault"]
    assert cli("crosscheck", BIRD, "--json").json["failed"] == 1


def test_a_race_in_which_all_fail_ends_at_once(cli, install):
    outcome = cli("race", BIRD, *install("raises", "crashes"), "--time-limit", "inf", "--json")
    assert (outcome.code, outcome.json["status"]) == (4, "unknown")


def test_printing_leaves_json_valid(cli, install):
    outcome = cli("race", BIRD, *install("prints"), "--json")
    assert (outcome.code, outcome.json["size"]) == (0, 7)
    assert "backend 'prints' printed to standard output: hello" in outcome.err


def test_what_a_backend_starts_dies_with_it():
    (run,) = contrastive.race(contrastive.load(BIRD), [faulty.spawns]).runs
    pid = int(run.printed)
    assert eventually(lambda: not psutil.pid_exists(pid) or is_gone(psutil.Process(pid)))


def test_a_time_out_is_neither_a_pass_nor_a_disagreement(cli, install):
    outcome = cli("crosscheck", BIRD, *install("hangs"), "--time-limit", 0.2, "--junit", "j.xml")
    assert outcome.code == 3
    assert "backend 'hangs' timed out" in outcome.out
    assert ElementTree.parse("j.xml").find(".//testcase/skipped") is not None


def test_a_run_that_compared_nothing_fails(cli):
    assert cli("crosscheck", "--random", 2, "--backend", "sat").code == 2
    assert cli("crosscheck", ".").code == 2


def test_a_winner_that_another_has_beaten_is_a_disagreement(cli, monkeypatch):
    def unproved(task):
        for event in faulty.unproved.solve(task):
            yield event
            Path("sent").touch()

    def defeatist(task):
        eventually(Path("sent").exists)
        yield from faulty.defeatist.solve(task)

    for search in (unproved, defeatist):
        monkeypatch.setitem(installed().backends, search.__name__, faulty.backend(search))
    outcome = cli("race", BIRD, "-b", "unproved", "-b", "defeatist", "--json")
    assert (outcome.code, outcome.json["status"], outcome.json["size"]) == (4, "feasible", 7)
    assert "defeatist calls the problem unsolvable" in outcome.err


def test_a_lower_bound_above_a_valid_answer_is_a_disagreement():
    race = contrastive.race(contrastive.load(BIRD), [faulty.overbounds, "sat"], wait=True)
    assert "overbounds claims a lower bound of 99" in race.disagreements[0]


@pytest.mark.parametrize("name", ["wasteful", "unsharing"])
def test_crosscheck_catches_and_shrinks(cli, install, name):
    backends = [*install(name), "--backend", "sat"]
    outcome = cli("crosscheck", BIRD, *backends, "--json", "--junit", "j.xml")
    assert outcome.code == 4
    reproducer = outcome.json["problems"][0]["reproducer"]
    assert len(contrastive.load(reproducer).atoms) <= 2
    assert cli("race", reproducer, *backends, "--wait").code == 4
    assert name in ElementTree.parse("j.xml").find(".//failure").get("message")


def test_a_wrong_expectation_is_a_disagreement(cli, write):
    path = write('<a "b">.toml', BIRD.read_text().replace("size = 7", "size = 6"))
    outcome = cli("crosscheck", path, "--junit", "j.xml")
    assert outcome.code == 4
    assert "sat gives size 7, but [expect] says 6" in outcome.out
    assert ElementTree.parse("j.xml").find(".//testcase").get("name") == str(path)


def test_crosscheck_passes_on_honest_backends(cli):
    count = 30 if SEEDS else 5
    outcome = cli("crosscheck", CONFIGS / "paper", "--random", count, "--seed", 3, "--json")
    assert (outcome.code, outcome.json["agreed"]) == (0, 24 + count)
