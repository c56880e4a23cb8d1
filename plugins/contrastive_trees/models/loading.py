"""Model files. Those that can run code when they are loaded need the user's trust."""

from importlib import import_module
from pathlib import Path
from typing import Any

from contrastive import InputError
from contrastive.textfiles import file_errors
from contrastive_trees.models.damage import (
    DamageError,
    check_objects,
)
from contrastive_trees.models.readers import loader_of

_PICKLES = (".pkl", ".pickle", ".joblib")


def load_model(path: str | Path, trust: bool = False) -> Any:
    """Read a .skops file, one in a library's own format or, with `trust`, a pickle."""
    path = Path(path)
    suffix = path.suffix.lower()
    with file_errors("read", path):
        path.open("rb").close()
    if suffix in _PICKLES and not trust:
        raise InputError(
            f"{path} can run any code when it is loaded; "
            "pass --trust if you know its source, or save the model with skops"
        )
    try:
        if suffix in _PICKLES:
            check_objects(model := import_module("joblib").load(path))
            return model
        if suffix != ".skops":
            return loader_of(path, (".skops", *_PICKLES))(path)
        return import_module(f"{__package__}.from_skops").load(path, trust)
    except (InputError, MemoryError):
        raise
    except DamageError as error:
        raise InputError(f"{path} is damaged: {error}") from None
    except ModuleNotFoundError as error:
        raise InputError(f"{path} needs the package {error.name}; install it first") from None
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path} is not a model that can be read: {cause}") from None
