"""What the trees plugin registers."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

import click

from contrastive import Backend, hookimpl
from contrastive_trees.backends.declarations import BoxesBackend, MilpBackend


@hookimpl
def contrastive_backends() -> list[Backend]:
    return [BoxesBackend(), MilpBackend()]


@hookimpl
def contrastive_commands() -> list[click.Command]:
    from contrastive_trees.app.cli.command import advise, audit, explain

    return [explain, advise, audit]


@hookimpl
def contrastive_model_readers() -> Iterator[object]:
    """A library is imported only for its own models."""
    from contrastive_trees.readers.registry import ModelReader

    yield ModelReader("sklearn", _lazily("readers.from_sklearn", "read"))
    yield ModelReader("sklearn", _lazily("pipeline.from_committees", "read"))
    yield ModelReader("sklearn", _lazily("readers.from_linear", "read"))
    yield ModelReader("optbinning", _lazily("readers.from_linear", "read_scorecard"))
    yield ModelReader("interpret", _lazily("readers.from_interpret", "read"))
    yield ModelReader("imblearn", _lazily("pipeline.from_committees", "read_balanced"))
    for library, suffixes, marker in (
        ("xgboost", (".json", ".ubj"), b"gradient_booster"),
        ("lightgbm", (".txt", ".lgb"), b"max_feature_idx"),
        ("catboost", (".cbm",), b"CBM1"),
        ("catboost", (".json",), b'"features_info"'),
    ):
        read, load = (_lazily(f"readers.from_{library}", name) for name in ("read", "load"))
        yield ModelReader(library, read, suffixes, load, marker)


def _lazily(module: str, name: str) -> Callable[[Any], Any]:
    return lambda given: getattr(import_module(f"{__package__}.{module}"), name)(given)
