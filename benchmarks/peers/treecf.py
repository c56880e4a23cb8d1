"""treecf's exact search for the least distance plus a fee for each changed feature."""

import warnings
from time import perf_counter
from typing import Any

import numpy as np
import treecf


def run(model: str, scales: list[float], questions: Any, time_limit: int) -> dict[str, Any]:
    """Returns the set-up time, and for each question its time, its row and any proved cost."""
    warnings.simplefilter("ignore")
    started = perf_counter()
    explainer = treecf.Explainer(model, normalizers=np.array(scales))
    setup, answers = perf_counter() - started, []
    for row, foil, threshold, fee in questions:
        target = treecf.Target.probability(op=">=" if foil else "<=", value=threshold)
        started = perf_counter()
        result = explainer.explain(
            np.array(row),
            target,
            "exact",
            time_limit,
            sparsity_weight=fee,
            seed=0,
            node_budget=10**12,
        )
        seconds = min(perf_counter() - started, time_limit)
        proved = getattr(result, "proof", "") == "optimal"
        changes = (result.n_changed, result.distance) if proved else None
        answers.append({"seconds": seconds, "changes": changes})
        answers[-1]["row"] = result.x_cf.tolist() if hasattr(result, "x_cf") else None
    return {"setup": setup, "answers": answers}
