"""The records of a table's rows as a DataFrame."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from contrastive_trees.answers.labels import as_given
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import Columns


def to_frame(records: Iterable[Record]) -> Any:
    """Returns a DataFrame of the records of `explain_rows`, with the columns of `--output`.

    Its index holds the rows' ids, or else their positions, so that it joins with the data.
    """
    records = list(records)
    columns = Columns(records)
    frame = pd.DataFrame(columns.rows(records), columns=list(columns.types), dtype=object)
    frame = frame.astype(columns.dtypes).infer_objects()
    ids = [record.get("id", record["row"]) for record in records]
    # Beside a missing id, pandas would turn whole numbers into floats.
    has_missing_id = any(label is None for label in ids)
    frame.index = pd.Index(list(map(as_given, ids)), dtype=object if has_missing_id else None)
    if "id" not in frame:
        return frame
    levels = frame.index.nlevels
    names = next((record["id_names"] for record in records if "id_names" in record), ["id"])
    frame = frame.drop(columns="id") if levels == 1 else frame
    return frame.rename_axis(names) if len(names) == levels else frame
