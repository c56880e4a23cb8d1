"""Keeps a C library from choosing the exit code.

OpenBLAS calls `exit(1)` when it gets no memory, and 1 means "unsolvable".
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from contrastive.cli.common import Exit

_MESSAGE = b"error: a library ended the program; it may have run out of memory\n"


@contextmanager
def native_exit_fails() -> Iterator[None]:
    """While it is active, makes a call of C's `exit` end with `Exit.FAILED`. Only on Linux."""
    if sys.platform != "linux":
        yield
        return
    is_watching = True

    def on_exit(_: int) -> None:
        if is_watching:
            try:
                os.write(2, _MESSAGE)
            finally:
                os._exit(Exit.FAILED)

    libc = ctypes.CDLL(None)
    handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(on_exit)
    libc["__cxa_atexit"](handler, None, handler)  # The last argument is a key to remove it by.
    try:
        yield
    finally:
        is_watching = False
        libc["__cxa_finalize"](handler)
