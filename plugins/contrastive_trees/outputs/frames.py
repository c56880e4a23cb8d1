"""Records as a DataFrame."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from contrastive_trees.columns.labels import as_given
from contrastive_trees.outputs.columns import Columns
from contrastive_trees.recording import Record

_DTYPES = {bool: "boolean", int: "Int64", float: "float64"}


def to_frame(records: Iterable[Record]) -> Any:
    """A DataFrame of the records of `explain_rows`, with the columns of `--output`.

    Its index holds the rows' ids, or else their positions, so that it joins with the data.
    """
    every = list(records)
    columns = Columns(every)
    frame = pd.DataFrame(columns.rows(every), columns=list(columns.types), dtype=object)
    dtypes = {name: _DTYPES[kind] for name, kind in columns.types.items() if kind in _DTYPES}
    frame = frame.astype(dtypes).infer_objects()
    ids = [record.get("id", record["row"]) for record in every]
    # Beside a missing id, pandas would turn whole numbers into floats.
    frame.index = pd.Index(
        list(map(as_given, ids)),
        dtype=object if any(each is None for each in ids) else None,
    )
    if "id" in frame and frame.index.nlevels == 1:
        frame = frame.drop(columns="id").rename_axis("id")
    return frame
