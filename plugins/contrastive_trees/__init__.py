"""Explains tree models in the user's own columns and units."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from contrastive.variables import Costs, Limits

if TYPE_CHECKING:
    from contrastive_trees.answers.answer import Answer
    from contrastive_trees.app.outputs.columns import to_frame
    from contrastive_trees.audits.audit import Audit
    from contrastive_trees.audits.finding import Finding
    from contrastive_trees.conformance import check_reader
    from contrastive_trees.explainer import Explainer
    from contrastive_trees.readers.family import Family, Tree
    from contrastive_trees.readers.files import load_model
    from contrastive_trees.readers.links import Link, regression, softmax
    from contrastive_trees.readers.registry import ModelReader, register_reader

__all__ = [
    "Answer",
    "Audit",
    "Costs",
    "Explainer",
    "Family",
    "Finding",
    "Limits",
    "Link",
    "ModelReader",
    "Tree",
    "check_reader",
    "load_model",
    "register_reader",
    "regression",
    "softmax",
    "to_frame",
]
_MODULE_OF = {
    "Answer": "answers.answer",
    "Audit": "audits.audit",
    "Finding": "audits.finding",
    "Explainer": "explainer",
    "load_model": "readers.files",
    "to_frame": "app.outputs.columns",
    # For the author of a model reader.
    "Family": "readers.family",
    "Tree": "readers.family",
    "Link": "readers.links",
    "regression": "readers.links",
    "softmax": "readers.links",
    "ModelReader": "readers.registry",
    "register_reader": "readers.registry",
    "check_reader": "conformance",
}


def __getattr__(name: str) -> Any:
    """Imports a public name on first use, since most commands never need scikit-learn or pandas."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
