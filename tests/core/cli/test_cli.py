import json
import os
import subprocess
import time
from types import SimpleNamespace

import pysat
import pytest

import contrastive
from contrastive.runtime import runs as running
from contrastive.runtime import worker
from support import BIRD, COMMAND, CONFIGS, PATIENCE, command, hard_problem

TWO_OPTIMA = ["solve", "--kind", "separator", "--fact", "a & b", "--foil", "~a & ~b"]


@pytest.fixture
def time_runs_out(monkeypatch):
    """Moves the listener's clock past the limit once a result meets a condition."""

    def when(condition):
        apply = running._apply
        late = SimpleNamespace(monotonic=lambda: time.monotonic() + PATIENCE)

        def watched(*arguments):
            run = apply(*arguments)
            is_late = run.state is running.State.RUNNING and condition(run.result)
            monkeypatch.setattr(worker, "time", late if is_late else time)
            return run

        monkeypatch.setattr(running, "_apply", watched)
        return "--time-limit", PATIENCE

    return when


def test_json_has_the_documented_shape(cli):
    outcome = cli("solve", CONFIGS / "paper/example-3.10-counterfactual.toml", "--json")
    assert outcome.code == 0
    assert {**outcome.json, "seconds": 0} == {
        "problem_hash": "d85a9a84a06e3128f1331516e8637b59c1edbcedd377664db9a5792a1dd86979",
        "solver_version": f"PySAT {pysat.__version__}",
        "objective": "size",
        "cost": None,
        "format": 1,
        "kind": "counterfactual",
        "status": "optimal",
        "backend": "sat",
        "seconds": 0,
        "theta": [["beak_pouch"]],
        "theta_prime": [["~beak_pouch"], ["grey_wing"], ["small"]],
        "chi": [],
        "size": 4,
        "shared_size": 0,
        "lower_bound": 4,
        "changed": ["~beak_pouch", "grey_wing", "small"],
        "roles": {"theta": ["strong contrast"], "theta_prime": ["strong contrast"] * 3, "chi": []},
        "notes": [],
        "assumptions": [],
        "checked_by": ["sat", "verifier"],
        "changes": {
            "beak_pouch": [True, False],
            "grey_wing": [False, True],
            "small": [False, True],
        },
    }


def test_text_uses_labels_and_marks_roles(cli):
    out = cli("solve", CONFIGS / "paper/example-3.2.toml").out
    assert "True of this case (θ)\n  q is on  [strong contrast]\n" in out
    assert "  r is off  [likeness]\n" in out
    assert "Size 4, of which 2 shared: proved optimal" in out
    assert "\x1b" not in out


def test_an_option_replaces_the_files_key(cli):
    found = cli("solve", BIRD, "--max-width", 1, "--json").json
    assert (found["size"], found["shared_size"]) == (7, 3)
    assert cli(*TWO_OPTIMA, "--vocabulary", "b, ~a", "--json").json["theta"] == [["b"]]


def test_listing_optima(cli):
    every = cli(*TWO_OPTIMA, "--all", "--json")
    assert (every.code, sorted(line["theta"] for line in every.lines)) == (0, [[["a"]], [["b"]]])
    assert len(cli(*TWO_OPTIMA, "-n", 1, "--json").lines) == 1


def test_a_list_cut_short_exits_3(cli, time_runs_out):
    pairs = [(f"a{number}", f"b{number}") for number in range(25)]
    fact = " & ".join(f"({a} | {b})" for a, b in pairs)
    instance = " & ".join(f"{a} & {b}" for a, b in pairs)
    keys = ["--kind", "counterfactual", "--fact", fact, "--instance", instance, "--max-width", 1]
    outcome = cli("solve", *keys, "--all", "--json", *time_runs_out(lambda result: result.proved))
    assert outcome.code == 3
    assert {line["status"] for line in outcome.lines} == {"optimal"}


def test_an_instance_that_does_not_entail_the_fact(cli):
    outcome = cli("solve", "--kind", "difference", "--fact", "a & b", "--instance", "a", "--json")
    assert (outcome.code, outcome.json["size"], outcome.json["theta"]) == (1, None, None)
    assert outcome.json["assignment"] == {"a": True, "b": False}


def test_remark_3_9_is_named(cli):
    assert "Remark 3.9" in cli("solve", CONFIGS / "paper/remark-3.9.toml").out


def test_a_contradictory_instance_leads_the_result(cli):
    outcome = cli("solve", "--kind", "counterfactual", "--fact", "a", "--instance", "b & ~b")
    assert outcome.code == 0
    assert outcome.out.startswith("Check the question: the instance is contradictory")


def test_time_running_out_exits_3_with_a_verified_answer(cli, tmp_path, time_runs_out):
    contrastive.save(hard_problem(), tmp_path / "hard.toml")
    limit = time_runs_out(lambda result: result.explanation and result.lower_bound)
    outcome = cli("solve", tmp_path / "hard.toml", *limit, "--json")
    assert (outcome.code, outcome.json["status"]) == (3, "feasible")
    assert 0 < outcome.json["lower_bound"] < outcome.json["size"]
    (tmp_path / "answer.json").write_text(outcome.out)
    assert cli("verify", tmp_path / "hard.toml", tmp_path / "answer.json").code == 0


def test_verify_shows_where_a_triple_fails(cli, write):
    answer = write("a.json", json.dumps({"theta": [["beak_pouch"]], "theta_prime": [], "chi": []}))
    outcome = cli("verify", BIRD, answer)
    assert outcome.code == 4
    assert "θ ∧ χ does not entail the instance" in outcome.out
    assert "This assignment shows it: beak_pouch & " in outcome.out
    assert cli("verify", BIRD, write("b.json", '{"theta": ["a"]}')).code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([BIRD, "--backend", "sta"], "did you mean 'sat'"),
        ([BIRD, "-O", "sat.solver=glucos4"], "did you mean 'glucose4'"),
        ([BIRD, "-O", "sat.slver=x"], "did you mean 'solver'"),
        ([BIRD, "--time-limit", "nan"], "time limit"),
        (["absent.toml"], "cannot read absent.toml"),
        ([], "give a problem file"),
    ],
)
def test_bad_usage(cli, arguments, message):
    outcome = cli("solve", *arguments)
    assert outcome.code == 2
    assert message in outcome.err


def test_names_stay_text(cli):
    out = cli("solve", "--kind", "global", "--fact", "a", "--label", "a=[red]x :smile: \x1b[2J").out
    assert "[red]x :smile: \\x1b[2J" in out


def test_an_ascii_stream():
    done = command("solve", BIRD, env={**os.environ, "PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert "(theta')" in done.stdout


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_a_closed_pipe(form):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "solve", BIRD, *form], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_dimacs_on_the_command_line(cli, write):
    rules = write("r.cnf", "c 2 variables\np cnf 2 1\n1 -2 0\n")
    found = cli("solve", "--kind", "separator", "--fact", f"@{rules}", "--json").json
    assert found["theta"] == [["x1", "~x2"]]
    assert "--fact @" in cli("solve", rules).err


def test_the_problem_file_is_never_overwritten(cli, write):
    path = write("p.toml", BIRD.read_text())
    assert cli("solve", path, "--report", path).code == 2
    assert path.read_text() == BIRD.read_text()
