"""Finds the reader of a model or of its file. A library is imported only for its own models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from contrastive import InputError, hookimpl, installed, unknown
from contrastive_trees.readers.family import Family, not_fitted

GROUP = "contrastive.models"
"""Entry points that name a reader for a library, and that no other command has to import."""
_OWN_PLUGIN = "trees"
_SKLEARN_CONVENTION = ("sklearn", "imblearn", "interpret")
"""The libraries whose fitted models all have an attribute that ends in an underscore."""


@dataclass(frozen=True)
class ModelReader:
    """Reads the fitted models of one library and, if it has a format, their files."""

    library: str
    """The top-level package that defines the models' classes."""
    read: Callable[[Any], Family | None]
    """Takes a fitted model. None leaves it to the library's other readers."""
    suffixes: tuple[str, ...] = ()
    """The suffixes of the library's model files, in lower case and with the dot."""
    load: Callable[[Path], Any] | None = None
    """Gives the model in a file with one of the suffixes. It must run no code from the file."""
    marker: bytes = b""
    """What each of its files contains, for a suffix that is shared or unknown."""


def register_reader(reader: ModelReader) -> None:
    """Adds a reader to this process, as a plugin of its own."""
    offer = hookimpl(lambda: [reader])
    installed().add(reader.library, type("Plugin", (), {"contrastive_model_readers": offer}))


def family_of(fitted: Any) -> Family:
    """Reads the trees of a fitted model that is in no pipeline or wrapper."""
    library = type(fitted).__module__.partition(".")[0]
    if _is_unfitted(fitted, library):
        raise not_fitted(fitted)
    for reader in _readers(library):
        family = reader.read(fitted)
        if family is not None:
            return family
    _raise_if_own_plugin_failed()
    raise InputError(
        f"{type(fitted).__name__} is not a tree, a forest, boosted trees or a scorecard "
        "that we can read; if it is made of trees, see docs/writing-a-model-reader.md"
    )


def _is_unfitted(model: Any, library: str) -> bool:
    """Whether a model surely is not fitted. Another library may keep what it learns anywhere."""
    can_tell = library in _SKLEARN_CONVENTION or hasattr(model, "__sklearn_is_fitted__")
    if not (can_tell and isinstance(model, BaseEstimator) and hasattr(model, "fit")):
        return False
    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def _raise_if_own_plugin_failed() -> None:
    """Raises InputError if the built-in readers did not load, which is not the model's fault."""
    cause = installed().failures.get(_OWN_PLUGIN)
    if cause is not None:
        raise InputError(
            f"contrastive's own plugin {_OWN_PLUGIN!r}, which reads models, failed to load: "
            f"{cause}; repair the installation"
        )


def loader_of(path: Path, other_suffixes: tuple[str, ...]) -> Callable[[Path], Any]:
    """Returns the function that loads a model file, chosen by its suffix and its content.

    Raises InputError if there is none. The message also lists `other_suffixes`.
    """
    suffix = path.suffix.lower()
    suffixes = list(other_suffixes)
    unmarked = []
    content = cache(path.read_bytes)
    for reader in _readers():
        suffixes += reader.suffixes
        if reader.load and suffix in reader.suffixes:
            if reader.marker in content():
                return reader.load
            unmarked.append(reader.load)
    # Many name a model `model.bin`, or CatBoost's own `model.json`.
    for reader in _plugin_readers():
        if reader.load and reader.marker and reader.marker in content():
            return reader.load
    if not unmarked:
        _raise_if_own_plugin_failed()
        raise unknown("model file type", suffix, suffixes)
    return unmarked[0]  # It says what is wrong with the file.


def _readers(library: str | None = None) -> Iterator[ModelReader]:
    """Yields the readers of one library, or of all. An entry point is imported when reached."""
    yield from (reader for reader in _plugin_readers() if library in (None, reader.library))
    yield from (
        _load_entry_point(entry)
        for entry in entry_points(group=GROUP)
        if library in (None, entry.name)
    )


def _plugin_readers() -> Iterator[ModelReader]:
    """Yields the readers that plugins offer through their hook."""
    for reader in installed().model_readers():
        if not isinstance(reader, ModelReader):
            raise InputError(
                f"a plugin offers {reader!r:.60} as a ModelReader; repair or uninstall it"
            )
        yield reader


def _load_entry_point(entry: EntryPoint) -> ModelReader:
    """Imports another package's reader. Raises InputError if that fails."""
    try:
        if not isinstance(reader := entry.load(), ModelReader):
            raise TypeError(f"{entry.value} is not a ModelReader")
    except Exception as error:
        raise InputError(
            f"the model reader {entry.name!r} failed to load: {type(error).__name__}: {error}; "
            "repair or uninstall it"
        ) from error
    return reader
