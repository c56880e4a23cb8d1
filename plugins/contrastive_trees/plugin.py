"""What the trees plugin registers."""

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
    yield ModelReader("sklearn", _lazily("pipeline.meta_estimators", "read"))
    yield ModelReader("sklearn", _lazily("readers.from_linear", "read"))
    yield ModelReader("optbinning", _lazily("readers.from_linear", "read_scorecard"))
    yield ModelReader("interpret", _lazily("readers.from_interpret", "read"))
    yield ModelReader("imblearn", _lazily("pipeline.meta_estimators", "read_balanced"))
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
    return lambda given: getattr(_import_reader(f"{__package__}.{module}"), name)(given)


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
