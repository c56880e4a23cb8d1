"""A search that would take hours is stopped, wherever it is called from, and leaves nothing."""

import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from jupyter_client.manager import start_new_kernel

import contrastive
from support import COMMAND, PATIENCE, eventually, hard_problem, is_gone, pigeonhole


@pytest.fixture
def script(tmp_path):
    contrastive.save(pigeonhole(), path := tmp_path / "stuck.toml")
    return (
        f"import contrastive as c\nprint(c.solve(c.load({str(path)!r}), time_limit=0.3).status)\n"
    )


def test_from_a_script_with_no_main_guard(script, write):
    done = subprocess.run(
        [sys.executable, write("s.py", script)], capture_output=True, timeout=PATIENCE
    )
    assert (done.stdout, done.stderr) == (b"unknown\n", b"")


def test_from_threads():
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(
            lambda _: contrastive.solve(pigeonhole(), time_limit=0.3), range(4), timeout=PATIENCE
        )
        assert [result.status for result in results] == ["unknown"] * 4


def test_in_a_notebook_kernel(script):
    manager, client = start_new_kernel(startup_timeout=PATIENCE)
    messages = []
    try:
        client.execute_interactive(script, timeout=PATIENCE, output_hook=messages.append)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "".join(message["content"].get("text", "") for message in messages) == "unknown\n"


def test_no_worker_outlives_a_killed_command(tmp_path):
    contrastive.save(pigeonhole(), tmp_path / "p.toml")
    parent = psutil.Popen([*COMMAND, "solve", tmp_path / "p.toml", "--time-limit", "inf"])
    (worker,) = eventually(parent.children)
    eventually(lambda: worker.cpu_times().user > 0.2)
    parent.kill()
    parent.wait()
    assert eventually(lambda: is_gone(worker))


def test_progress_is_live_and_ctrl_c_prints_the_best_so_far(tmp_path):
    contrastive.save(hard_problem(), tmp_path / "p.toml")
    screen, terminal = pty.openpty()
    process = subprocess.Popen(
        [*COMMAND, "solve", tmp_path / "p.toml", "--json", "--time-limit", "inf"],
        stdout=subprocess.PIPE,
        stderr=terminal,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    shown = b""
    while not re.search(rb"best size \d", shown):
        assert select.select([screen], [], [], PATIENCE)[0], "waited in vain"
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=PATIENCE)[0])["status"] == "feasible"
    assert process.returncode == 130


def test_after_the_caller_has_used_highs_itself():
    code = (
        "import highspy, contrastive as c; h = highspy.Highs(); h.silent(); "
        "h.setOptionValue('threads', 2); h.minimize(h.addIntegral(lb=1)); "
        "x = ', '.join(f'x{n}' for n in range(7)); "
        "p = c.Problem('separator', f'atmost(2, {x})', f'exactly(5, {x})'); "
        f"print(c.solve(p, time_limit={PATIENCE}).status)"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"optimal\n"
