"""Workers are kept between calls, and are safe in any host."""

import ctypes
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

import contrastive
import faulty
from contrastive import BackendError, Problem, Unsolvable, atom
from contrastive.runtime import wire
from contrastive.runtime.runs import call_within
from contrastive.runtime.serving import Work
from contrastive.runtime.worker import Worker, listen
from support import BIRD, PATIENCE, eventually, hard_problem, is_gone, pigeonhole

SMALL = Problem("separator", "a")


def said(function):
    """What `function` returns in a worker, as text."""

    def says(task):
        yield Unsolvable(str(function()))

    return contrastive.solve(SMALL, faulty.backend(says)).cause


def script(code, **options):
    start = f"import contrastive as c; bird = c.load({str(BIRD)!r})\n"
    line = [sys.executable, "-c", start + code]
    return subprocess.check_output(line, text=True, timeout=PATIENCE, **options).split()


def test_beside_a_thread_that_is_busy_in_blas():
    code = """
import threading, numpy
def multiply(matrix=numpy.ones((300, 300))):
    while not done.is_set():
        matrix @ matrix
done = threading.Event()
threading.Thread(target=multiply).start()
print(*[c.solve(bird).status for _ in range(30)])
done.set()
"""
    threads = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert script(code, env=os.environ | threads) == ["optimal"] * 30


def test_a_worker_is_kept_and_replaced_when_it_dies():
    first = said(os.getpid)
    assert said(os.getpid) == first
    psutil.Process(int(first)).kill()
    assert said(os.getpid) != first


def test_a_worker_follows_its_caller_and_not_its_last_job(tmp_path, monkeypatch):
    said(lambda: os.environ.update(LEFT="over"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEW", "value")
    assert said(lambda: (os.getcwd(), os.getenv("NEW"), os.getenv("LEFT"))) == str(
        (str(tmp_path), "value", None)
    )


def test_a_class_from_a_script_may_be_redefined():
    code = """
for word in ("old", "new"):
    class Mine(c.Backend):
        name, calls = "mine", []
        def solve(self, task):
            self.calls.append(1)
            yield c.Unsolvable(word + str(len(self.calls)))
    print(c.solve(bird, Mine()).cause, c.solve(bird, Mine()).cause)
"""
    assert script(code) == ["old1", "old1", "new1", "new1"]


def test_an_opaque_formula_from_a_function():
    class Mine(contrastive.Opaque):
        def atoms(self):
            return ("a",)

        def value(self, assignment):
            return "a" in assignment

        def witness(self, term, value):
            return {"a"} if value and term.get("a", True) else None

    problem = Problem("separator", Mine("mine"))
    assert call_within(None, lambda: problem.fact.value({"a"}) and problem.fact.name) == "mine"


def test_what_c_prints_is_laid_to_its_own_job(caplog):
    said(lambda: ctypes.CDLL(None).printf(b"buffered"))
    assert "'says' printed to standard output: buffered" in caplog.text


def test_a_slow_start_is_not_counted():
    class Slow(type(faulty.hangs)):
        def version(self):
            if os.getpid() != caller:
                time.sleep(3)

        def solve(self, task):
            yield Unsolvable(str(task.deadline - asked))

    caller, asked = os.getpid(), time.monotonic()
    assert float(contrastive.solve(SMALL, Slow(), PATIENCE).cause) > PATIENCE + 3


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()
    with pytest.raises(BackendError, match=r"'says' cannot be sent to a worker .*_thread\.lock"):
        said(lambda: lock)


def test_a_big_jobs_memory_is_let_go():
    pid = said(lambda: len(b"x" * 2**29) and os.getpid())
    assert not psutil.pid_exists(int(pid))


def test_even_an_orphan_dies_with_its_job():
    line = "sleep 3600 >/dev/null & echo $!"
    pid = int(said(lambda: int(subprocess.check_output(line, shell=True))))
    assert eventually(lambda: not psutil.pid_exists(pid) or is_gone(psutil.Process(pid)))


def test_a_fork_of_the_host_has_its_own_workers():
    own = said(os.getpid)
    with multiprocessing.get_context("fork").Pool(1) as daemons:
        assert daemons.apply(said, [os.getpid]) != own
    assert said(os.getpid) == own


def test_ctrl_c_gives_the_best_so_far_and_the_next_call_works():
    def interrupt(result):
        if result.explanation:
            raise KeyboardInterrupt

    with pytest.raises(contrastive.Interrupted) as stop:
        contrastive.solve(hard_problem(), time_limit=None, on_progress=interrupt)
    assert stop.value.result.status == "feasible"
    assert contrastive.solve(SMALL).proved


@pytest.mark.parametrize("system", ["linux", "freebsd"])
def test_no_worker_outlives_a_killed_script(tmp_path, write, system):
    contrastive.save(pigeonhole(), tmp_path / "p.toml")
    write("sitecustomize.py", f"import sys, contrastive; sys.platform = {system!r}")
    code = "import contrastive as c; c.solve(c.load('p.toml'), time_limit=None)"
    parent = psutil.Popen([sys.executable, "-c", code], cwd=tmp_path, env=customized(tmp_path))
    (worker,) = eventually(parent.children)
    eventually(lambda: worker.cpu_times().user > 1)
    parent.kill()
    parent.wait()
    assert eventually(lambda: is_gone(worker))


def test_a_problem_survives_the_trip(write):
    write("r.cnf", "c 1 a\nc 2 b\np cnf 3 2\n1 3 0\n-3 2 0\n")
    text = 'kind = "separator"\nfact = "a & typo"\nbackground = { file = "r.cnf" }'
    problem = contrastive.load(write("p.toml", text))
    copy = pickle.loads(wire.dumps(problem))
    assert problem.notes
    assert vars(copy) == vars(problem)
    assert copy.background.source == problem.background.source
    assert copy.foil.operands[0] is copy.fact
    deep = atom("a")
    for _ in range(20_000):
        deep = ~deep | deep
    assert pickle.loads(wire.dumps(Problem("separator", deep))).fact == deep


def customized(folder):
    path = os.pathsep.join([str(folder), *filter(None, [os.getenv("PYTHONPATH")])])
    return os.environ | {"PYTHONPATH": path}


def test_without_what_windows_lacks(tmp_path, write):
    write("sitecustomize.py", Path(__file__).with_name("like_windows.py").read_text())
    contrastive.save(pigeonhole(), tmp_path / "p.toml")
    code = """
import ctypes, sys
from contrastive import cli
print(c.solve(bird).status, c.solve(bird).status, len(ctypes.WinDLL.jobs))
print(c.solve(c.load("p.toml"), time_limit=0.2).status, c.race(bird).result.status)
sys.argv[1:] = ["solve", "--kind", "separator", "--fact", "a", "--json"]
cli.main()
"""
    words = script(code, cwd=tmp_path, env=customized(tmp_path))
    assert words[:5] == ["optimal", "optimal", "1", "unknown", "optimal"]
    assert '"optimal",' in words[5:]


def test_a_worker_that_reports_a_failure_is_not_kept():
    def fails(deadline):
        yield os.getpid()
        yield contrastive.BackendError("ran out of memory")

    pid, _ = (message for _, message in listen([Worker(Work(fails), float("inf"))]))
    assert said(os.getpid) != str(pid)
