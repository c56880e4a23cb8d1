"""Judges answers by exhaustive search through the model's own `predict`, and nothing of ours."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

SIZES = {"years": 12, "income": 10, "debts": 5, "home": 3}


def fitted(model, recode=lambda grid: grid, seed=0, **fit):
    """A model, its data, and every row that can be made of the data's values."""
    grid = pd.DataFrame(product(*map(range, SIZES.values())), columns=list(SIZES))
    random = np.random.default_rng(seed)
    rows = random.choice(len(grid), 500, replace=False)
    score = grid.years / 3 + grid.income / 3 - 0.7 * grid.debts + 2.4 * (grid.home == 0)
    target = (score.to_numpy()[rows] + random.normal(0, 0.4, len(rows)) > 2.9).astype(int)
    grid = recode(grid)
    data = take(grid, rows)
    return model.fit(data, target, **fit), data, grid


def take(table, rows):
    is_frame = isinstance(table, pd.DataFrame)
    return table.iloc[rows].reset_index(drop=True) if is_frame else table[rows]


def cells(table):
    """Comparable values, in which None and NaN differ."""
    dense = table.toarray() if sparse.issparse(table) else table
    return pd.DataFrame(dense).astype(object).map(repr).to_numpy()


def as_data(data, row, answer):
    """The row with the answer's changes, in the data's container and, if they fit, its dtypes."""
    if not isinstance(data, pd.DataFrame):
        values = np.array([list(answer.example.values())], dtype=object)
        fits = data.dtype.kind not in "iu" or (values % 1 == 0).all()
        values = values.astype(data.dtype if fits else float)
        return sparse.csr_matrix(values) if sparse.issparse(data) else values
    changed = take(data, [row])
    for name in answer.changed:
        value = pd.Series([answer.example[name]])
        fits = not pd.api.types.is_integer_dtype(data[name]) or value[0] % 1 == 0
        changed[name] = value.astype(data[name].dtype) if fits else value
    return changed


def assert_fewest(explainer, model, data, grid, rows=range(12)):
    """No row of the grid gets the other class with fewer changes, and each example gets it."""
    own, everywhere, values, others = (
        model.predict(data),
        model.predict(grid),
        cells(data),
        cells(grid),
    )
    for row in rows:
        answer = explainer.explain(row, kind="difference", time_limit=None)
        differs = others != values[row]
        is_blanked = (differs & np.isin(others, ["None", "nan", "<NA>"])).any(axis=1)
        counts = differs.sum(axis=1)[(everywhere != own[row]) & ~is_blanked]
        assert answer.predicted == own[row]
        assert answer.status == "optimal" or (answer.status, len(counts)) == ("unsolvable", 0)
        if answer.status == "optimal":
            assert len(answer.changed_features) <= min(counts, default=np.inf)
            assert model.predict(as_data(data, row, answer))[0] == answer.foil
