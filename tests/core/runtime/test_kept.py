"""An object that a worker keeps between calls is built once, and goes with its handle."""

import os
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from contrastive.runtime import processes, serving
from contrastive.runtime.driver import Driver
from contrastive.runtime.kept import Kept
from contrastive.runtime.processes import pool
from support import PATIENCE


def count_call(calls):
    calls.append(None)
    return len(calls)


def call(kept, function=count_call, time_limit=None):
    return Driver(time_limit=time_limit).call_kept(kept, list, function)


def worker_id(_):
    return os.getpid()


def hang(calls):
    calls.append(None)
    time.sleep(PATIENCE)


def interrupt_and_hang(caller, calls):
    os.kill(caller, signal.SIGINT)
    hang(calls)


def wait_for_file(folder, _):
    (folder / "started").touch()
    while not (folder / "go").exists():
        time.sleep(0.01)


def count_kept_objects():
    return len(serving.kept_objects)


@pytest.fixture(autouse=True)
def no_other_workers(monkeypatch):
    monkeypatch.setattr(pool, "may_fork", False)
    pool.empty()


def test_an_object_is_built_once_for_each_handle():
    first, second = Kept(), Kept()
    assert [call(first), call(second), call(first), call(first)] == [1, 1, 2, 3]
    assert call(pickle.loads(pickle.dumps(first))) == 1


def test_an_object_goes_with_its_handle_and_the_worker_is_reused():
    kept = Kept()
    worker = call(kept, worker_id)
    assert Driver().call(count_kept_objects) == 1
    del kept
    assert (Driver().call(count_kept_objects), Driver().call(os.getpid)) == (0, worker)


def test_a_worker_keeps_only_the_latest_objects():
    handles = [Kept() for _ in range(10)]
    assert {call(kept) for kept in handles} == {1}
    assert Driver().call(count_kept_objects) == processes._MOST_KEPT_OBJECTS
    assert (call(handles[-1]), call(handles[0])) == (2, 1)


def test_a_large_worker_lives_as_long_as_its_object(monkeypatch):
    monkeypatch.setattr(processes, "_MOST_KEPT_BYTES", -1)
    kept = Kept()
    assert [call(kept), call(kept)] == [1, 2]
    del kept
    assert not pool._idle


def test_a_call_that_timed_out_leaves_nothing_half_done():
    kept = Kept()
    call(kept)
    with pytest.raises(TimeoutError):
        call(kept, hang, time_limit=0.05)
    assert call(kept) == 1


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_stops_a_call():
    kept = Kept()
    call(kept)
    with pytest.raises(KeyboardInterrupt):
        call(kept, partial(interrupt_and_hang, os.getpid()))
    assert call(kept) == 1


def test_a_thread_does_not_wait_for_a_busy_worker(tmp_path):
    kept = Kept()
    with ThreadPoolExecutor(1) as threads:
        busy = threads.submit(call, kept, partial(wait_for_file, tmp_path))
        while not (tmp_path / "started").exists() and not busy.done():
            time.sleep(0.01)
        try:
            assert call(kept) == 1
        finally:
            (tmp_path / "go").touch()
        busy.result()
