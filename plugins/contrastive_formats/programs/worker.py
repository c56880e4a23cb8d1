"""Runs clingo in a worker process, with limits on time and memory.

clingo can fill the memory, or join for hours, before it reports a single rule. It ignores Ctrl-C
meanwhile, and very deeply nested terms crash it.
"""

import mmap
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from contrastive import BackendError, InputError, call_within, reading_time_limit

T = TypeVar("T")
MAX_BYTES = 512 * 2**20
"""The most memory that grounding may add to its worker process."""
MAX_SECONDS = 60
"""The time limit on grounding, unless the user has set one."""


def in_worker(path: Path, function: Callable[[], T]) -> T:
    """Returns `function()`, which works on this program. Raises InputError past a limit."""
    seconds = reading_time_limit() or MAX_SECONDS
    try:
        return call_within(seconds, partial(_call_within_memory, path, function, MAX_BYTES))
    except TimeoutError:
        raise InputError(
            f"{path}: its grounding takes over the time limit of {seconds:g} s"
        ) from None
    except BackendError as error:
        cause = f"clingo failed on it, as it does on very deeply nested terms: {error}"
        raise InputError(f"{path}: {cause}") from None


def _call_within_memory(path: Path, function: Callable[[], T], max_bytes: int) -> T:
    """Returns `function()`, or raises InputError if it takes too much memory."""
    with suppress(MemoryError), _memory_limit(max_bytes):
        return function()
    raise InputError(f"{path}: its grounding is too large; the limit is {max_bytes // 2**20:,} MiB")


@contextmanager
def _memory_limit(max_bytes: int) -> Iterator[None]:
    """Lets this process grow by only so much in the block. Linux alone enforces that."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
    limit = pages_in_use * mmap.PAGESIZE + max_bytes
    if soft_limit != resource.RLIM_INFINITY:
        limit = min(limit, soft_limit)
    resource.setrlimit(resource.RLIMIT_AS, (limit, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))
