"""Makes a worker, and all that it starts, die with its caller. All that differs by system is here.

The caller holds a `ProcessGroup` on Unix and a `JobObject` on Windows, which have the same methods.
A watching thread would not do, since a solver holds the GIL while it runs in C.

A *worker* is a child process that runs a search, so that it can be killed at the time limit.
"""

import math
import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

IS_UNIX = hasattr(os, "killpg")
"""Whether the system has process groups, which Windows does not."""
_ALARM_MARGIN_SECONDS = 2


class ProcessGroup:
    """A worker's processes on Unix. They die when the caller closes a pipe, the lifeline."""

    def __init__(self) -> None:
        self.lifeline, self._callers_end = os.pipe()
        self.options: dict[str, Any] = {"pass_fds": [self.lifeline], "start_new_session": True}
        """The arguments with which `subprocess.Popen` must start the worker."""
        self._pid = 0

    def started(self, pid: int) -> None:
        """Records the process that was started, which has its end of the lifeline by now."""
        self._pid = pid
        os.close(self.lifeline)

    def adopt(self, pid: int) -> None:
        """Does nothing, because on Unix the worker ties itself, in `die_with_caller`."""

    def has_others(self) -> bool:
        """Returns False, because on Unix the worker tells, from `traces_of_children`."""
        return False

    def peak_bytes(self) -> int:
        """Returns the most memory that the worker has used, or 0 on systems other than Linux."""
        # `ru_maxrss` would start from the caller's own peak.
        with suppress(OSError, IndexError), open(f"/proc/{self._pid}/status", "rb", 0) as file:
            kibibytes = file.read().split(b"VmHWM:")[1].split()[0]
            return int(kibibytes) * 1024
        return 0

    def kill(self) -> None:
        """Kills the worker and all that it started."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)

    def close(self) -> None:
        """Closes the caller's end of the lifeline."""
        os.close(self._callers_end)


class JobObject:
    """A worker's processes on Windows. They die when the caller's handle to the job closes."""

    lifeline = -1
    # Two structures of the Windows API: their numbers, lengths and fields, in 64-bit words.
    _LIMITS, _LIMITS_WORDS, _FLAGS, _PEAK_MEMORY = 9, 18, 2, 16
    _ACCOUNTS, _ACCOUNTS_WORDS, _PROCESSES = 1, 6, 4
    _KILL_ON_CLOSE, _SET_QUOTA_AND_TERMINATE = 0x2000, 0x0101

    def __init__(self) -> None:
        import ctypes

        self._ctypes: Any = ctypes
        self._api = self._ctypes.WinDLL("kernel32", use_last_error=True)
        self._api.CreateJobObjectW.restype = self._api.OpenProcess.restype = ctypes.c_void_p
        self._job = ctypes.c_void_p(self._checked(self._api.CreateJobObjectW(None, None)))
        limits = (ctypes.c_uint64 * self._LIMITS_WORDS)()
        limits[self._FLAGS] = self._KILL_ON_CLOSE
        size = ctypes.sizeof(limits)
        self._checked(self._api.SetInformationJobObject(self._job, self._LIMITS, limits, size))
        # With no console, Ctrl-C does not reach it.
        self.options: dict[str, Any] = {"creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}

    def started(self, pid: int) -> None:
        """Does nothing, because in a virtual environment this process is only a launcher."""

    def adopt(self, pid: int) -> None:
        """Puts the worker into the job, by the process id that it has reported."""
        handle = self._checked(self._api.OpenProcess(self._SET_QUOTA_AND_TERMINATE, False, pid))
        process = self._ctypes.c_void_p(handle)
        try:
            self._checked(self._api.AssignProcessToJobObject(self._job, process))
        finally:
            self._api.CloseHandle(process)

    def has_others(self) -> bool:
        """Returns whether the worker has ever started another process."""
        return self._query(self._ACCOUNTS, self._ACCOUNTS_WORDS, self._PROCESSES) >> 32 > 1

    def peak_bytes(self) -> int:
        """Returns the most memory that the job has used."""
        return self._query(self._LIMITS, self._LIMITS_WORDS, self._PEAK_MEMORY)

    def kill(self) -> None:
        """Kills the worker and all that it started."""
        self._api.TerminateJobObject(self._job, 1)

    def close(self) -> None:
        """Closes the caller's handle to the job."""
        self._api.CloseHandle(self._job)

    def _query(self, kind: int, length: int, place: int) -> int:
        """Returns the word at `place` in one of the job's structures, which has `length` words."""
        words = (self._ctypes.c_uint64 * length)()
        self._api.QueryInformationJobObject(
            self._job, kind, words, self._ctypes.sizeof(words), None
        )
        return int(words[place])

    def _checked(self, result: int | None) -> int:
        """Returns the result of a Windows call, or raises its error."""
        if not result:
            raise self._ctypes.WinError(self._ctypes.get_last_error())
        return result


def die_with_caller(lifeline: int) -> None:
    """Arranges for this worker, which leads its own session, to die when the lifeline closes."""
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
    """Makes this worker die a little after `seconds`, in case the caller is not listening then."""
    if IS_UNIX:
        is_limited = seconds < 2**30
        signal.alarm(max(math.ceil(seconds), 0) + _ALARM_MARGIN_SECONDS if is_limited else 0)


def traces_of_children() -> float:
    """Returns a number that changes whenever this worker has started a process."""
    if not IS_UNIX:
        return 0
    import resource

    with suppress(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
        return math.nan  # It has a child now, and NaN differs from everything.
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_minflt


def own_peak_bytes() -> int:
    """Returns this worker's peak memory where its caller cannot find that out, and else 0."""
    if sys.platform == "linux" or not IS_UNIX:
        return 0
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def flush_c_output() -> None:
    """Writes out what C libraries have printed into their buffers."""
    import ctypes

    with suppress(OSError):
        ctypes.CDLL(None if IS_UNIX else "ucrtbase").fflush(None)


def has_one_thread() -> bool:
    """Returns whether this process surely has one thread, counting those of BLAS and OpenMP."""
    with suppress(OSError):
        return IS_UNIX and len(os.listdir("/proc/self/task")) == 1
    return False
