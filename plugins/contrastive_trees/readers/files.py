"""Loads a model from a file. A file that can run code when it is loaded needs the user's trust."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any

from contrastive import InputError
from contrastive.textfiles import file_errors, text_encoding
from contrastive_trees.readers.family import DamageError
from contrastive_trees.readers.integrity import check_objects
from contrastive_trees.readers.registry import loader_of

_PICKLES = (".pkl", ".pickle", ".joblib")
_COMPRESSED = (".gz", ".z", ".bz2", ".xz", ".lzma")
"""joblib compresses a file whose name ends so."""
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
_LIBRARY_PLACE = re.compile(r"(?:\[[0-9:]+\] )?\S+\.(?:cc|cpp|h):[0-9]+: ")
"""The time, and the line of its own source, with which a library starts its message."""


def load_model(path: str | Path, trust: bool = False) -> Any:
    """Returns the model in a .skops file, in a library's own format or in a pickle.

    `trust` lets the file run code. A pickle needs it, and so does a .skops file with a type that is
    not known to be harmless. Raises InputError if the file lacks that trust, is damaged, is of an
    unknown type, or needs a missing package.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".onnx":
        raise InputError(
            f"{path} is ONNX, which is not read; pass the model that it was converted from"
        )
    folder = path.parent if path.name == "MLmodel" else path
    if (folder / "MLmodel").is_file():
        names = sorted(file.name for file in folder.glob("model.*")) or ["model.pkl"]
        raise InputError(f"{folder} is an MLflow model; pass the file in it, {folder / names[0]}")
    with file_errors("read", path), path.open("rb") as file:
        if not (start := file.read(2)):
            raise InputError(f"{path} is empty")
    inner_suffix = Path(path.stem).suffix.lower() if suffix in _COMPRESSED else suffix
    is_pickle = inner_suffix in _PICKLES or _PICKLE_START.match(start)
    if is_pickle and not trust:
        raise InputError(
            f"{path} can run any code when it is loaded; "
            "pass --trust if you know its source, or save the model with skops"
        )
    try:
        if is_pickle:
            model = import_module("joblib").load(path)
            check_objects(model)
            return model
        if suffix != ".skops":
            with text_encoding(None):  # A library writes its own, whatever the table's is.
                return loader_of(path, (".skops", *_PICKLES))(path)
        return import_module(f"{__package__}.from_skops").load(path, trust)
    except (InputError, MemoryError):
        raise
    except DamageError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    except EOFError:
        raise InputError(f"{path} is damaged: it is cut short") from None
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path} needs the package {error.name}; install it, or put its folder on PYTHONPATH"
        ) from None
    except Exception as error:
        cause = _LIBRARY_PLACE.sub("", str(error).strip().partition("\n")[0][:400])[:200]
        raise InputError(f"{path} is not a model that can be read: {cause}") from None
