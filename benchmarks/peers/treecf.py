"""treecf's exact search for the least distance plus a fee for each changed feature."""

import warnings
from time import perf_counter
from typing import Any

import numpy as np
import treecf


def run(model: str, scales: list[float], questions: Any, time_limit: int) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    started = perf_counter()
    explainer = treecf.Explainer(model, normalizers=np.array(scales))
    setup, answers = perf_counter() - started, []
    for row, foil, threshold, fee in questions:
        target = treecf.Target.probability(op=">=" if foil else "<=", value=threshold)
        started = perf_counter()
        found = explainer.explain(
            np.array(row),
            target,
            "exact",
            time_limit,
            sparsity_weight=fee,
            seed=0,
            node_budget=10**12,
        )
        seconds, proved = (
            min(perf_counter() - started, time_limit),
            getattr(found, "proof", "") == "optimal",
        )
        changes = (found.n_changed, found.distance) if proved else None
        answers.append({"seconds": seconds, "changes": changes})
        answers[-1]["row"] = found.x_cf.tolist() if hasattr(found, "x_cf") else None
    return {"setup": setup, "answers": answers}
