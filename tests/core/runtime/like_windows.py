"""As `sitecustomize`, this takes away what Windows lacks, and stands in for its job objects."""

import ctypes
import os
import signal
import subprocess  # noqa: F401 (it needs Unix to run here)
import sys
from contextlib import suppress
from types import SimpleNamespace

for name in ("fcntl", "resource", "pty", "termios"):
    sys.modules[name] = None
for name in ("fork", "register_at_fork", "killpg", "setsid", "wait4", "set_blocking", "O_ASYNC"):
    delattr(os, name)
for name in ("SIGALRM", "SIGPIPE", "SIGSTOP", "SIGCHLD", "alarm", "pthread_sigmask"):
    delattr(signal, name)


def kernel32(name, use_last_error):
    def create(*_):
        kernel32.jobs.append([])
        return len(kernel32.jobs)

    def terminate(job, _):
        for pid in kernel32.jobs[job.value - 1]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    return SimpleNamespace(
        CreateJobObjectW=create,
        SetInformationJobObject=lambda job, kind, limits, size: (kind, size) == (9, 144),
        OpenProcess=lambda access, inherit, pid: pid,
        AssignProcessToJobObject=lambda job, it: not kernel32.jobs[job.value - 1].append(it.value),
        QueryInformationJobObject=lambda *_: 1,
        TerminateJobObject=terminate,
        CloseHandle=lambda _: 1,
    )


kernel32.jobs = []
ctypes.WinDLL = kernel32
