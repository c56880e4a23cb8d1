"""What the trees plugin registers."""

import click

from contrastive import Backend, hookimpl
from contrastive_trees.boxes.backend import BoxesBackend


@hookimpl
def contrastive_backends() -> list[Backend]:
    return [BoxesBackend()]


@hookimpl
def contrastive_commands() -> list[click.Command]:
    from contrastive_trees.cli.command import explain

    return [explain]
