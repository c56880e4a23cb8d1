"""FeatureIDE and DMN both write XML, and the root element tells them apart."""

from pathlib import Path

from contrastive import InputError
from contrastive.rules import Rulebook
from contrastive_formats.dmn import read_dmn
from contrastive_formats.featureide import read_featureide
from contrastive_formats.xml_files import root_of


def read_xml(path: Path) -> Rulebook:
    root = root_of(path)
    if root.tag in ("featureModel", "extendedFeatureModel"):
        return read_featureide(path, root)
    if root.tag == "definitions":
        return read_dmn(path, root)
    raise InputError(
        f"{path}:{root.line}: expected FeatureIDE's <featureModel> or DMN's <definitions>, "
        f"found <{root.tag}>"
    )
