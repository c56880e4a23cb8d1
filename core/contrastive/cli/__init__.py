"""The `contrastive` command: it gathers the subcommands, and turns errors into exit codes."""

import codecs
import ctypes
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import NoReturn

import click

from contrastive.cli.common import Exit, warn
from contrastive.cli.repeats import StrictGroup
from contrastive.errors import ContrastiveError, InputError, described, is_out_of_memory
from contrastive.extension.registry import DISTRIBUTION, installed
from contrastive.ledger import command_ledger
from contrastive.runtime.processes import pool

_NATIVE_EXIT_MESSAGE = b"error: a library ended the program; it may have run out of memory\n"
_BROKEN_PIPE = 141
"""What a shell reports for SIGPIPE, which Windows does not have."""
_IN_ASCII = {"θ": "theta", "χ": "chi", "′": "'", "∧": "&", "≤": "<=", "≥": ">=", "×": "x"}
_IN_ASCII |= {"“": '"', "”": '"', "→": "->", "−": "-", "…": "..."}
_MODULE_OF = dict.fromkeys(("check", "why", "diff"), "rules") | {
    name: name
    for name in ("lint", "solve", "verify", "backends", "race", "crosscheck", "bench", "examples")
}
"""The module of each built-in subcommand."""


def command_group(wanted: str | None = None) -> click.Group:
    """Returns the command with its subcommands, those of plugins too.

    If the `wanted` subcommand is built in, no other built-in one is imported.
    """
    names = [wanted] if wanted in _MODULE_OF else list(_MODULE_OF)
    commands = {
        name: getattr(import_module(f"contrastive.cli.{_MODULE_OF[name]}"), name) for name in names
    }
    installed().add_commands(commands)
    group = StrictGroup(
        "contrastive",
        commands,
        help="Why this and not that? Provably smallest contrastive explanations.",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    return click.version_option(package_name=DISTRIBUTION)(group)


def main() -> NoReturn:
    """Sets up the process, runs its command line, and exits."""
    gc.freeze()  # What is imported so far stays, so no collection need look at it again.
    pool.may_fork = True
    codecs.register_error("spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")
    try:
        with _native_exit_fails():
            code = run(sys.argv[1:])
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Or the flush at exit fails again.
        if isinstance(error, BrokenPipeError):
            sys.exit(_BROKEN_PIPE)
        warn(f"error: {error}")
        code = Exit.BAD_INPUT
    gc.freeze()  # Collecting everything on the way out would take longer than a small search.
    sys.exit(code)


def run(arguments: list[str]) -> int:
    """Runs a command line, and returns its exit code."""
    try:
        group = command_group(next(iter(arguments), None))
        for fault in installed().faults:
            warn(f"warning: {fault}")
        with command_ledger(), group.make_context("contrastive", arguments) as context:
            return int(group.invoke(context) or Exit.OK)
    except click.exceptions.Exit as finished:
        return finished.exit_code
    except click.ClickException as error:
        error.show()
        return Exit.BAD_INPUT
    except (KeyboardInterrupt, click.Abort):
        return Exit.INTERRUPTED
    except Exception as error:  # Left to Python, it would exit with 1, which means "unsolvable".
        code = Exit.FAILED
        if is_out_of_memory(error):
            message = "ran out of memory"
        elif isinstance(error, ContrastiveError):
            message = str(error)
            if isinstance(error, InputError):
                code = Exit.BAD_INPUT
        elif isinstance(error, OSError):
            raise
        else:
            message = f"unexpected {described(error)}"
    warn(f"error: {message}")  # Only here has the error let go of the memory that it held.
    return code


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Returns ASCII for what the output's encoding lacks. It is an error handler of `codecs`."""
    assert isinstance(error, UnicodeEncodeError)
    signs = error.object[error.start : error.end]
    return "".join(_IN_ASCII.get(sign) or ascii(sign)[1:-1] for sign in signs), error.end


@contextmanager
def _native_exit_fails() -> Iterator[None]:
    """While it is active, makes a call of C's `exit` end with `Exit.FAILED`. Only on Linux.

    OpenBLAS calls `exit(1)` when it gets no memory, and 1 means "unsolvable".
    """
    if sys.platform != "linux":
        yield
        return
    is_watching = True

    def on_exit(_: int) -> None:
        if is_watching:
            try:
                os.write(2, _NATIVE_EXIT_MESSAGE)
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
