"""Finds the reader of a model or of its file. A library is imported only for its own models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from contrastive import InputError, unknown
from contrastive_trees.models.family import Family

GROUP = "contrastive.models"
"""The entry points, each named for the library whose models it reads."""


@dataclass(frozen=True)
class ModelReader:
    library: str
    """The top-level package that defines the models' classes."""
    read: Callable[[Any], Family | None]
    """Takes a fitted model. None leaves it to the library's other readers."""
    suffixes: tuple[str, ...] = ()
    load: Callable[[Path], Any] | None = None
    """Gives the model in a file with one of the suffixes. It must run no code from the file."""
    marker: bytes = b""
    """What each of its files contains, for a suffix that is shared or unknown."""


_registered: list[ModelReader] = []


def register_reader(reader: ModelReader) -> None:
    """Add a reader to this process. An entry point adds it to all of them."""
    _registered.append(reader)


def family_of(fitted: Any) -> Family:
    """The trees of a fitted model that is in no pipeline or wrapper."""
    name, library = type(fitted).__name__, type(fitted).__module__.partition(".")[0]
    if isinstance(fitted, BaseEstimator):
        try:
            check_is_fitted(fitted)
        except NotFittedError:
            raise InputError(f"the {name} is not fitted; call its fit method first") from None
    for reader in _readers(library):
        if (family := reader.read(fitted)) is not None:
            return family
    raise InputError(
        f"{name} is not a decision tree, a forest or boosted trees that we can read; "
        "if it is made of trees, see docs/writing-a-model-reader.md"
    )


def loader_of(path: Path, other_suffixes: tuple[str, ...]) -> Callable[[Path], Any]:
    suffix, suffixes, unmarked = path.suffix.lower(), list(other_suffixes), []
    content = cache(path.read_bytes)
    for reader in _readers():
        suffixes += reader.suffixes
        if reader.load and suffix in reader.suffixes:
            if reader.marker in content():
                return reader.load
            unmarked.append(reader.load)
    for reader in _registered:  # Many name a model `model.bin`, or CatBoost's own `model.json`.
        if reader.load and reader.marker and reader.marker in content():
            return reader.load
    if not unmarked:
        raise unknown("model file type", suffix, list(dict.fromkeys(suffixes)))
    return unmarked[0]  # It says what is wrong with the file.


def _readers(library: str | None = None) -> Iterator[ModelReader]:
    """Another package's reader is imported only when none before it has taken the model."""
    yield from (each for each in _registered if library in (None, each.library))
    yield from (_loaded(each) for each in entry_points(group=GROUP) if library in (None, each.name))


def _loaded(entry: EntryPoint) -> ModelReader:
    try:
        if not isinstance(reader := entry.load(), ModelReader):
            raise TypeError(f"{entry.value} is not a ModelReader")
    except Exception as error:
        raise InputError(
            f"the model reader {entry.name!r} failed to load: {type(error).__name__}: {error}; "
            "repair or uninstall it"
        ) from error
    return reader


def _lazily(module: str, name: str) -> Any:
    def call(given: Any) -> Any:
        return getattr(import_module(f"{__package__}.{module}"), name)(given)

    return call


for _reader in (
    ModelReader("sklearn", _lazily("from_sklearn", "read")),
    ModelReader("sklearn", _lazily("from_committees", "read")),
    ModelReader("imblearn", _lazily("from_committees", "read_balanced")),
    ModelReader(
        "xgboost",
        _lazily("from_xgboost", "read"),
        (".json", ".ubj"),
        _lazily("from_xgboost", "load"),
        marker=b"gradient_booster",
    ),
    ModelReader(
        "lightgbm",
        _lazily("from_lightgbm", "read"),
        (".txt", ".lgb"),
        _lazily("from_lightgbm", "load"),
        marker=b"max_feature_idx",
    ),
    ModelReader(
        "catboost",
        _lazily("from_catboost", "read"),
        (".cbm",),
        _lazily("from_catboost", "load"),
        marker=b"CBM1",
    ),
    ModelReader(
        "catboost",
        _lazily("from_catboost", "read"),
        (".json",),
        _lazily("from_catboost", "load"),
        marker=b'"features_info"',
    ),
):
    register_reader(_reader)
