"""`contrastive examples`: the files that the manual's first commands read."""

from importlib.resources import files
from pathlib import Path

import click

from contrastive.textfiles import file_errors, write_file

_FOLDER = Path("configs", "examples")


@click.command()
def examples() -> None:
    """Copy the example files to configs/examples. A file that is there already is kept."""
    with file_errors("write", _FOLDER):
        _FOLDER.mkdir(parents=True, exist_ok=True)
    for example in files("contrastive_examples").iterdir():
        if example.is_file() and not (_FOLDER / example.name).exists():
            write_file(_FOLDER / example.name, example.read_bytes())
    click.echo(f"The examples are in {_FOLDER}.")
