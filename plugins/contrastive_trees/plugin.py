"""Registers the backends, commands and model readers of the trees plugin with the core."""

from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import click

from contrastive import Backend, InputError, hookimpl
from contrastive_trees.backends.declarations import BoxesBackend, MilpBackend

_OPTIONAL_LIBRARIES = ("xgboost", "lightgbm", "catboost")


@hookimpl
def contrastive_backends() -> list[Backend]:
    """Returns the backends that search tree ensembles."""
    return [BoxesBackend(), MilpBackend()]


@hookimpl
def contrastive_commands() -> list[click.Command]:
    """Returns the commands for models."""
    from contrastive_trees.app.cli.command import advise, audit, explain

    return [explain, advise, audit]


@hookimpl
def contrastive_model_readers() -> Iterator[object]:
    """Yields the built-in model readers. A library is imported only for its own models."""
    from contrastive_trees.readers.registry import ModelReader

    for library, module, function in (
        ("sklearn", "readers.from_sklearn", "read"),
        ("sklearn", "pipeline.meta_estimators", "read"),
        ("sklearn", "readers.from_linear", "read"),
        ("optbinning", "readers.from_linear", "read_scorecard"),
        ("interpret", "readers.from_interpret", "read"),
        ("imblearn", "pipeline.meta_estimators", "read_balanced"),
    ):
        yield ModelReader(library, _lazily(module, function))
    # These libraries also have files of their own.
    for library, suffixes, marker in (
        ("xgboost", (".json", ".ubj"), b"gradient_booster"),
        ("lightgbm", (".txt", ".lgb"), b"max_feature_idx"),
        ("catboost", (".cbm",), b"CBM1"),
        ("catboost", (".json",), b'"features_info"'),
    ):
        read, load = (_lazily(f"readers.from_{library}", name) for name in ("read", "load"))
        yield ModelReader(library, read, suffixes, load, marker)


def _lazily(module: str, name: str) -> Callable[[Any], Any]:
    """Returns a function of a reader, whose module is imported when it is first called."""
    return lambda argument: getattr(_import_reader(f"{__package__}.{module}"), name)(argument)


def _import_reader(module: str) -> ModuleType:
    """Imports a built-in reader. A failure is reported as ours, and not as the model's."""
    try:
        return import_module(module)
    except MemoryError:
        raise
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name in _OPTIONAL_LIBRARIES:
            raise  # The caller names the file that needs it.
        raise InputError(
            f"contrastive's own reader {module} failed to load: {type(error).__name__}: {error}; "
            "repair the installation"
        ) from error
