"""What is not linear is computed for the case, and a division by zero is told with its place."""

import pytest

from contrastive import read_rules
from contrastive.errors import InputError


def rules_with(tmp_path, condition):
    path = tmp_path / "area.rules"
    path.write_text(
        "var width: number\nvar height: number\n"
        f"decide size:\n  {condition} => Large\n  otherwise => Small\n"
    )
    return read_rules(path)


def test_a_product_is_exact_and_is_not_asked_for(tmp_path):
    rules = rules_with(tmp_path, "width * height = 0.03")
    answer = rules.why({"width": 0.1, "height": 0.3})
    assert answer.outcome == "Large"
    assert rules.why(answer.case | {"height": 0.4}).outcome == "Small"


def test_a_table_needs_no_column_for_a_computed_variable(tmp_path):
    path = tmp_path / "cases.csv"
    path.write_text("width,height\n2,3\n2,2\n")
    records = rules_with(tmp_path, "width * height > 5").why_rows(path)
    assert [record["outcome"] for record in records] == ["Large", "Small"]


def test_a_computed_division_by_zero_is_null_and_told_with_its_place(tmp_path):
    rules = rules_with(tmp_path, "1 / (width * height) > 5")
    answer = rules.why({"width": 0, "height": 3})
    assert answer.outcome == "Small"
    assert "area.rules:4: 1 / (width * height) is a division by zero" in answer.notes[0]


@pytest.mark.parametrize("condition", ["1e-300 * (1e-300 * width) > 1", "width + 1e308 > height"])
def test_a_number_past_the_limit_is_refused_with_its_place(tmp_path, condition):
    with pytest.raises(InputError, match=r"area.rules:4: .*over 1e300"):
        rules_with(tmp_path, condition)


def test_an_if_guards_a_division(tmp_path):
    rules = rules_with(tmp_path, "(if width = 0 then 9 else 1 / (width * height)) > 5")
    answer = rules.why({"width": 0, "height": 3})
    assert (answer.outcome, answer.notes) == ("Large", [])


def test_a_ratio_is_null_where_it_divides_by_zero_and_the_case_is_told(tmp_path):
    answer = rules_with(tmp_path, "width / height > 5").why({"width": 1, "height": 0})
    assert answer.outcome == "Small"
    (note,) = answer.notes
    assert "area.rules:4: width / height is a division by zero" in note
