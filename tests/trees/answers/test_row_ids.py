import json

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees import Explainer

DATA = pd.DataFrame({"age": [20, 30, 50], "debt": [1.5, 0.5, 2.5]})
MODEL = DecisionTreeClassifier(random_state=0).fit(DATA, [0, 0, 1])


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index(["007", "=1", "1e3"]), ["007", "=1", "1e3"]),
        (pd.Index(np.array([2**60 + 1, 0, 0])), [2**60 + 1, 0, 0]),
        (pd.Index([0.5, np.nan, 2]), [0.5, None, 2.0]),
        (pd.RangeIndex(3, name="customer"), [0, 1, 2]),
        (pd.date_range("2020-01-01", periods=3), [f"2020-01-0{n}T00:00:00" for n in (1, 2, 3)]),
        (pd.MultiIndex.from_arrays([list("aab"), [1, 2, 1]]), [["a", 1], ["a", 2], ["b", 1]]),
    ],
)
def test_every_record_has_the_label_of_its_row(index, ids):
    data = DATA.set_axis(index)
    explainer = Explainer(MODEL, data)
    for rows in (None, data, [data.iloc[n] for n in range(3)], [data.iloc[[n]] for n in range(3)]):
        records = json.loads(json.dumps([*explainer.explain_rows(rows, foil=1)], allow_nan=False))
        assert [each["status"] for each in records] == ["optimal", "optimal", "skipped"]
        assert [each["id"] for each in records] == ids
        assert all(list(each)[:2] == ["row", "id"] for each in records)
    assert [each["id"] for each in explainer.explain_rows([2, 3, -1])] == [ids[2], None, None]


def test_an_index_that_only_counts_gives_no_id():
    explainer = Explainer(MODEL, DATA)
    for rows in (None, DATA, DATA.to_numpy()):
        assert not any("id" in each for each in explainer.explain_rows(rows))


@pytest.mark.parametrize("index", [[2, 0, 1], list("cab")])
def test_rows_are_picked_by_a_mask_or_by_the_labels_of_the_index(index):
    data = DATA.set_axis(index)
    mask, explainer = data.age != 30, Explainer(MODEL, data)
    labels = [data.index[mask], *([["c", "b"]] if "a" in index else [])]
    for rows in (mask, mask.to_numpy(), mask.tolist(), [0, 2], pd.Series([0, 2]), *labels):
        records = explainer.explain_rows(rows)
        assert [(each["row"], each["id"]) for each in records] == [(0, index[0]), (2, index[2])]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([True, False], "has 2 values, but the data has 3 rows"),
        (pd.Series([True, False, True]), "another index"),
        (["b", "z"], "no row of the data has the label 'z'"),
        (["a"], "several rows have the same label"),
        (pd.Series({"age": 1, "debt": 2}), "this is one row"),
        ({"age": 1, "debt": 2}, "this is one row"),
        ("all", "expected rows"),
    ],
)
def test_an_unclear_choice_of_rows_is_refused_at_once(rows, message):
    with pytest.raises(InputError, match=message):
        Explainer(MODEL, DATA.set_axis(list("aab"))).explain_rows(rows)


@pytest.mark.parametrize("row", [True, "a", 1.0])
def test_only_a_whole_number_is_a_position(row):
    with pytest.raises(InputError, match="or its position"):
        Explainer(MODEL, DATA.set_axis(list("abc"))).explain(row)
