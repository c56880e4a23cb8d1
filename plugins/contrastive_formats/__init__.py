"""Readers of other tools' formats. Each gives way to another plugin's for the same suffix."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from contrastive import Formula, Reader, hookimpl
from contrastive.rules import Rulebook
from contrastive_formats.circuits.aiger import read_aiger
from contrastive_formats.circuits.bench import read_bench
from contrastive_formats.circuits.blif import read_blif
from contrastive_formats.circuits.pla import read_pla
from contrastive_formats.kconfig import read_config

_OF_RULES = {
    (".uvl",): "uvl.read_uvl",
    (".xml", ".dmn"): "by_root.read_xml",
    (".csv", ".tsv"): "tables.read_csv",
    (".xlsx", ".xlsm"): "tables.read_workbook",
}


@hookimpl
def contrastive_readers() -> list[Reader]:
    return [
        Reader((".aag", ".aig"), read_aiger, gives_way=True),
        Reader((".bench",), read_bench, gives_way=True),
        Reader((".blif",), read_blif, gives_way=True),
        Reader((".pla",), read_pla, gives_way=True),
        Reader((".lp",), _read_program, gives_way=True),
        Reader((".config", ".config.old", "defconfig"), read_config, gives_way=True),
        *(Reader.of_rules(ends, _lazily(name), gives_way=True) for ends, name in _OF_RULES.items()),
    ]


def _lazily(name: str) -> Callable[[Path], Rulebook]:
    """Every command loads this plugin, and few read these formats."""
    module, function = name.split(".")
    return lambda path: getattr(import_module(f"{__name__}.{module}"), function)(path)


def _read_program(path: Path, output: object = None) -> Formula:
    from contrastive_formats.programs.reader import read_program  # Importing clingo takes a while.

    return read_program(path, output)
