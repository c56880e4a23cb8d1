"""Assertions in `.rules` files, and their errors and certificates."""

import pytest

from contrastive import InputError, read_rules

LOAN = """var age: integer 0..120
decide loan:
  age < 18 => Declined
  otherwise => Approved
"""


def rules_of(tmp_path, text, name="a.rules"):
    (tmp_path / name).write_text(text)
    return read_rules(tmp_path / name)


def test_only_lint_reads_an_assertion(tmp_path):
    rules = rules_of(tmp_path, LOAN + "assert old: loan = Approved -> age >= 21")
    assert rules.check({"age": 19}).valid
    assert rules.why({"age": 19}).conditions == ["age ≥ 18"]
    assert rules.diff(rules_of(tmp_path, LOAN, "b.rules")).same
    (finding,) = rules.lint().findings
    assert finding.message.startswith('assertion "old" fails where 18 ≤ age ≤ 20')
    assert [rule.line for rule in finding.rules] == [5, 4]


@pytest.mark.parametrize(
    "text",
    ["assert: a -> b", "assert -> b", "assert or b", "var assert: flag\nassert", '"assert a": b'],
)
def test_assert_is_still_a_name(tmp_path, text):
    assert len(rules_of(tmp_path, text).rules) == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("assert a: agee < 18", "did you mean 'age'"),
        ("assert a: loan != Aproved", "Approved"),
        ("assert a: status = Approved", "choose from .*age.*loan"),
        ("assert a: minor", "minor"),
        ("assert age < 18 -> loan != Approved", "needs a name"),
    ],
)
def test_a_bad_assertion_gets_its_cause_and_place(tmp_path, line, cause):
    with pytest.raises(InputError, match=f"a.rules:5: .*{cause}"):
        rules_of(tmp_path, LOAN + line).lint()


def test_each_verdict_has_a_claim_in_the_certificate(tmp_path):
    text = LOAN + "assert a: age < 16 -> loan != Approved\nassert b: loan = Approved"
    claims = rules_of(tmp_path, text).lint().certificate()["claims"]
    assert [claim["kind"] for claim in claims] == ["none", "some"]
