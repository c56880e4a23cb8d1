"""No option is dropped, no input is overwritten, and no failure passes for "unsolvable"."""

import errno
import faulthandler
import os
import resource
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import psutil
import pytest

import contrastive
import faulty
from contrastive import InputError
from contrastive.extension.registry import installed
from support import BIRD

ASP = "--backend", "asp", "-O"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    Path("set").mkdir()
    write("set/r.cnf", "p cnf 2 1\n1 2 0\n")
    write("set/p.toml", 'kind = "global"\nfact = { file = "r.cnf" }\n')
    write("all.suite.toml", 'problems = ["set"]\nrepeats = 1')
    write("t.csv", "x,y\n" + "1,a\n2,b\n" * 10)
    write("m.skops", "a model")
    Path("soft").symlink_to("set/r.cnf")
    Path("soft.svg").symlink_to("set/r.cnf")
    os.link("set/r.cnf", "hard")


@pytest.fixture
def plug(monkeypatch):
    """Adds a command, as a plugin would."""

    def add(command):
        monkeypatch.setattr(installed(), "add_commands", lambda known: known.update(mine=command))

    return add


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        ("solve", "set/p.toml", "--report", "set/r.cnf"),
        ("solve", "set/p.toml", "--report", "set/../set/p.toml"),
        ("solve", "set/p.toml", "--report", "soft"),
        ("solve", "set/p.toml", "--report", "hard"),
        ("solve", "--kind", "global", "--fact", "@set/r.cnf", "--report", "hard"),
        ("solve", "set/p.toml", *ASP, "asp.program=set/p.toml"),
        ("solve", "set/p.toml", "-O", "program=soft", "-b", "asp"),
        ("solve", "set/p.toml", *ASP, "asp.program=new", "--report", "./new"),
        ("race", "set/p.toml", "-O", "asp.program=hard"),
        ("crosscheck", "set", "--junit", "set/p.toml"),
        ("crosscheck", "set", "--junit", "set/r.cnf"),
        ("bench", "all.suite.toml", "--plot", "soft.svg"),
        ("bench", "all.suite.toml", "-O", "asp.program=all.suite.toml"),
        ("explain", "t.csv", "--rows", "all", "--jobs", 2, *ASP, "program=t.csv"),
        ("explain", "t.csv", "--model", "m.skops", "--row", 0, "--export", "m.skops"),
        ("explain", "t.csv", "--rows", "all", "-o", "new", "--report", "new"),
    ],
    ids=lambda line: " ".join(map(str, line)),
)
def test_no_output_replaces_an_input_or_another_output(cli, line):
    before, outcome = contents(), cli(*line)
    assert (outcome.code, outcome.out, contents()) == (2, "", before)
    assert "cannot write" in outcome.err


@pytest.mark.parametrize("name", ["set/p.toml", "set/r.cnf", "soft", "hard"])
def test_nor_does_it_from_python(name):
    before, problem = contents(), contrastive.load("set/p.toml")
    with pytest.raises(InputError, match="one of the inputs"):
        contrastive.solve(problem, "asp", options={"program": name})
    assert contents() == before


def test_earlier_outputs_and_devices_may_be_written(cli):
    for _ in range(2):
        assert cli("solve", BIRD, *ASP, "asp.program=a.lp", "--report", "a.html").code == 0
        assert contrastive.solve(contrastive.load(BIRD), "asp", options={"program": "a.lp"}).proved
    assert cli("solve", BIRD, *ASP, f"asp.program={os.devnull}", "--report", os.devnull).code == 0


@pytest.mark.parametrize(
    "line",
    [
        ("solve", BIRD, "--max-width", 1, "--max-width=2"),
        ("solve", BIRD, "-b", "sat", "--backend", "asp"),
        ("solve", BIRD, "--label", "small=tiny", "--labels", "small=wee"),
        ("solve", BIRD, *ASP, "asp.threads=1", "-O", "asp.threads=2"),
        ("solve", BIRD, *ASP, "asp.threads=1", "-O", "threads=2"),
        ("crosscheck", "--random", 1, "--random", 2),
        ("explain", "iris", "--row", 0, "--row", 1),
    ],
)
def test_no_repeated_option_drops_an_earlier_one(cli, line):
    outcome = cli(*line)
    assert (outcome.code, outcome.out) == (2, "")
    assert "is given both" in outcome.err


def test_saying_the_same_twice_is_harmless(cli):
    twice = ["--json", "-b", "sat", "--label", "small=tiny"] * 2
    assert cli("solve", BIRD, *twice).json["size"] == 7


def test_repeats_are_refused_in_a_plugins_subcommand(cli, plug):
    inner = click.Command("inner", params=[click.Option(["--on/--off"])], callback=lambda on: 0)
    plug(click.Group("mine", [inner]))
    assert cli("mine", "inner", "--on", "--on").code == 0
    assert cli("mine", "inner", "--on", "--off").code == 2


def test_suites_that_differ_need_a_setting(cli, write):
    suites = "all.suite.toml", write("other.suite.toml", "repeats = 2")
    assert "the suites differ in repeats" in cli("bench", *suites).err
    assert cli("bench", *suites, "--repeats", 1, "-b", "sat").code == 0


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "ran out of memory"),
        (OSError(errno.ENOMEM, "no"), "ran out of memory"),
        (ImportError("x.so: failed to map segment from shared object"), "ran out of memory"),
        (KeyError("oops"), "KeyError: 'oops'"),
    ],
)
def test_failures_exit_4_wherever_they_happen(cli, plug, monkeypatch, write, error, message):
    def fail(*_):
        raise error

    plug(click.Command("mine", callback=fail))
    monkeypatch.setitem(installed().backends, "fail", faulty.backend(fail))
    monkeypatch.setattr(import_module("contrastive.cli.verify"), "review", fail)
    answer = write("a.json", '{"theta": [], "theta_prime": [], "chi": []}')
    for line in (["mine"], ["solve", BIRD, "-b", "fail"], ["verify", BIRD, answer]):
        outcome = cli(*line)
        assert (outcome.code, outcome.err.count("\n")) == (4, 1)
        assert message in outcome.err


def in_python():
    hoard = []
    while True:
        hoard.append([0] * 1000)


def in_pysat():
    from pysat.solvers import Glucose4

    Glucose4().add_clause([10**8])


def in_clingo():
    import clingo

    control = clingo.Control()
    control.add("p(1..1000000000).")
    control.ground()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
@pytest.mark.parametrize("exhaust", [in_python, in_pysat, in_clingo])
def test_a_worker_that_really_runs_out_of_memory(cli, monkeypatch, exhaust):
    def greedy(task):
        faulthandler.disable()
        limit = psutil.Process().memory_info().vms + 50 * 2**20
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        exhaust()

    monkeypatch.setitem(installed().backends, "greedy", faulty.backend(greedy))
    outcome = cli("solve", BIRD, "-b", "greedy", "--time-limit", "inf")
    assert outcome.code == 4
    assert "out of memory" in outcome.err


def run_main(body):
    script = f"""
import ctypes, resource, psutil
from contrastive import cli
def load(*_):
    {body}
cli.common.load = load
cli.main()
"""
    line = [sys.executable, "-c", script, "solve", BIRD]
    return subprocess.run(line, capture_output=True, text=True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_a_command_that_really_runs_out_of_memory():
    done = run_main(
        "limit = psutil.Process().memory_info().vms + 2**25; "
        "resource.setrlimit(resource.RLIMIT_AS, (limit, limit)); [[n] for n in range(10**9)]"
    )
    assert (done.returncode, done.stderr) == (4, "error: ran out of memory\n")


@pytest.mark.skipif(sys.platform != "linux", reason="only there is it caught")
def test_a_c_library_that_exits_with_1():
    done = run_main("ctypes.PyDLL(None).exit(1)")
    assert done.returncode == 4
    assert "a library ended the program" in done.stderr
