"""The plugin that reads other tools' files: circuits, logic programs, feature models and tables.

If another plugin has a reader for the same suffix, that one is used (`gives_way`).

A `Rulebook` has the variables, rules and decision tables of a file.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from contrastive import Formula, Reader, hookimpl
from contrastive.rules import Rulebook
from contrastive_formats.circuits.aiger import read_aiger
from contrastive_formats.circuits.bench import read_bench
from contrastive_formats.circuits.blif import read_blif
from contrastive_formats.circuits.pla import read_pla
from contrastive_formats.configurations import read_configuration

if TYPE_CHECKING:
    from contrastive import RuleSet

_CONFIGURATIONS = (".config", ".config.old", "defconfig", ".conf")


@hookimpl
def contrastive_readers() -> list[Reader]:
    """Returns a reader for each format, with the suffixes of its files."""
    tables = (".csv", ".tsv", ".xlsx", ".xlsm")
    return [
        Reader((".aag", ".aig"), read_aiger, gives_way=True),
        Reader((".bench",), read_bench, gives_way=True),
        Reader((".blif",), read_blif, gives_way=True),
        Reader((".pla",), read_pla, gives_way=True),
        Reader((".lp",), _read_program, gives_way=True, read_rules=_read_program_rules),
        Reader(_CONFIGURATIONS, read_configuration, gives_way=True),
        Reader((".xml", ".dmn"), _read_xml, gives_way=True, read_rules=_lazily("by_root.read_xml")),
        Reader.of_rules((".uvl",), _lazily("uvl.read_uvl"), gives_way=True),
        Reader.of_rules(tables, _lazily("tables.read_decision_table"), gives_way=True),
    ]


def _lazily(name: str) -> Callable[[Path], Rulebook]:
    """Returns the reader `MODULE.FUNCTION` of this package, to be imported when it is first used.

    Every command loads this plugin, and few read these formats. A reader that takes options from
    the user, such as `output=carry`, has a function below instead, since its signature must name
    them.
    """
    module, function = name.split(".")
    return lambda path: getattr(import_module(f"{__name__}.{module}"), function)(path)


def _read_xml(path: Path, outcome: str | None = None, decision: str | None = None) -> Formula:
    from contrastive_formats.by_root import read_xml_formula

    return read_xml_formula(path, outcome, decision)


def _read_program(path: Path, output: object = None) -> Formula:
    from contrastive_formats.programs.rulebook import read_program  # Importing clingo is slow.

    return read_program(path, output)


def _read_program_rules(path: Path, output: object = None, facts: object = None) -> RuleSet:
    from contrastive_formats.programs.questions import ProgramRules

    return ProgramRules(path, output, facts)
