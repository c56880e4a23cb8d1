"""No float stands in for an exact number, and computed dates are compared by their values."""

from fractions import Fraction

import pytest

from contrastive import InputError, Limits, read_rules

REALS = "var x: number 0..\nvar y: number 0..\n"
ONLY_X = Limits(only=["x"])


@pytest.fixture
def read(tmp_path):
    def read(text, name="policy"):
        path = tmp_path / f"{name}.rules"
        path.write_text(text)
        return read_rules(path)

    return read


def test_the_float_nearest_to_a_third_is_changed_to_a_third(read):
    answer = read(REALS + "3 * x = y").check({"x": 1 / 3, "y": 1}, limits=ONLY_X)
    assert "change x from 0.3333333333333333 to 1/3" in str(answer).lower()


def test_a_fraction_in_an_answer_can_be_given_again(read):
    rules = read(REALS + "3 * x = y")
    _, third = rules.check({"x": 0, "y": 1}, limits=ONLY_X).changes["x"]
    for value in (third, str(third), Fraction(1, 3)):
        assert rules.check({"x": value, "y": 1}).valid
    with pytest.raises(InputError, match="'x' needs a number, not '1/0'"):
        rules.check({"x": "1/0", "y": 1})


@pytest.mark.parametrize("large", [10**17, 1e40])
def test_a_number_passes_one_that_no_float_is_close_to(read, large):
    rules = read(REALS + "x > y")
    answer = rules.check({"x": 0, "y": large}, limits=ONLY_X)
    assert list(answer.changes) == ["x"]
    assert "to more than" in str(answer)
    assert answer.changes["x"][1] == int(Fraction(str(large))) + 1
    assert rules.check({"x": answer.changes["x"][1], "y": large}).valid


@pytest.mark.parametrize(("day", "is_same"), [("2026-01-31", True), ("2026-02-01", False)])
def test_a_date_is_the_same_as_a_sum_that_gives_it(read, day, is_same):
    head = "var start: date\ndecide due:\n"
    computed = "  otherwise => start + 30\n"
    old = read(f"{head}  start = 2026-01-01 => {day}\n{computed}", "old")
    assert old.diff(read(head + computed, "new")).same is is_same
