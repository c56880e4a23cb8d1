"""The hooks of the entry-point group `contrastive`. They register things, and do nothing else."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from contrastive.extension.backend import Backend
    from contrastive.logic.formula import Formula

GROUP = "contrastive"
hookspec = pluggy.HookspecMarker(GROUP)
hookimpl = pluggy.HookimplMarker(GROUP)


@dataclass(frozen=True)
class Reader:
    """Reads `{ file = "..." }` for files with one of these suffixes."""

    suffixes: tuple[str, ...]
    read: Callable[[Path], Formula]


@hookspec
def contrastive_backends() -> Iterable[Backend]:
    """The backends that the plugin offers."""
    return ()


@hookspec
def contrastive_readers() -> Iterable[Reader]:
    """The formula file formats that the plugin reads."""
    return ()


@hookspec
def contrastive_commands() -> Iterable[click.Command]:
    """The commands that the plugin adds to `contrastive`."""
    return ()
