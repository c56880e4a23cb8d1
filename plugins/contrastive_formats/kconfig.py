"""Kconfig's `.config`, as the literals that it states. `y`, `m` and any other value are on."""

import re
from pathlib import Path

from contrastive import Formula, InputError, Literal, cnf_formula
from contrastive.textfiles import read_text

_SET = re.compile(r"(?:export\s+)?(\w+)\s*=\s*(.*)")
_NOT_SET = re.compile(r"#\s*(\w+) is not set")


def read_config(path: Path) -> Formula:
    values: dict[str, bool] = {}
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), start=1):
        if found := _NOT_SET.fullmatch(line):
            values[found[1]] = False
        elif found := _SET.fullmatch(line):
            values[found[1]] = (
                found[2].partition("#")[0].strip() != "n"
            )  # As in Kconfig, the last counts.
        elif line and not line.startswith("#"):
            raise InputError(f"{path}:{number}: expected NAME=VALUE, found {line[:40]!r}")
    if not values:
        raise InputError(f"{path} has no option")
    return cnf_formula((Literal(*each),) for each in values.items())
