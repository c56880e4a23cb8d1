"""Whatever the values and the format, the command scores a row as the model scores the frame."""

import random
import unicodedata

import catboost
import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

from support import seeds, sweep
from zoo import lgbm, tree, xgb

ROWS = 120
WORDS = [
    ["01", "1", "001", "10"],
    ["NA", "EU", "None", "null", "nan"],
    ["true", "false", "TRUE", "maybe"],
    ["?", "-", "n/a", "x"],
    [" a", "a", "a ", "b"],
    ["1.0", "1.50", "1e3", "1,200"],
    ["Łódź", unicodedata.normalize("NFD", "Köln"), "Москва", "a\xa0b"],
    ['say "hi"', "a,b", "a;b", "two\nlines"],
    ["2024-01-01", "2024-01-02", "31.01.2026"],
    ["Own", "own", "OWN"],
]
OTHERS = [[7, 10, 300], [True, False], [0.5, 1.25, 2.0], list(pd.date_range("2024", periods=3))]


def encoded(encoder, model, columns=("first", "second")):
    steps = make_column_transformer((encoder, list(columns)), remainder="passthrough")
    return make_pipeline(steps, model)


def cat(**options):
    settings = {"depth": 3, "learning_rate": 0.5, "verbose": 0, "allow_writing_files": False}
    return catboost.CatBoostClassifier(
        12, cat_features=["first", "second"], thread_count=1, **settings, **options
    )


FAMILIES = {
    "one-hot tree": lambda: encoded(OneHotEncoder(handle_unknown="ignore"), tree(0)),
    "ordinal forest": lambda: encoded(OrdinalEncoder(), RandomForestClassifier(3, random_state=0)),
    "imputed, target-encoded": lambda: encoded(
        make_pipeline(SimpleImputer(strategy="most_frequent"), TargetEncoder(cv=2)), lgbm(0)
    ),
    "without names": lambda: encoded(OneHotEncoder(handle_unknown="ignore"), tree(0), (0, 1)),
    "histogram boosting": lambda: HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2),
    "xgboost": lambda: xgb(0),
    "lightgbm": lambda: lgbm(0),
    "catboost, counters": cat,
    "catboost, one-hot": lambda: cat(one_hot_max_size=9),
}
NATIVE = ("histogram boosting", "xgboost", "lightgbm")
FORMATS = {
    "t.csv": lambda table, path: table.to_csv(path, index=False),
    "t.tsv": lambda table, path: table.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "de.csv": lambda table, path: table.to_csv(path, sep=";", decimal=",", index=False),
    "t.csv.gz": lambda table, path: table.to_csv(path),
    "t.xlsx": lambda table, path: table.to_excel(path, index=False),
    "t.parquet": lambda table, path: table.to_parquet(path),
}


def awkward(family, chance):
    sorts = [*WORDS, *OTHERS]
    if family.startswith("catboost"):
        sorts = [*WORDS, OTHERS[0]]
    elif family in NATIVE or family.startswith("imputed"):
        sorts = [each for each in WORDS if family != "xgboost" or "".join(each).isascii()]
    columns = {}
    for name in ("first", "second"):
        values = chance.choice(sorts)
        has_blanks = values in WORDS and "catboost" not in family and chance.random() < 0.4
        columns[name] = pd.Series(chance.choices([*values, *[np.nan] * has_blanks], k=ROWS))
    table = pd.DataFrame({**columns, "amount": [chance.randint(0, 9999) / 4 for _ in range(ROWS)]})
    effects = sum(
        table[name].factorize()[0] * weight for name, weight in (("first", 2), ("second", 1))
    )
    target = ((effects + (table.amount > 1200)) % 4 > 1).astype(int)
    return table.astype(dict.fromkeys(columns if family in NATIVE else (), "category")), target


@pytest.mark.parametrize("seed", seeds())
@pytest.mark.parametrize("family", sweep(FAMILIES, 2))
def test_scores_are_the_models_own(cli, tmp_path, family, seed):
    table, target = awkward(family, random.Random(f"{family}/{seed}"))
    given = table.to_numpy(dtype=object) if family == "without names" else table
    own = (model := FAMILIES[family]().fit(given, target)).predict_proba(given)[:20, 1]
    joblib.dump(model, tmp_path / "m.joblib")
    for name, save in FORMATS.items():
        save(table, tmp_path / name)
        options = ("--model", tmp_path / "m.joblib", "--trust", "--kind", "difference", "--json")
        outcome = cli("explain", tmp_path / name, "--rows", "0:20", *options)
        assert outcome.code == 0, (name, outcome.err, outcome.out[:500])
        assert [each["score"] for each in outcome.lines] == pytest.approx(own, abs=1e-6), name
