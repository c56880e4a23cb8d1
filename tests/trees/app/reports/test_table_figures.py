"""The figures and the groups of a table's report."""

import numpy as np
import pandas as pd
import pytest

from contrastive_trees.app.reports.groups import Grouping
from contrastive_trees.app.reports.summary import Summary


def summary_of(costs):
    summary = Summary()
    for n, cost in enumerate(costs):
        record = {"kind": "difference", "status": "optimal", "size": 2, "cost": cost}
        summary.add(record | {"changed_features": ["usual" if n else "rare"]})
    return summary


def test_a_part_is_neither_all_nor_nothing():
    assert summary_of([1.5] * 477).ranking() == [("usual", 476, "99.8%"), ("rare", 1, "0.2%")]


@pytest.mark.parametrize("seed", range(5))
def test_the_spread_counts_every_row_once(seed):
    costs = [float(f"{x:.3g}") for x in np.random.default_rng(seed).lognormal(size=1 + seed * 50)]
    summary = summary_of(costs)
    expected = np.quantile(costs, np.linspace(0, 1, 5), method="inverted_cdf")
    assert summary.quartiles() == expected.tolist()
    assert sum(count for _, count in summary.histogram()) == len(costs)


def test_a_cost_on_an_edge_is_in_the_bar_that_starts_there():
    bars = dict(summary_of([0.1, 0.3, 0.3, 0.7, 1.0, 900.0]).histogram())
    assert (bars["0 to under 0.5"], bars["1 to under 1.5"], bars["3.5 or more"]) == (3, 1, 1)


@pytest.mark.parametrize("form", [int, str])
def test_many_numbers_form_bands_and_missing_ones_a_group(form):
    grouping = Grouping(pd.Series([*map(form, range(100)), None], name="age"))
    labels = [grouping.labels[grouping.place_of(row)] for row in (0, 19, 20, 99, 100)]
    assert labels == ["0 to 19", "0 to 19", "20 to 39", "80 to 99", "missing"]


def test_the_rarest_of_many_texts_share_a_group():
    grouping = Grouping(pd.Series([*map(str, range(50)), "big", "big"], name="town"))
    assert grouping.labels[grouping.place_of(51)] == "big"
    assert grouping.labels[grouping.place_of(49)] == "the other 32 values"
    assert grouping.value_of(49) == "49"
