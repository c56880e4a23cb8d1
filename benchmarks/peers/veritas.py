"""Veritas on two copies of the trees that test one feature, the first of them negated."""

from time import perf_counter
from typing import Any

import veritas
import xgboost


def run(model: str, features: list[int], time_limit: int) -> list[dict[str, Any]]:
    """Returns for each feature its greatest effect, or None without a proof, and the time."""
    booster = xgboost.Booster(model_file=model)
    whole, answers = veritas.get_addtree(booster, silent=True), []
    for feature in features:
        started, testing = perf_counter(), veritas.AddTree(1, veritas.AddTreeType.REGR)
        for tree in whole:
            inner = filter(tree.is_internal, range(tree.num_nodes()))
            if any(tree.get_split(node).feat_id == feature for node in inner):
                testing.add_tree(tree)
        names = veritas.FeatMap([f"f{column}" for column in range(booster.num_features())])
        for column in set(range(booster.num_features())) - {feature}:
            names.use_same_id_for(
                names.get_index(f"f{column}", 0), names.get_index(f"f{column}", 1)
            )
        both = names.transform(testing, 1).concat_negated(names.transform(testing, 0))
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        config.stop_when_optimal, config.max_memory = True, 3 * 2**30
        search = config.get_search(both)
        while (
            perf_counter() - started < time_limit
            and search.step_for(0.1, 100) == veritas.StopReason.NONE
        ):
            pass
        is_proved = search.num_solutions() > 0 and search.is_optimal()
        value = search.get_solution(0).output if is_proved else None
        answers.append(
            {"value": value, "seconds": perf_counter() - started if is_proved else time_limit}
        )
    return answers
