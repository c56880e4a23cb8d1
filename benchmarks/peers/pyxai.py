"""PyXAI's minimal contrastive and sufficient reasons, with its theory of thresholds on."""

from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np
from pyxai import Explaining, Learning, Tools


def run(model: Any, rows: Any, time_limit: float, is_sufficient: bool = False) -> dict[str, Any]:
    """Returns the set-up time, and for each row its time, any example, and whether it ended."""
    Tools.set_verbose(0)
    started = perf_counter()
    _, imported = Learning.ModelIO.import_models(model, instances_type="tabular")
    names = [f"x{column}" for column in range(len(rows[0]))]
    imported.learner_information.feature_names = [*names, "class"]
    explainer = Explaining.initialize(imported, features_type={"numerical": names})
    setup = perf_counter() - started
    answers: list[dict[str, Any]] = []
    for row in rows:
        started = perf_counter()
        explainer.set_instance(np.array(row))
        if is_sufficient:
            is_proved = _ends_in_time(explainer.minimal_sufficient_reason, time_limit)
            answers.append(
                {"seconds": min(perf_counter() - started, time_limit), "proved": is_proved}
            )
            continue
        if hasattr(model, "estimators_"):
            reason = explainer.minimal_contrastive_reason(time_limit=time_limit)
        else:
            reason = explainer.contrastive_reason()
        seconds = min(perf_counter() - started, time_limit)
        example = _crossing(row, reason, imported.map_id_binaries_to_features) if reason else None
        answers.append({"seconds": seconds, "proved": bool(reason), "example": example})
    return {"setup": setup, "answers": answers}


def _ends_in_time(search: Any, time_limit: float) -> bool:
    """Returns whether a search ends in time. It ignores its own limit, so it gets a process."""
    process = get_context("fork").Process(target=search)
    process.start()
    process.join(time_limit)
    process.kill()
    process.join()
    if process.exitcode and process.exitcode > 0:
        raise RuntimeError("the search failed")
    return process.exitcode == 0


def _crossing(row: list[float], reason: list[int], tests: Any) -> list[float]:
    """Returns the row, moved just across each test that the reason flips."""
    example = list(row)
    for literal in reason:
        column, _, threshold = tests[abs(literal)]
        way = np.float32(-np.inf if row[column - 1] > threshold else np.inf)
        beyond = float(np.nextafter(np.float32(threshold), way))
        example[column - 1] = (min if way < 0 else max)(example[column - 1], beyond)
    return example
