"""UVL and FeatureIDE models mean what their own tools make of them."""

from itertools import combinations

import pytest

from contrastive import InputError, read_formula, read_rules
from support import SHARED, needs_shared

TREE = "features\n  R\n    optional\n      a\n      b\n"


def products(path):
    """The valid configurations, each as the sorted letters of its features, without the root."""
    formula = read_formula(path)
    names = sorted(set(read_rules(path).book.names) - {"R"})
    subsets = [chosen for size in range(len(names) + 1) for chosen in combinations(names, size)]
    return {"".join(chosen) for chosen in subsets if formula.value({"R", *chosen})}


def featureide(features, rule=""):
    constraints = f"<constraints><rule>{rule}</rule></constraints>" if rule else ""
    tree = f'<struct><and name="R">{features}</and></struct>'
    return f"<featureModel>{tree}{constraints}</featureModel>"


@pytest.mark.parametrize("tag", ["or", "alt"])
@pytest.mark.parametrize("attribute", ["", 'mandatory="true"', 'mandatory="false"'])
def test_the_only_child_of_a_group_is_mandatory(tag, attribute, write):
    group = f'<{tag} name="a"><description>x</description><feature name="b" {attribute}/></{tag}>'
    assert products(write("m.xml", featureide(group))) == {"", "ab"}


def test_the_only_child_of_an_and_is_optional_and_a_group_may_be_empty(write):
    model = featureide('<and name="a"><feature name="b"/></and><alt name="c"/>')
    assert products(write("m.xml", model)) == {"", "a", "ab", "c", "ac", "abc"}


@pytest.mark.parametrize(
    ("variable", "expected"),
    [("a ", {"a ", "aa "}), ("a", {"a", "aa "}), ("\n\ta\n", {"a", "aa "})],
)
def test_spaces_at_the_end_of_a_name_count(variable, expected, write):
    model = featureide('<feature name="a"/><feature name="a "/>', f"<var>{variable}</var>")
    assert products(write("m.xml", model)) == expected


def test_a_case_need_not_repeat_the_spaces_or_the_normal_form_of_a_name(write):
    features = (
        '<feature name="Bell " mandatory="true"/><feature name="Tu\u0308r" mandatory="true"/>'
    )
    rules = read_rules(write("m.xml", featureide(features)))
    assert rules.check({"R": True, "Bell": True, "Tür": True}).valid


@pytest.mark.parametrize(
    "line",
    [
        "      /* x */ c",
        "      /* x */ /* y */\tc",
        "      /* x\n y */ c",
        "      /* x\n\n                 y */   c",
        "/* x\n y */\n      c",
        "      c /* x\n y */ {abstract}",
        "      Boolean/**/c // it's /* no comment",
        "      c {note 'see /* and //'}",
        "          // x\n      c",
    ],
)
def test_a_comment_changes_nothing_in_uvl(line, write):
    commented = read_rules(write("new.uvl", f"{TREE}{line}\n      d\n"))
    assert read_rules(write("old.uvl", f"{TREE}      c\n      d\n")).diff(commented).same


def test_a_comment_inside_a_constraint_does_not_end_it(write):
    text = TREE + "constraints\n  a /* or,\n if not, */ | b\n  /* not\n both */ !a | !b\n  R"
    path = write("m.uvl", text)
    assert products(path) == {"a", "b"}
    assert [rule.line for rule in read_rules(path).rules[-3:]] == [7, 10, 11]


def test_an_apostrophe_in_a_name_starts_no_string(write):
    text = TREE.replace("b\n", "b' // isn't b\n") + "constraints\n  (b' | a) & !b'"
    assert products(write("m.uvl", text)) == {"a"}


def test_a_tab_is_eight_spaces(write):
    text = "features\n  R\n    optional\n      a\n\toptional\n\t  b\n"
    assert products(write("m.uvl", text)) == {"", "a", "ab"}


@pytest.mark.parametrize(
    ("cardinality", "expected"),
    [("[1..2147483647]", {"a", "b", "ab"}), ("[0]", {""}), ("[99999999999..*]", set())],
)
def test_a_cardinality_may_pass_the_number_of_members(cardinality, expected, write):
    assert products(write("m.uvl", TREE.replace("optional", cardinality))) == expected


@pytest.mark.parametrize("cardinality", ["[2500]", "[2500..*]", "[0..2500]", "[1..2500]"])
def test_a_count_past_the_limit_is_refused(cardinality, write):
    members = "".join(f"      f{number}\n" for number in range(5000))
    with pytest.raises(InputError, match=r"m\.uvl:3: this count is too large"):
        read_rules(write("m.uvl", f"features\n  R\n    {cardinality}\n{members}"))


def test_a_comment_that_is_never_closed_is_refused(write):
    with pytest.raises(InputError, match=r"m\.uvl:6: this comment is never closed"):
        read_rules(write("m.uvl", TREE + "      /* c\n      d\n"))


@needs_shared
@pytest.mark.parametrize(("name", "lines"), [("axtls", []), ("berkeleydb", [5, 7, 21, 53, 87, 92])])
def test_a_public_model_differs_from_its_uvl_export_only_in_groups_of_one(name, lines):
    """The export has made the only child of each <alt> on these lines optional."""
    uvl, xml = (read_rules(SHARED / f"data/uvl/{name}.{suffix}") for suffix in ("uvl", "xml"))
    differences = uvl.diff(xml).to_dict()
    assert [rule["line"] for rule in differences["forbidden"]] == lines
    assert differences["allowed"] == []
    assert uvl.book.abstract == xml.book.abstract != set()
