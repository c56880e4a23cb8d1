"""Records as a DataFrame."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from contrastive_trees.answers.labels import as_given
from contrastive_trees.answers.recording import Record
from contrastive_trees.app.outputs.columns import Columns, dtypes_of


def to_frame(records: Iterable[Record]) -> Any:
    """A DataFrame of the records of `explain_rows`, with the columns of `--output`.

    Its index holds the rows' ids, or else their positions, so that it joins with the data.
    """
    every = list(records)
    columns = Columns(every)
    frame = pd.DataFrame(columns.rows(every), columns=list(columns.types), dtype=object)
    frame = frame.astype(dtypes_of(columns.types)).infer_objects()
    ids = [record.get("id", record["row"]) for record in every]
    # Beside a missing id, pandas would turn whole numbers into floats.
    frame.index = pd.Index(
        list(map(as_given, ids)),
        dtype=object if any(each is None for each in ids) else None,
    )
    if "id" not in frame:
        return frame
    levels = frame.index.nlevels
    names = next((each["id_names"] for each in every if "id_names" in each), ["id"])
    frame = frame.drop(columns="id") if levels == 1 else frame
    return frame.rename_axis(names) if len(names) == levels else frame
