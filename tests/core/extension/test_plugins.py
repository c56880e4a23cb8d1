"""Plugins as their authors ship them, and the options of ours."""

import json
import os
import re
import subprocess
import sys

import pytest

from contrastive import InputError, load, solve
from contrastive_sat import SOLVERS
from support import BIRD, ROOT, command


def on_path(folder):
    return {"env": {**os.environ, "PYTHONPATH": str(folder)}, "cwd": folder}


def test_the_example_installs_as_its_own_distribution(tmp_path):
    example = ROOT / "plugins/example"
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", tmp_path, example], check=True, capture_output=True)

    def output(*arguments):
        done = command(*arguments, "--json", **on_path(tmp_path))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    terms = BIRD, "--max-width", 1
    assert output("backends")["backends"][-1]["name"] == "example"
    assert output("solve", *terms)["backend"] == "sat"
    assert output("solve", *terms, "--backend", "example")["size"] == 7
    assert output("race", *terms, "--wait")["runs"][-1]["status"] == "optimal"
    checked = output("crosscheck", "--random", 30)["problems"]
    assert any(run["backend"] == "example" for each in checked for run in each["runs"])
    suite = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", example / "test_example.py"]
    assert subprocess.run(suite, capture_output=True, **on_path(tmp_path)).returncode == 0


@pytest.mark.parametrize(
    ("source", "report"),
    [
        ("import absent_solver", "'aaa' failed to load: ModuleNotFoundError"),
        ("raise SystemExit(1)", "'aaa' failed to load: SystemExit"),
        ("print('hello')", "'aaa' printed to standard output: hello"),
        ("import os; os.write(1, b'hello')", "'aaa' printed to standard output: hello"),
        (
            "import contrastive\n@contrastive.hookimpl\ndef contrastive_backend(): ...",
            "unknown hook",
        ),
        (
            "from contrastive_sat import contrastive_backends",
            "'aaa': the backend name 'sat' is taken",
        ),
    ],
)
def test_a_broken_plugin_is_reported_and_the_rest_work(tmp_path, source, report):
    (tmp_path / "aaa.py").write_text(source)
    (info := tmp_path / "aaa-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: aaa\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[contrastive]\naaa = aaa\n")
    done = command("solve", BIRD, "--json", **on_path(tmp_path))
    assert (done.returncode, json.loads(done.stdout)["size"]) == (0, 7)
    assert report in done.stderr


def test_solving_and_help_import_no_data_libraries():
    for arguments in (["solve", BIRD], ["--help"], ["explain", "--help"]):
        done = command(*arguments, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
        assert done.returncode == 0
        assert not re.search(r"\| +(sklearn|pandas|numpy)$", done.stderr, re.MULTILINE)


def test_without_pyeda_the_rest_works(tmp_path):
    (tmp_path / "pyeda.py").write_text("raise ImportError('no pyeda')")
    assert 'pip install ".[bdd]"' in command("backends", **on_path(tmp_path)).stdout
    assert command("crosscheck", BIRD, **on_path(tmp_path)).returncode == 0
    assert command("solve", BIRD, "--backend", "bdd", **on_path(tmp_path)).returncode == 2


def test_the_written_program_runs_under_plain_clingo(tmp_path):
    solve(load(BIRD), "asp", options={"program": tmp_path / "bird.lp"})
    done = subprocess.run(
        [sys.executable, "-m", "clingo", tmp_path / "bird.lp"], capture_output=True
    )
    assert b"OPTIMUM FOUND" in done.stdout
    assert b"Optimization : 7 2" in done.stdout
    assert b'"beak_pouch"' in done.stdout


@pytest.mark.parametrize(
    ("backend", "options"),
    [
        *(("sat", {"solver": solver}) for solver in SOLVERS),
        ("asp", {"threads": 2}),
        ("asp", {"asp.args": "--opt-strategy=bb --models=1 --opt-mode=ignore"}),
    ],
)
def test_options_change_no_answer(backend, options):
    result = solve(load(BIRD), backend, options=options)
    assert (result.status, result.size, result.shared_size) == ("optimal", 7, 5)


def test_a_search_that_clingo_cuts_short_proves_nothing():
    assert not solve(load(BIRD), "asp", options={"args": "--solve-limit=0"}).proved


@pytest.mark.parametrize(
    "options", [{"args": "--no-such"}, {"threads": 0}, {"sat.solver": "kissat"}]
)
def test_bad_options_are_refused_by_their_owner(options):
    with pytest.raises(InputError, match="option"):
        solve(load(BIRD), "asp", options=options)
