"""Reads which options a configuration file sets, and to what.

The formats are Kconfig's `.config`, FeatureIDE's XML, and FeatureIDE's list of features.
"""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from contrastive import InputError, unknown
from contrastive.rules import Configuration
from contrastive.textfiles import at_line, read_text

if TYPE_CHECKING:
    from contrastive_formats.xml_files import Element

XML_ROOTS = ("configuration", "extendedConfiguration")
"""The tags by which an XML file shows that it is a configuration."""

_OPTION = r'(?P<option>[^\s="#]+)'
_ASSIGNMENT = re.compile(
    rf'(?:export\s+)?{_OPTION}\s*=\s*(?P<setting>"(?:[^"\\]|\\.)*"|[^#]*)(?:\s*#.*)?'
)
_NOT_SET = re.compile(rf"#\s*{_OPTION}\s+is not set(?:\s*#.*)?")
_STATES = {"y": "y", "yes": "y", "m": "m", "n": "n", "no": "n", "false": "n", "off": "n"}
_LISTED_FEATURE = re.compile(r'"(?P<quoted>[^"]+)"|(?P<bare>\S+)')
_SELECTIONS = ("selected", "unselected", "undefined")


def read_configuration(path: Path) -> Configuration:
    """Returns the settings of a file. The formats share suffixes, so its content decides."""
    text = read_text(path)
    if text.lstrip().startswith("<"):
        from contrastive_formats.xml_files import root_of  # Every command imports this module.

        return read_xml_configuration(path, root_of(path))
    lines = [line.strip() for line in text.split("\n")]
    if any(_ASSIGNMENT.fullmatch(line) or _NOT_SET.fullmatch(line) for line in lines):
        return _read_kconfig(path, lines)
    return _read_feature_list(path, lines)


def _read_kconfig(path: Path, lines: list[str]) -> Configuration:
    """Returns the settings of `NAME=VALUE` lines. As in Kconfig, an option's last line counts."""
    settings = {}
    for number, line in enumerate(lines, start=1):
        if not_set := _NOT_SET.fullmatch(line):
            settings[not_set["option"]] = "n"
        elif assignment := _ASSIGNMENT.fullmatch(line):
            setting = assignment["setting"].strip()
            settings[assignment["option"]] = _STATES.get(setting.lower(), setting)
        elif line and not line.startswith("#"):
            raise InputError(f"{path}:{number}: expected NAME=VALUE, found {line[:40]!r}")
    return Configuration(path, settings)


def _read_feature_list(path: Path, lines: list[str]) -> Configuration:
    """Returns FeatureIDE's list of the concrete features that are on. Names may be in quotes."""
    settings = {}
    for number, line in enumerate(lines, start=1):
        if line.startswith("#"):
            continue
        for feature in _LISTED_FEATURE.finditer(line):
            if (feature["bare"] or "").startswith('"'):
                raise InputError(f"{path}:{number}: a quote is never closed in {line[:40]!r}")
            settings[feature["quoted"] or feature["bare"]] = True
    if not settings:  # That is also what a failed export leaves.
        raise InputError(f"{path} has no option")
    return Configuration(path, settings, omits_abstract=True)


def read_xml_configuration(path: Path, root: "Element") -> Configuration:
    """Returns the features that FeatureIDE's user, or its propagation, selected or unselected."""
    if root.tag not in XML_ROOTS:
        raise InputError(f"{path}:{root.line}: expected <configuration>, found <{root.tag}>")
    settings: dict[str, bool] = {}
    for feature in root.all("feature"):
        with at_line(path, feature.line):
            name = feature.attributes.get("name")
            if not name:
                raise InputError("expected a feature with a name")
            for attribute in ("manual", "automatic"):
                selection = feature.attributes.get(attribute, "undefined")
                if selection not in _SELECTIONS:
                    raise unknown("selection", selection, _SELECTIONS)
                is_on = selection == "selected"
                if selection != "undefined" and settings.setdefault(name, is_on) != is_on:
                    raise InputError(f"{name!r} is both selected and unselected")
    return Configuration(path, settings)
