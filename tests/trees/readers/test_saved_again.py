"""Model files that an editor, a script, or git on Windows has saved again."""

import json

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost

from contrastive import InputError
from contrastive_trees import load_model

ROWS = np.random.default_rng(0).normal(size=(80, 2))
BOOSTER = lightgbm.train({"verbose": -1}, lightgbm.Dataset(ROWS, ROWS.sum(axis=1)), 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lightgbm_with_windows_line_ends(write, encoding):
    path = write("m.txt", BOOSTER.model_to_string().replace("\n", "\r\n").encode(encoding))
    assert load_model(path).predict(ROWS).tolist() == BOOSTER.predict(ROWS).tolist()


def test_lightgbm_with_a_nul(write):
    text = BOOSTER.model_to_string().replace("end of trees", "end of trees\0")
    with pytest.raises(InputError, match="not text"):
        load_model(write("m.txt", text))


def test_lightgbm_with_trailing_spaces(write):
    path = write("m.txt", BOOSTER.model_to_string().replace("\n", " \t\n"))
    assert load_model(path).predict(ROWS).tolist() == BOOSTER.predict(ROWS).tolist()


def test_linear_leaves_keep_their_own_spaces(write):
    data = lightgbm.Dataset(ROWS, ROWS.sum(axis=1))
    linear = lightgbm.train({"verbose": -1, "linear_tree": True}, data, 2)
    loaded = load_model(write("m.txt", linear.model_to_string()))
    assert loaded.predict(ROWS).tolist() == linear.predict(ROWS).tolist()


def test_lightgbm_cut_anywhere_after_its_trees(write):
    text = BOOSTER.model_to_string()
    for length in range(text.index("end of trees"), len(text), 7):
        try:
            loaded = load_model(write("m.txt", text[:length]))
        except InputError:
            continue
        assert (
            text[:length].rstrip().endswith("end of trees") or "end of parameters" in text[:length]
        )
        assert loaded.predict(ROWS).tolist() == BOOSTER.predict(ROWS).tolist()


FRAME = pd.DataFrame(ROWS, columns=["größe", 'a "b" \\ 😀'])
XGBOOST = xgboost.XGBRegressor(n_estimators=2).fit(FRAME, ROWS.sum(axis=1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_xgboost_through_another_json_writer(write, encoding):
    XGBOOST.save_model(path := write("m.json", ""))
    path.write_text(json.dumps(json.loads(path.read_bytes()), indent=2), encoding)
    assert load_model(path).predict(FRAME).tolist() == XGBOOST.predict(FRAME).tolist()


@pytest.mark.parametrize(("name", "form"), [("m.json", "ubj"), ("m.ubj", "json")])
def test_xgboost_under_its_other_suffix(write, name, form):
    loaded = load_model(write(name, XGBOOST.get_booster().save_raw(form)))
    assert loaded.inplace_predict(FRAME).tolist() == XGBOOST.predict(FRAME).tolist()


def test_catboost_with_a_byte_order_mark(write):
    catboost = pytest.importorskip("catboost")
    model = catboost.CatBoostRegressor(iterations=2, verbose=0, allow_writing_files=False)
    model.fit(ROWS, ROWS.sum(axis=1)).save_model(str(path := write("m.json", "")), "json")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert load_model(path).predict(ROWS) == pytest.approx(model.predict(ROWS))


@pytest.mark.parametrize("name", ["m.pkl.gz", "m.joblib.xz", "m.sav", "model"])
def test_a_pickle_under_any_name_needs_trust(tmp_path, name):
    joblib.dump(BOOSTER, path := tmp_path / name)
    with pytest.raises(InputError, match="pass --trust"):
        load_model(path)
    assert load_model(path, trust=True).predict(ROWS).tolist() == BOOSTER.predict(ROWS).tolist()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.ubj", "", "m.ubj is empty"),
        ("m.pkl", b"\x80\x04", "it is cut short"),
        ("m.json", f"[{XGBOOST.get_booster().get_dump(dump_format='json')[0]}]", "save_model"),
        ("m.json", XGBOOST.get_booster().save_config(), "save_model"),
        ("m.json", json.dumps(BOOSTER.dump_model()), "save_model"),
    ],
    ids=["empty", "cut", "dump", "configuration", "lightgbm's dump"],
)
def test_what_is_no_model_is_refused_with_the_cause(write, name, content, cause):
    with pytest.raises(InputError, match=cause):
        load_model(write(name, content), trust=True)


@pytest.mark.parametrize("name", ["model", "m.bin", "m.json", "m.txt"])
def test_a_librarys_own_file_under_any_name(write, name):
    loaded = load_model(write(name, BOOSTER.model_to_string()))
    assert loaded.predict(ROWS).tolist() == BOOSTER.predict(ROWS).tolist()
    loaded = load_model(write(name, XGBOOST.get_booster().save_raw()))
    assert loaded.inplace_predict(FRAME).tolist() == XGBOOST.predict(FRAME).tolist()


@pytest.mark.parametrize("suffix", [".json", ".ubj", ".skops"])
def test_an_xgboost_that_would_lose_the_base_score_does_not_load_the_file(
    tmp_path, monkeypatch, suffix
):
    xgboost = pytest.importorskip("xgboost", minversion="3.1")
    model, path = (
        xgboost.XGBClassifier(n_estimators=1).fit([[0], [1], [2]], [0, 1, 1]),
        tmp_path / f"m{suffix}",
    )
    skops.io.dump(model, path) if suffix == ".skops" else model.save_model(path)
    monkeypatch.setattr(xgboost, "__version__", "3.0.5")
    with pytest.raises(InputError, match="upgrade XGBoost"):
        load_model(path)
