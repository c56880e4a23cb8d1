"""Assertions about values that no rule names, and assertions compared with an old version."""

import pytest

from contrastive import InputError, read_rules
from support import ROOT

FEES = "age: integer 0..120,out: fee\n< 18,0\n> 18,10\n"
REGIONS = "region,out: loan\nEU,Approved\n-,Declined\n"
NO_MINORS = "assert minors: age < 18 -> loan != Approved\n"


def rules_of(tmp_path, text, name="a.csv"):
    (tmp_path / name).write_text(text)
    return read_rules(tmp_path / name)


def loans(tmp_path, least_age, assertion=NO_MINORS):
    table = f"decide loan:\n  age < {least_age} => Declined\n  otherwise => Approved\n"
    return rules_of(tmp_path, f"var age: integer 0..120\n{table}{assertion}", f"{least_age}.rules")


def test_since_reports_an_assertion_that_more_cases_break(tmp_path):
    (finding,) = loans(tmp_path, 5).lint(since=loans(tmp_path, 17)).findings
    assert finding.kind == "assertion"
    assert 5 <= finding.example["age"] < 17


def test_since_names_an_assertion_that_is_still_broken(tmp_path):
    review = loans(tmp_path, 17).lint(since=loans(tmp_path, 5))
    assert not review.findings
    assert "Still broken, as in" in str(review)


def test_since_names_an_assertion_that_was_deleted(tmp_path):
    review = loans(tmp_path, 5, assertion="").lint(since=loans(tmp_path, 18))
    assert [rule["name"] for rule in review.to_dict()["removed_assertions"]] == ["minors"]
    assert "No longer asserted" in str(review)


def test_since_takes_an_old_version_with_a_misspelt_assertion(tmp_path):
    old = loans(tmp_path, 19, assertion=NO_MINORS.replace("Approved", "Aproved"))
    assert loans(tmp_path, 18).lint(since=old).proved


@pytest.mark.parametrize("text", ["fee != 100", "!(fee > 10)", "fee not in (5, 7.5)"])
def test_a_number_that_no_rule_gives_is_proved_with_both_cautions(tmp_path, text):
    (assertion,) = rules_of(tmp_path, FEES).lint(text).proved
    assert "no rule gives fee such a value" in assertion.note
    assert "some cases get no outcome" in assertion.note


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ('loan != "Review"', "proved"),
        ('loan = "Review"', "broken"),
        ('region = "RU" -> loan = Declined', "proved"),
        ('region in ("RU", "CN") -> loan = Approved', "broken"),
        ('region != "RU" -> loan = Approved', "broken"),
        ('region not in ("RU", "CN") -> loan = Approved', "broken"),
        ('region = "RU" -> region != "CN"', "proved"),
    ],
)
def test_a_quoted_text_is_taken_as_meant(tmp_path, text, verdict):
    rules = rules_of(tmp_path, REGIONS)
    review = rules.lint(text, crosscheck=True)
    assert [assertion.verdict for assertion in review.assertions] == [verdict]
    assert len(review.certificate()["claims"]) == 1
    assert rules.book.variable("region").categories == ("EU", "(other)")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("loan != Aproved", '"Aproved" in quotes'),
        ("region = RU", '"RU" in quotes'),
        ('region = "eu"', "EU"),
        (" ", "is empty"),
    ],
)
def test_a_likely_slip_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        rules_of(tmp_path, REGIONS).lint(text)


def test_a_declared_output_value_needs_no_quotes(tmp_path):
    text = """<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">
<decision id="loan" name="loan"><decisionTable>
<input><inputExpression typeRef="integer"><text>age</text></inputExpression></input>
<output><outputValues><text>"no","yes"</text></outputValues></output>
<rule><inputEntry><text>>= 0</text></inputEntry><outputEntry><text>"no"</text></outputEntry></rule>
</decisionTable></decision></definitions>"""
    assert rules_of(tmp_path, text, "a.dmn").lint("loan != yes").proved


def test_a_row_that_needs_an_outcome_in_a_feeding_gap_names_that_table(tmp_path):
    text = """var a: integer 0..9
decide risk:
  a < 5 => Low
decide loan:
  risk = Low & a > 6 => yes
  otherwise => no
"""
    _, row = rules_of(tmp_path, text, "a.rules").lint().findings
    assert row.message.endswith("where its other conditions hold, risk gives no outcome")


def test_a_gap_between_whole_numbers_suggests_an_integer(tmp_path):
    review = rules_of(tmp_path, "age,out: fee\n<= 17,0\n>= 18,1\n").lint()
    assert any("`age: integer`" in note for note in review.notes)
    assert not rules_of(tmp_path, FEES).lint().notes


def test_a_certificate_needs_an_assertion_and_lists_the_rules_once(tmp_path):
    rules = rules_of(tmp_path, "a -> b\nb -> c\n", "a.rules")
    with pytest.raises(InputError, match="has none"):
        rules.lint().certificate()
    first, second = rules.lint(["a -> c", "~c -> ~b"]).certificate()["claims"]
    assert first["given"] == second["given"]


def test_what_cannot_be_reviewed_says_what_to_name_instead(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        read_rules(tmp_path)
    text = (ROOT / "configs/examples/insurance.dmn").read_text()
    (tmp_path / "broken.dmn").write_text(text.replace("Age * 12", "Age *"))
    with pytest.raises(InputError, match=r"--decision.*: \w"):
        read_rules(tmp_path / "broken.dmn").lint()
