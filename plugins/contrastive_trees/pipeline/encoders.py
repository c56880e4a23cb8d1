"""The encoders of category_encoders. Which input each output depends on is found by probing."""

from typing import Any, NamedTuple

import pandas as pd

from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.readers.family import untranslatable


class Encoding(NamedTuple):
    categories: dict[int, list[Any]]
    """By the place of each input that is encoded."""
    sources: list[int]
    """The input of each output."""


def is_encoder(step: Any) -> bool:
    return type(step).__module__.partition(".")[0] == "category_encoders"


def encoding_of(step: Any) -> Encoding:
    """Each category is tried in turn. An output that follows two inputs is refused."""
    names, known = list(step.feature_names_in_), _categories(step)
    usual = dict.fromkeys(names, 0) | {name: own[0] for name, own in known.items()}
    owners: dict[Any, Any] = {}
    outputs = list(step.feature_names_out_)
    for name, own in known.items():
        with undisturbed():
            made = step.transform(pd.DataFrame([usual | {name: each} for each in own]))
        varies = pd.DataFrame(made).nunique(dropna=False) > 1
        for output in (output for output, flag in zip(outputs, varies, strict=True) if flag):
            if owners.setdefault(output, name) != name:
                raise untranslatable(
                    f"{type(step).__name__}, which mixes columns", "encode each alone"
                )
    for output in (each for each in outputs if each not in owners):
        # It is passed through, or differs only for a missing or a new value.
        own = [x for x in known if str(output).startswith(f"{x}_")]
        if output not in names and not own:
            raise untranslatable(f"the output {output!r} of {type(step).__name__}", "drop it")
        owners[output] = output if output in names else max(own, key=lambda x: len(str(x)))
    places = {names.index(name): own for name, own in known.items()}
    return Encoding(places, [names.index(owners[output]) for output in outputs])


def _categories(step: Any) -> dict[Any, list[Any]]:
    mapping = getattr(getattr(step, "ordinal_encoder", None) or step, "mapping", None)
    if isinstance(mapping, list):
        mapping = {each["col"]: pd.Series(each["mapping"]) for each in mapping}
    if not isinstance(mapping, dict) or mapping.keys() != set(step.cols):
        raise untranslatable(
            f"{type(step).__name__}, which keeps no categories", "use another encoder"
        )
    return {name: list(own.index) for name, own in mapping.items()}
