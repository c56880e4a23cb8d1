"""Picks the reader for an XML file by its root element.

The file may be a feature model or a configuration of FeatureIDE, or decision tables in DMN.

A `Rulebook` has the variables, rules and decision tables of a file.
"""

from pathlib import Path

from contrastive import Formula, InputError
from contrastive.rules import Rulebook
from contrastive_formats.configurations import XML_ROOTS, read_xml_configuration
from contrastive_formats.dmn import read_dmn
from contrastive_formats.featureide import read_featureide
from contrastive_formats.xml_files import Element, root_of


def read_xml(path: Path) -> Rulebook:
    """Returns the rules of a feature model or of DMN's decisions."""
    return _rules(path, root_of(path))


def read_xml_formula(path: Path, outcome: str | None, decision: str | None) -> Formula:
    """Returns the formula of a configuration, or of a file of rules.

    With an `outcome`, the formula also says that a DMN file's `decision` has it.
    """
    root = root_of(path)
    if root.tag in XML_ROOTS and outcome is None and decision is None:
        return read_xml_configuration(path, root)
    return _rules(path, root).whole(outcome, decision)


def _rules(path: Path, root: Element) -> Rulebook:
    """Returns the rulebook of a file, or raises InputError if its root is of no known format."""
    if root.tag in ("featureModel", "extendedFeatureModel"):
        return read_featureide(path, root)
    if root.tag == "definitions":
        return read_dmn(path, root)
    hint = "; a configuration is a case, and has no rules" if root.tag in XML_ROOTS else ""
    raise InputError(
        f"{path}:{root.line}: expected FeatureIDE's <featureModel> or DMN's <definitions>, "
        f"found <{root.tag}>{hint}"
    )
