"""Ties a worker, and all that it starts, to its caller's life. All that differs by system is here.

A thread could not do it, since a solver holds the interpreter while it runs in C.
"""

import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

IS_UNIX = hasattr(os, "killpg")
_ALARM_MARGIN = 2


class ProcessGroup:
    """On Unix: the group is killed when the caller's end of a pipe, the lifeline, closes."""

    def __init__(self) -> None:
        self.lifeline, self._own_end = os.pipe()
        self.options: dict[str, Any] = {"pass_fds": [self.lifeline], "start_new_session": True}
        self._pid = 0

    def started(self, pid: int) -> None:
        self._pid = pid
        os.close(self.lifeline)

    def adopt(self, pid: int) -> None:
        """The worker ties itself, in `hold_on`."""

    def has_others(self) -> bool:
        return False  # The worker tells, from `traces_of_children`.

    def peak_bytes(self) -> int:
        return _linux_peak_bytes(self._pid)

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)

    def close(self) -> None:
        os.close(self._own_end)


class JobObject:
    """On Windows: the job's processes are killed when the caller's handle to it closes."""

    lifeline = -1
    # Two structures of the Windows API, as 64-bit words.
    _LIMITS, _LIMITS_WORDS, _FLAGS, _PEAK_MEMORY = 9, 18, 2, 16
    _ACCOUNTS, _ACCOUNTS_WORDS, _PROCESSES = 1, 6, 4
    _KILL_ON_CLOSE, _SET_QUOTA_AND_TERMINATE = 0x2000, 0x0101

    def __init__(self) -> None:
        import ctypes

        self._c: Any = ctypes
        self._api = self._c.WinDLL("kernel32", use_last_error=True)
        self._api.CreateJobObjectW.restype = self._api.OpenProcess.restype = ctypes.c_void_p
        self._job = ctypes.c_void_p(self._checked(self._api.CreateJobObjectW(None, None)))
        limits = (ctypes.c_uint64 * self._LIMITS_WORDS)()
        limits[self._FLAGS] = self._KILL_ON_CLOSE
        size = ctypes.sizeof(limits)
        self._checked(self._api.SetInformationJobObject(self._job, self._LIMITS, limits, size))
        # With no console, Ctrl-C does not reach it.
        self.options: dict[str, Any] = {"creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}

    def started(self, pid: int) -> None:
        """In a virtual environment this is only a launcher, so `adopt` takes the worker's word."""

    def adopt(self, pid: int) -> None:
        handle = self._checked(self._api.OpenProcess(self._SET_QUOTA_AND_TERMINATE, False, pid))
        process = self._c.c_void_p(handle)
        try:
            self._checked(self._api.AssignProcessToJobObject(self._job, process))
        finally:
            self._api.CloseHandle(process)

    def has_others(self) -> bool:
        return self._query(self._ACCOUNTS, self._ACCOUNTS_WORDS, self._PROCESSES) >> 32 > 1

    def peak_bytes(self) -> int:
        return self._query(self._LIMITS, self._LIMITS_WORDS, self._PEAK_MEMORY)

    def kill(self) -> None:
        self._api.TerminateJobObject(self._job, 1)

    def close(self) -> None:
        self._api.CloseHandle(self._job)

    def _query(self, kind: int, length: int, place: int) -> int:
        words = (self._c.c_uint64 * length)()
        self._api.QueryInformationJobObject(self._job, kind, words, self._c.sizeof(words), None)
        return int(words[place])

    def _checked(self, result: int | None) -> int:
        if not result:
            raise self._c.WinError(self._c.get_last_error())
        return result


def hold_on(lifeline: int) -> None:
    """In a worker that leads its own session: arrange to die with the caller."""
    if not IS_UNIX:
        return
    import fcntl
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.set_wakeup_fd(-1)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in (signal.SIGALRM, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    os.set_inheritable(lifeline, False)
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
        with suppress(BlockingIOError):
            os.read(lifeline, 1)
            os._exit(1)  # The read returned, so the caller was already gone.
    else:
        watch = "exec 3<&0; (read _ <&3; kill -s KILL 0) &"
        subprocess.run(watch, shell=True, stdin=lifeline, stdout=subprocess.DEVNULL, check=True)


def end_after(seconds: float) -> None:
    """In a worker: die a little after that, in case the caller is not listening then."""
    if IS_UNIX:
        signal.alarm(max(math.ceil(seconds), 0) + _ALARM_MARGIN if seconds < 2**30 else 0)


def traces_of_children() -> float:
    """In a worker: a number that differs from the last one if it has started a process since."""
    if not IS_UNIX:
        return 0
    import resource

    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        return math.nan
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def own_peak_bytes() -> int:
    """In a worker, on the systems where the caller cannot find out."""
    if sys.platform == "linux" or not IS_UNIX:
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def flush_c_output() -> None:
    import ctypes

    with suppress(OSError):
        ctypes.CDLL(None if IS_UNIX else "ucrtbase").fflush(None)


def has_one_thread() -> bool:
    """Whether that is certain. Only the kernel knows of the threads of BLAS and OpenMP."""
    with suppress(OSError):
        return IS_UNIX and len(os.listdir("/proc/self/task")) == 1
    return False


def _linux_peak_bytes(pid: int) -> int:
    # `ru_maxrss` would start from the caller's own peak.
    with suppress(OSError, IndexError), open(f"/proc/{pid}/status", "rb", buffering=0) as file:
        return int(file.read().split(b"VmHWM:")[1].split(None, 1)[0]) * 1024
    return 0
