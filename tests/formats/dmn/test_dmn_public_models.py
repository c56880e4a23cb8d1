"""Public DMN models: the compatibility kit's cases get their outcomes, and examples can be read."""

from xml.etree import ElementTree

import pytest

from contrastive import InputError, read_rules
from support import SHARED, needs_shared

pytestmark = needs_shared
KIT = SHARED / "data/dmn-expressions"


def value_of(node):
    """The value of a node of the kit's test files."""
    components = node.findall("{*}component")
    if components:
        return {component.get("name"): value_of(component) for component in components}
    if node.find("{*}list") is not None:
        return [value_of(item) for item in node.find("{*}list")]
    value = node.find("{*}value")
    kind = " ".join(value.attrib.values())
    if "decimal" in kind or "double" in kind:
        return float(value.text)
    return value.text == "true" if "boolean" in kind else value.text


@pytest.mark.parametrize("path", sorted(KIT.glob("*-test-*.xml")), ids=lambda path: path.name)
def test_each_case_of_the_kit_gets_its_outcome(path):
    root = ElementTree.parse(path).getroot()
    rules = read_rules(path.with_name(root.findtext("{*}modelName")))
    for test_case in root.iterfind("{*}testCase"):
        case = {node.get("name"): value_of(node) for node in test_case.iterfind("{*}inputNode")}
        for result in test_case.iterfind("{*}resultNode"):
            expected = value_of(result.find("{*}expected"))
            if isinstance(expected, float):
                expected = pytest.approx(expected, rel=1e-12)  # The kit rounds its numbers.
            assert rules.why(case, decision=result.get("name")).outcome == expected


def test_the_examples_of_camunda_and_kie_can_be_linted():
    refusals = {}
    for path in sorted(SHARED.glob("data/dmn-examples/*.dmn")):
        try:
            read_rules(path).lint()
        except InputError as error:
            refusals[path.name] = str(error)
    # That file shows how to add an operator of one's own to FEEL.
    assert list(refusals) == ["camunda-Example.dmn"], refusals
