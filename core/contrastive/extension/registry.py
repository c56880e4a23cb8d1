"""Loads the installed plugins. A broken one is reported and skipped.

A *backend* is a solver that searches for the smallest explanation.
"""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Any

import pluggy

from contrastive.errors import InputError, is_out_of_memory, unknown
from contrastive.extension import hooks
from contrastive.extension.backend import Backend, why_unfit
from contrastive.ir.problem import Problem

if TYPE_CHECKING:
    import click

DISTRIBUTION = "contrastive-explain"
"""The name of our own package, whose plugins load first."""


class Registry:
    """What the plugins offer: backends by name, readers by suffix, and commands on request."""

    def __init__(self) -> None:
        self.backends: dict[str, Backend] = {}
        self.readers: dict[str, hooks.Reader] = {}
        self.faults: list[str] = []
        """The warnings for the user: a sentence for each thing that a plugin did wrong."""
        self.failures: dict[str, str] = {}
        """The load error of each plugin that failed to load. `faults` has a warning for it too."""
        self._plugins: list[tuple[str, pluggy.PluginManager]] = []

    def add(self, name: str, plugin: object) -> None:
        """Registers the backends and readers of a plugin: a module or an object with hooks."""
        # A manager for each plugin, so that every fault has one owner.
        manager = pluggy.PluginManager(hooks.GROUP)
        manager.add_hookspecs(hooks)
        manager.register(plugin)
        manager.check_pending()
        for backend in _offered(manager.hook.contrastive_backends(), Backend):
            self._claim(self.backends, "backend", backend.name, backend, name)
        for reader in _offered(manager.hook.contrastive_readers(), hooks.Reader):
            for suffix in map(str.lower, reader.suffixes):
                # A reader that `gives_way` yields its suffix to any other.
                if suffix in self.readers and self.readers[suffix].gives_way:
                    del self.readers[suffix]
                if suffix not in self.readers or not reader.gives_way:
                    self._claim(self.readers, "reader", suffix, reader, name)
        self._plugins.append((name, manager))

    def add_commands(self, commands: dict[str, click.Command]) -> None:
        """Adds the commands of all plugins to `commands`."""
        from click import Command

        for name, manager in self._plugins:
            with self.guard(name):
                for command in _offered(manager.hook.contrastive_commands(), Command):
                    self._claim(commands, "command", str(command.name), command, name)

    def model_readers(self) -> Iterator[object]:
        """Yields the plugins' readers of fitted models, calling each hook only when needed."""
        for _, manager in self._plugins:
            for readers in manager.hook.contrastive_model_readers():
                yield from readers

    @contextmanager
    def guard(self, plugin: str) -> Iterator[None]:
        """Runs a plugin's code, and records as faults what it raises or prints."""
        with _captured_output() as printed:
            try:
                yield
            except (Exception, SystemExit) as error:
                if is_out_of_memory(error):
                    raise
                cause = f"{type(error).__name__}: {error}"
                self.failures[plugin] = cause
                self.faults.append(f"plugin {plugin!r} failed to load: {cause}")
        if text := printed.getvalue().strip():
            self.faults.append(f"plugin {plugin!r} printed to standard output: {text[:200]}")

    def reader_of(self, path: Path) -> hooks.Reader | None:
        """Returns the reader of the longest suffix that ends the file's name, or None."""
        endings = [suffix for suffix in self.readers if path.name.lower().endswith(suffix)]
        return self.readers[max(endings, key=len)] if endings else None

    def backend(self, wanted: str | Backend) -> Backend:
        """Returns the backend named `wanted`, or `wanted` itself if it is a `Backend`.

        Raises InputError for an unknown name.
        """
        if isinstance(wanted, Backend):
            return wanted
        if wanted not in self.backends:
            raise unknown("backend", wanted, [*self.ranked_names(), "auto"])
        return self.backends[wanted]

    def ranked_names(self) -> list[str]:
        """Returns the names of the backends, with the highest priority first."""
        return sorted(self.backends, key=lambda name: -self.backends[name].priority)

    def choose(self, wanted: str | Backend, problem: Problem, all_optima: bool = False) -> Backend:
        """Returns the wanted backend or, for "auto", the first by priority that fits the problem.

        With `all_optima`, it must be able to list all optima. Raises InputError, with each reason,
        if none fits.
        """
        reasons = []
        candidates = self.ranked_names() if wanted == "auto" else [wanted]
        for backend in map(self.backend, candidates):
            if (reason := why_unfit(backend, problem, all_optima)) is None:
                return backend
            reasons.append(f"backend {backend.name!r} {reason}")
        raise InputError("; ".join(reasons) or "no backend is installed")

    def _claim(self, table: dict[str, Any], what: str, name: str, item: Any, plugin: str) -> None:
        """Enters an item in a table under its name. If the name is taken, records a fault."""
        if name in table or name == "auto":
            self.faults.append(f"plugin {plugin!r}: the {what} name {name!r} is taken; ignored")
        else:
            table[name] = item


@cache
def installed() -> Registry:
    """Returns the plugins of this environment. Ours load first, so none can take their names."""
    registry = Registry()
    entries = sorted(entry_points(group=hooks.GROUP), key=lambda entry: entry.name)
    distributions = {entry.dist for entry in entries}  # Reading a name is slow, so do each once.
    third_party = {dist for dist in distributions if dist and dist.name != DISTRIBUTION}
    for entry in sorted(entries, key=lambda entry: entry.dist in third_party):
        with registry.guard(entry.name):
            registry.add(entry.name, entry.load())
    return registry


@contextmanager
def _captured_output() -> Iterator[io.StringIO]:
    """Collects what is written to standard output, by C code too."""
    with TemporaryFile() as file, redirect_stdout(io.StringIO()) as printed:
        try:
            original = os.dup(1)
        except OSError:  # A program with no console, such as pythonw, has no standard output.
            original = os.open(os.devnull, os.O_WRONLY)
        os.dup2(file.fileno(), 1)
        try:
            yield printed
        finally:
            os.dup2(original, 1)
            os.close(original)
            file.seek(0)
            printed.write(file.read().decode(errors="replace"))


def _offered(answers: Iterable[Iterable[object]], expected: type) -> Iterator[Any]:
    """Yields the items that a hook's implementations returned. Raises TypeError for a wrong one."""
    for answer in answers:
        for item in answer:
            if not isinstance(item, expected):
                raise TypeError(f"expected an instance of {expected.__name__}, got {item!r}")
            yield item
