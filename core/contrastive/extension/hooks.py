"""The functions that a plugin may implement to add backends, file readers and commands.

A plugin marks them with `hookimpl`, and names its module in the entry-point group `contrastive`.

A *backend* is a solver that searches for the smallest explanation.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from contrastive.errors import InputError, unknown

if TYPE_CHECKING:
    import click

    from contrastive.extension.backend import Backend
    from contrastive.logic.formula import Formula
    from contrastive.rules import Rulebook

GROUP = "contrastive"
"""The entry-point group of plugins, and pluggy's name for the project."""
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)
"""The decorator that marks a plugin's function as a hook."""


@dataclass(frozen=True)
class Reader:
    """Says how to read a formula, or a rule set, from a file with one of these suffixes."""

    suffixes: tuple[str, ...]
    read: Callable[..., Formula]
    """Returns a file's formula. It takes the path, and the user's keys such as `output="carry"`."""
    gives_way: bool = False
    """Whether another plugin's reader for the same suffix is used in its place."""
    read_rules: Callable[..., Rulebook | Any] | None = None
    """Gives the rules with their names and lines, and may take keys as `read` does.

    Without it, they are the formula's conjuncts. A format with its own kind of case, on which its
    variables depend, gives a subclass of `RuleSet` in the place of the rulebook.
    """

    @classmethod
    def of_rules(
        cls, suffixes: tuple[str, ...], read: Callable[[Path], Rulebook], gives_way: bool = False
    ) -> Reader:
        """Returns the reader for a format of rules, from which the formula follows.

        `read` returns a file's `Rulebook`: its variables, rules and decisions. With `gives_way`,
        another plugin's reader for the same suffix is preferred.
        """

        def formula(path: Path, outcome: str | None = None, decision: str | None = None) -> Formula:
            return read(path).whole(outcome, decision)

        return cls(suffixes, formula, gives_way, read)

    def takes(self, key: str) -> bool:
        """Returns whether `read` has a parameter of this name."""
        with suppress(ValueError):
            return key in inspect.signature(self.read).parameters
        return False

    def check(self, path: Path, keys: Mapping[str, object]) -> None:
        """Raises InputError for a key that `read` does not take, or needs and lacks."""
        try:
            signature = inspect.signature(self.read)
        except ValueError:  # A compiled function may not tell.
            return
        try:
            signature.bind(path, **keys)
        except TypeError as error:
            parameters = list(signature.parameters)[1:]
            unknown_keys = [key for key in keys if key not in parameters]
            cause = unknown("key", unknown_keys[0], parameters) if unknown_keys else error
            raise InputError(f"the reader of {path}: {cause}") from None


@hookspec
def contrastive_backends() -> Iterable[Backend]:
    """Returns the backends that the plugin offers."""
    return ()


@hookspec
def contrastive_readers() -> Iterable[Reader]:
    """Returns a reader for each format of formula files that the plugin reads."""
    return ()


@hookspec
def contrastive_model_readers() -> Iterable[object]:
    """Returns the plugin's readers of fitted models. It is called when a model is read."""
    return ()


@hookspec
def contrastive_commands() -> Iterable[click.Command]:
    """Returns the commands that the plugin adds to `contrastive`."""
    return ()
