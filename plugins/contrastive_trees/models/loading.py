"""Model files. Those that can run code when they are loaded need the user's trust."""

from importlib import import_module
from pathlib import Path
from typing import Any

from contrastive import InputError, unknown
from contrastive.textfiles import file_errors

_PICKLES = (".pkl", ".pickle", ".joblib")
_OWN_FORMATS = {".json": "xgboost", ".ubj": "xgboost", ".txt": "lightgbm", ".lgb": "lightgbm"}
# Trees are safe to load because their node indices are checked before any prediction.
_HARMLESS = {
    "builtins.object",
    "collections.OrderedDict",
    "collections.defaultdict",
    "functools.partial",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.compose._column_transformer._RemainderColsList",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
    "sklearn.utils.validation.check_array",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
}


def load_model(path: str | Path, trust: bool = False) -> Any:
    """Read a .skops file, one of XGBoost's or LightGBM's own or, with `trust`, a pickle."""
    path = Path(path)
    suffix = path.suffix.lower()
    with file_errors("read", path):
        path.open("rb").close()
    if suffix not in (suffixes := (".skops", *_OWN_FORMATS, *_PICKLES)):
        raise unknown("model file type", suffix, suffixes)
    if suffix in _PICKLES and not trust:
        raise InputError(
            f"{path} can run any code when it is loaded; "
            "pass --trust if you know its source, or save the model with skops"
        )
    try:
        if suffix in _PICKLES:
            return import_module("joblib").load(path)
        if suffix in _OWN_FORMATS:
            return import_module(f"{__package__}.from_{_OWN_FORMATS[suffix]}").load(path)
        return _load_skops(path, trust)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"{path} needs the package {error.name}; install it first") from None
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"{path} is not a model that can be read: {cause}") from None


def _load_skops(path: Path, trust: bool) -> Any:
    from skops import io

    types = io.get_untrusted_types(file=path)
    if not trust and (strange := sorted(set(types) - _HARMLESS)):
        raise InputError(
            f"{path} holds {', '.join(strange)}, which could run code; "
            "pass --trust if you know its source"
        )
    return io.load(path, trusted=types)
