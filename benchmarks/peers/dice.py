"""DiCE's default method, which samples changes at random and then makes them sparse."""

import warnings
from time import perf_counter
from typing import Any

import dice_ml
import pandas as pd


class _Scores:
    """Wraps the model for DiCE, which hands over categories as objects."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def predict_proba(self, rows: Any) -> Any:
        return self._model.predict_proba(rows.to_numpy(float))


def run(model: Any, table: Any, categories: list[int], rows: Any) -> list[Any]:
    """Returns for each row the changed row, or None, and the seconds that it took."""
    warnings.simplefilter("ignore")
    frame = pd.DataFrame(table).astype(int).rename(columns=lambda column: f"x{column}")
    words = [f"x{column}" for column in categories]
    frame = frame.astype(dict.fromkeys(words, str))
    numbers = [name for name in frame if name not in words]
    classes = model.predict(table)
    data = dice_ml.Data(
        dataframe=frame.assign(y=classes), continuous_features=numbers, outcome_name="y"
    )
    dice, answers = dice_ml.Dice(data, dice_ml.Model(_Scores(model), backend="sklearn")), []
    for row in rows:
        started = perf_counter()
        try:
            result = dice.generate_counterfactuals(frame.iloc[[row]], 1, 1, random_seed=0)
            changed = (
                result.cf_examples_list[0].final_cfs_df_sparse.iloc[0, :-1].astype(float).tolist()
            )
        except Exception:  # It raises when it finds none.
            changed = None
        answers.append((changed, perf_counter() - started))
    return answers
