"""Explains tree models in the user's own columns and units."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from contrastive_trees.answers.answer import Answer
    from contrastive_trees.conformance import check_reader
    from contrastive_trees.explainer import Explainer
    from contrastive_trees.models.family import Family, Tree
    from contrastive_trees.models.links import Link, regression, softmax
    from contrastive_trees.models.loading import load_model
    from contrastive_trees.models.readers import ModelReader, register_reader
    from contrastive_trees.outputs.frames import to_frame
    from contrastive_trees.questions.costs import Costs
    from contrastive_trees.questions.limits import Limits

__all__ = [
    "Answer",
    "Costs",
    "Explainer",
    "Family",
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
_HOMES = {
    "Answer": "answers.answer",
    "Costs": "questions.costs",
    "Explainer": "explainer",
    "Limits": "questions.limits",
    "load_model": "models.loading",
    "to_frame": "outputs.frames",
    # For the author of a model reader.
    "Family": "models.family",
    "Tree": "models.family",
    "Link": "models.links",
    "regression": "models.links",
    "softmax": "models.links",
    "ModelReader": "models.readers",
    "register_reader": "models.readers",
    "check_reader": "conformance",
}


def __getattr__(name: str) -> Any:
    # Every command imports this package, and most never need scikit-learn or pandas.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
