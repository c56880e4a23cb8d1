"""Rows share calls of `predict`, and nothing else about them shows it."""

import time
from itertools import count, cycle, islice

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from contrastive_trees import Explainer, Limits
from contrastive_trees.answers import batch, recording
from contrastive_trees.search.tree_searcher import TreeSearcher
from contrastive_trees.translation.translation import Translation

DATA, CLASSES = load_wine(return_X_y=True, as_frame=True)
TREE = DecisionTreeClassifier(random_state=0).fit(DATA, CLASSES)
FOREST = RandomForestClassifier(7, max_depth=3, random_state=0).fit(DATA, CLASSES)


def timeless(records):
    return [{k: v for k, v in each.items() if k not in ("row", "seconds")} for each in records]


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(recording, "LONGEST_SECONDS", 1e6)


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        (TREE, {}),
        (TREE, {"kind": "separator"}),
        (FOREST, {}),
        (FOREST, {"limits": Limits(move_by={"proline": (-300, 300)})}),
    ],
)
def test_records_are_the_answers_of_explain(model, asked):
    rows = DATA[::9].copy()
    rows.iloc[::4, 0] = np.nan
    records = Explainer(model, DATA).explain_rows(rows.to_numpy(), **asked)
    alone = Explainer(model, DATA)
    answers = (alone.explain(row, **asked) for row in rows.to_numpy())
    assert timeless(records) == timeless(each.to_dict() for each in answers)


def test_rows_share_calls_and_a_fault_stays_in_its_row(monkeypatch, patient):
    explainer, predict, calls = Explainer(TREE, DATA), Translation.predict, []
    spoilt = DATA.iloc[20].tolist()

    def picky(self, rows, *more, **keywords):
        calls.append(len(rows))
        if spoilt in rows:
            raise RuntimeError("not this one")
        return predict(self, rows, *more, **keywords)

    monkeypatch.setattr(Translation, "predict", picky)
    statuses = [each["status"] for each in explainer.explain_rows(range(70))]
    assert statuses == ["optimal"] * 20 + ["failed"] + ["optimal"] * 49
    assert len(calls) < 30


def test_a_slow_row_holds_back_no_other(monkeypatch):
    explainer, search, seen = Explainer(TREE, DATA), TreeSearcher.changes, []
    expected, rows = timeless(explainer.explain_rows(range(10))), iter(range(10))

    def endless_until_the_others_are_out(self, change):
        while rows.__length_hint__() == 4 and len(seen) < 5:
            self.clock.check()
            time.sleep(0.01)
        return search(self, change)

    monkeypatch.setattr(TreeSearcher, "changes", endless_until_the_others_are_out)
    for record in explainer.explain_rows(rows):
        seen.append(record)
    assert timeless(seen) == expected


@pytest.mark.parametrize(("stop", "jobs"), [(KeyboardInterrupt, 1), (OSError, 1), (OSError, 2)])
def test_rows_that_are_done_outlive_an_interruption(stop, jobs, patient):
    def rows():
        yield from range(12)
        raise stop

    seen = []
    with parallel_config(backend="threading"), pytest.raises(stop):
        for record in Explainer(TREE, DATA).explain_rows(rows(), jobs=jobs):
            seen.append(record["row"])
    assert seen == list(range(12))


@pytest.mark.parametrize("jobs", [1, 2])
def test_endless_rows_flow_in_order_and_are_not_read_far_ahead(jobs, monkeypatch):
    monkeypatch.setattr(batch, "_ROWS_AHEAD", 10)
    read = count()
    rows = (row for row, _ in zip(cycle(range(30)), read))
    with parallel_config(backend="threading"):
        records = Explainer(TREE, DATA).explain_rows(rows, jobs=jobs)
        assert [each["row"] for each in islice(records, 60)] == [*range(30)] * 2
        records.close()
    assert next(read) <= 80 + recording.MOST_ROWS


def test_a_chunk_of_several_batches_comes_back_whole(monkeypatch):
    monkeypatch.setattr(recording, "LONGEST_SECONDS", 0)
    with parallel_config(backend="threading"):
        records = list(Explainer(TREE, DATA).explain_rows(range(60), jobs=2))
    assert [(each["row"], each["status"]) for each in records] == [
        (n, "optimal") for n in range(60)
    ]
