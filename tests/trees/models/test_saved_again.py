"""Model files that an editor, or git on Windows, has saved again."""

import lightgbm
import numpy as np
import pytest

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
