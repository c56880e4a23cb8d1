"""What the trees plugin registers."""

import click

from contrastive import Backend, hookimpl
from contrastive_trees.boxes.backend import BoxesBackend
from contrastive_trees.milp.backend import MilpBackend


@hookimpl
def contrastive_backends() -> list[Backend]:
    return [BoxesBackend(), MilpBackend()]


@hookimpl
def contrastive_commands() -> list[click.Command]:
    from contrastive_trees.cli.command import explain

    return [explain]
