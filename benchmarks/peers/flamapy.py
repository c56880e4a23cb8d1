"""flamapy on a UVL file: reading it, and finding its dead and false-optional features."""

from time import perf_counter
from typing import Any

from flamapy.metamodels.fm_metamodel.transformations import UVLReader
from flamapy.metamodels.pysat_metamodel.operations import (
    PySATDeadFeatures,
    PySATFalseOptionalFeatures,
)
from flamapy.metamodels.pysat_metamodel.transformations import FmToPysat


def run(path: str) -> dict[str, Any]:
    """Returns the names of both kinds of features, and the time without that of the imports."""
    started = perf_counter()
    model = FmToPysat(UVLReader(path).transform()).transform()
    dead = PySATDeadFeatures().execute(model).get_result()
    false_optional = PySATFalseOptionalFeatures().execute(model).get_result()
    return {
        "seconds": perf_counter() - started,
        "dead": {str(feature).strip('"') for feature in dead},
        "false_optional": {str(feature).strip('"') for feature in false_optional},
    }
