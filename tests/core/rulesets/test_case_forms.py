"""The forms of a case: configuration files of Kconfig and FeatureIDE, and rows of a DataFrame."""

import pandas as pd
import pytest

from contrastive import InputError, Limits, Problem, read_formula, read_rules
from contrastive.rulesets.cases import read_case

BIKE = """features
  Bike {abstract}
    mandatory
      Brake {abstract true}
        alternative
          Disc
          Rim
    optional
      "Front light"
      Electric {abstract}
        optional
          Motor
      Legal {abstract}
constraints
  Motor => Legal
  Legal => "Front light"
"""
POSTAGE = "total,member,postage\n> 100,true,free\n-,-,paid\n"


@pytest.fixture
def flags_of(write):
    """What a configuration file says of a model that has these variables and no rule."""

    def read(variables, config, name="my.config", **values):
        comments = "".join(f'c {n} "{name}"\n' for n, name in enumerate(variables, start=1))
        rules = read_rules(write("m.dimacs", f"{comments}p cnf {len(variables)} 0\n"))
        return read_case(rules.book, write(name, config), values, is_partial=True).values

    return read


@pytest.mark.parametrize("name", ["usb-host", "wr841-v7.1", "libstdc++", "64BIT"])
def test_a_kconfig_name_may_have_signs(name, flags_of):
    assert flags_of([name], f"CONFIG_{name}=y") == {name: True}
    assert flags_of([name], f"# CONFIG_{name} is not set") == {name: False}


@pytest.mark.parametrize(
    ("setting", "is_on"),
    [("m", True), ("0", True), ('"n"', True), ('"a # b"', True), ("n # off", False), ("no", False)],
)
def test_only_n_is_off(setting, is_on, flags_of):
    assert flags_of(["A"], f"CONFIG_A={setting}") == {"A": is_on}


@pytest.mark.parametrize("prefix", ["", "CONFIG_"])
@pytest.mark.parametrize(
    ("suffix", "line", "expected"),
    [
        ("_MODULE", "CONFIG_A=y", [True, False]),
        ("_MODULE", "CONFIG_A=m", [False, True]),
        ("_MODULE", "# CONFIG_A is not set", [False, False]),
        ("_MODULE", "CONFIG_A=m\nCONFIG_A=y", [True, False]),
        ("_MODULE", "CONFIG_A=m\n# CONFIG_A_MODULE is not set", [True, False]),
        ("_MODULE", "CONFIG_A_MODULE=y\nCONFIG_A=y", [True, True]),
        ("_m", "CONFIG_A=y", [True, True]),
        ("_m", "CONFIG_A=m", [True, False]),
        ("_m", "CONFIG_A=n", [False, False]),
    ],
)
def test_a_tristate_has_two_variables(prefix, suffix, line, expected, flags_of):
    variables = [f"{prefix}A", f"{prefix}A{suffix}"]
    assert flags_of(variables, line) == dict(zip(variables, expected, strict=True))


def test_a_state_replaces_that_of_the_file(flags_of):
    variables = ["A", "A_MODULE"]
    assert flags_of(variables, "CONFIG_A=m", A="y") == {"A": True, "A_MODULE": False}
    assert flags_of(variables, "CONFIG_A=y", CONFIG_A="m") == {"A": False, "A_MODULE": True}


@pytest.mark.parametrize("option", ["BUS", "CONFIG_BUS"])
def test_freeze_and_only_cover_all_flags_of_an_option(option, write):
    rules = read_rules(write("m.rules", "DRIVER -> BUS_MODULE\n~(BUS & BUS_MODULE)"))
    config = write("my.config", "CONFIG_DRIVER=y\n# CONFIG_BUS is not set\n")
    assert rules.check(config, limits=Limits(frozen=[option, "DRIVER"])).status == "unsolvable"
    repair = rules.check(config, limits=Limits(only=[option]))
    assert repair.changes == {"BUS_MODULE": (False, True)}


@pytest.mark.parametrize(
    ("state", "direction", "status"),
    [
        ("n", "fall_only", "unsolvable"),
        ("n", "rise_only", "optimal"),
        ("y", "fall_only", "optimal"),
        ("y", "rise_only", "unsolvable"),
    ],
)
def test_a_module_lies_between_off_and_built_in(state, direction, status, write):
    rules = read_rules(write("m.rules", "BUS_MODULE & ~BUS"))
    config = write("my.config", f"CONFIG_BUS={state}\n")
    assert rules.check(config, limits=Limits(**{direction: ["BUS"]})).status == status


def test_only_kconfig_has_tristates(flags_of, write):
    assert flags_of(["A", "A_m"], "A\n") == {"A": True}
    rules = read_rules(write("r.rules", "A | A_m"))
    assert read_case(rules.book, {"A": "y"}).values == {"A": True, "A_m": False}


def test_a_module_in_a_problem_is_the_variable_of_the_model(write):
    instance = read_formula(write("my.config", "CONFIG_A=m\n"))
    problem = Problem("difference", "A_MODULE", foil="A", instance=instance)
    assert problem.instance.value({"A_MODULE"})
    assert not problem.instance.value({"A", "A_MODULE"})


@pytest.mark.parametrize(
    ("line", "is_valid"),
    [("CONFIG_HZ=100", False), ('CONFIG_HZ="250"', True), ("CONFIG_HZ=300", True), ("", False)],
)
def test_a_number_has_a_variable_for_each_value(line, is_valid, write):
    names = "c 1 FAST\nc 2 HZ=100\nc 3 HZ=250\nc 4 HZ=n\n"
    model = write("m.dimacs", f"{names}p cnf 4 3\n2 3 4 0\n-1 -2 0\n-1 -4 0\n")
    answer = read_rules(model).check(write("my.config", f"CONFIG_FAST=y\n{line}"))
    assert answer.valid is is_valid
    assert [rule.line for rule in answer.broken] != [6]


@pytest.mark.parametrize(
    ("text", "broken"),
    [
        ("Disc\n", []),
        ('# city\n\nRim\n"Front light"\nMotor\n', []),
        ('Rim "Front light" Motor', []),
        ("Disc\nRim\n", ["at most one of Disc, Rim"]),
        ("Disc\nMotor\n", ['Legal => "Front light"']),
        ('"Front light"', ["Brake => one of Disc, Rim"]),
    ],
)
def test_a_list_of_features_omits_the_abstract_ones(text, broken, write):
    answer = read_rules(write("bike.uvl", BIKE)).check(write("city.config", text))
    assert [rule.text for rule in answer.broken] == broken


def test_an_abstract_feature_that_is_given_stays(write):
    rules = read_rules(write("bike.uvl", BIKE))
    assert not rules.check(write("city.config", "Disc"), values={"Brake": False}).valid


@pytest.mark.parametrize("name", ["city.xml", "city.conf", "city.config"])
def test_featureides_xml_configuration(name, flags_of):
    text = """<?xml version="1.0" encoding="UTF-8" standalone="no"?>
    <configuration>
      <feature automatic="selected" manual="undefined" name="a"/>
      <feature manual="selected" name="b"/>
      <feature automatic="unselected" name="c"/>
      <feature manual="unselected" name="d"/>
      <feature name="e"/>
    </configuration>"""
    assert flags_of("abcde", text, name) == {"a": True, "b": True, "c": False, "d": False}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("c.config", "CONFIG_Disc=y\nRim", "c.config:2: expected NAME=VALUE"),
        ("c.config", 'Disc\n"Front light', "c.config:2: a quote is never closed"),
        ("c.config", "# nothing", "has no option"),
        ("c.config", "Wings", "has none of the options"),
        ("c.xml", "<configuration>\n<feature/></configuration>", "c.xml:2: .* with a name"),
        ("c.xml", '<configuration><feature name="a" manual="on"/></configuration>', "selection"),
        (
            "c.xml",
            '<configuration><feature name="a" manual="selected" automatic="unselected"/>'
            "</configuration>",
            "both selected and unselected",
        ),
    ],
)
def test_a_broken_configuration_is_refused(name, text, message, write):
    with pytest.raises(InputError, match=message):
        read_rules(write("bike.uvl", BIKE)).check(write(name, text))


def test_a_configuration_is_no_model(write):
    with pytest.raises(InputError, match="a configuration is a case"):
        read_rules(write("city.xml", "<configuration/>"))


@pytest.mark.parametrize("dtypes", [{}, {"member": int}, {"member": "boolean", "total": "Float64"}])
def test_a_row_of_a_frame_is_a_case(dtypes, write):
    rules = read_rules(write("cart.csv", POSTAGE))
    frame = pd.DataFrame({"total": [120.5, 20], "member": [True, True]}).astype(dtypes)
    for row in (frame.iloc[0], frame.iloc[:1], next(frame.itertuples())):
        assert rules.why(row).outcome == "free"
    assert rules.why(frame.iloc[1], values=pd.Series({"total": 101})).outcome == "free"
    with pytest.raises(InputError, match="one row, but the table has 2"):
        rules.why(frame)


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA, pd.NaT])
def test_a_missing_value_is_refused_or_left_open(missing, write):
    rules = read_rules(write("fees.csv", "region,fee\nEU,0\n-,5\n"))
    row = pd.Series({"region": missing}, dtype=object)
    with pytest.raises(InputError, match="'region' needs a single value"):
        rules.why(row)
    assert read_case(rules.book, row, is_partial=True).values == {}


@pytest.mark.parametrize(
    "case", [[1, 2], 0, pd.Series([1, 2]).to_numpy(), {"total": pd.Series([1])}]
)
def test_what_is_no_case_is_refused(case, write):
    with pytest.raises(InputError, match=r"a case is a mapping|needs a single value"):
        read_rules(write("cart.csv", POSTAGE)).why(case)


@pytest.mark.parametrize(("code", "fee"), [("1", "low"), (1, "low"), ("01", "mid"), ("X", "high")])
def test_a_code_keeps_its_spelling(code, fee, write):
    rules = read_rules(write("fees.csv", "code,fee\n1,low\n01,mid\nX,high\n-,none\n"))
    assert rules.why({"code": code}).outcome == fee
    assert rules.why(pd.Series({"code": code})).outcome == fee


def test_a_number_that_could_be_two_codes_is_refused(write):
    rules = read_rules(write("fees.csv", "code,fee\n1.1,low\n1.10,mid\nX,high\n"))
    assert rules.why(write("c.json", '{"code": "1.10"}')).outcome == "mid"
    with pytest.raises(InputError, match="in quotes"):
        rules.why(write("c.json", '{"code": 1.10}'))
