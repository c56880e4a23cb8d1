"""OCEAN's constraint programming explainer, counting changed features."""

import warnings
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from ocean import ConstraintProgrammingExplainer
from ocean.abc import Mapper
from ocean.feature import Feature


def run(model: Any, ranges: Any, rows: Any, foils: list[int], time_limit: int) -> dict[str, Any]:
    """Returns the set-up time, and for each row its time, its example and whether it is proved."""
    warnings.simplefilter("ignore")
    features = {
        f"x{column}": Feature(Feature.Type.CONTINUOUS, levels=(low - 0.5, high + 0.5))
        for column, (low, high) in enumerate(ranges)
    }
    started = perf_counter()
    explainer = ConstraintProgrammingExplainer(
        model, mapper=Mapper(features, columns=pd.Index(features))
    )
    setup, answers = perf_counter() - started, []
    for row, foil in zip(rows, foils, strict=True):
        started = perf_counter()
        try:
            result = explainer.explain(
                np.array(row), y=foil, norm=0, max_time=time_limit, num_workers=1
            )
        except RuntimeError:  # Its way of saying that time ran out with no answer.
            result = None
        seconds, proved = perf_counter() - started, explainer.get_solving_status() == "OPTIMAL"
        example = None if result is None else np.array(result.x, dtype=float).tolist()
        answers.append(
            {"seconds": seconds if proved else time_limit, "proved": proved, "example": example}
        )
        if result is None:
            explainer.cleanup()
    return {"setup": setup, "answers": answers}
