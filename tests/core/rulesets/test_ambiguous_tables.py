"""Columns, cells and codes that can be read in two ways never give a wrong answer."""

import pytest

from contrastive import InputError, Limits, read_rules
from contrastive.cli import run


@pytest.fixture
def rules(write):
    def read(text, name="t.csv"):
        return read_rules(write(name, text))

    return read


@pytest.mark.parametrize(
    "table",
    [
        "tier,rebate,ship\ngold,10,free\nsilver,10,free\n-,-,free\n",
        "tier,points,rebate,ship\ngold,10,10,free\n-,-,-,free\n",
        "tier,out: ship,rebate\ngold,free,10\n-,free,-\n",
        "tier,ship,note\ngold,free,10\n-,paid,5\n",
    ],
)
def test_an_edit_in_a_column_that_may_be_an_outcome_is_not_the_same(rules, table):
    old = rules(table, "old.csv")
    assert old.diff(rules(table)).same
    with pytest.raises(InputError, match=r"t.csv:2: \w+ went from 10 to 99"):
        old.diff(rules(table.replace("10", "99")))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a,in: b,r\nx,10,p\n-,-,p\n", "a,in: b,r\nx,99,p\n-,-,p\n"),
        ("a,b,out: r\nx,10,p\n-,-,p\n", "a,b,out: r\nx,99,p\n-,-,p\n"),
        ("a,b,r\nx,10,p\nx,20,q\n-,-,q\n", "a,b,r\nx,10.0,p\n-,-,q\n"),
        ("a,r,comment\nx,p,old words\n", "a,r,comment\nx,p,new words\n"),
    ],
)
def test_harmless_edits_are_the_same(rules, old, new):
    assert rules(old, "old.csv").diff(rules(new)).same


@pytest.mark.parametrize(
    "table",
    [
        "id,region,cost\n100,EU,5\n200,EU,7\n300,US,9\n",
        "index,region,cost\nDAX,EU,5\nCAC,EU,7\n",
        "description,amount,account\nRent,-,4000\nFood,>100,4200\n",
    ],
)
def test_a_column_that_tells_rules_apart_is_not_dropped(rules, table):
    with pytest.raises(InputError, match="line 3 can only apply if"):
        rules(table)
    assert len(rules(f"in: {table}").book.names) == 2


def test_a_priority_in_words_is_an_input(rules):
    table = rules("priority,vip,hours\nhigh,true,1\nlow,-,8\nmedium,-,4\n")
    assert table.why({"priority": "low", "vip": True}).outcome == 8


def test_a_marked_column_may_be_called_number(rules):
    assert rules("in: number,out: text\n1,a\n2,b\n").why({"number": 2}).outcome == "b"


def test_marked_outcomes_get_no_hint_to_mark_them(rules):
    table = "ID,age,{}\n1,<18,no\n2,-,yes\n"
    assert '"out:"' in str(rules(table.format("r")).why({"age": 3}))
    assert str(rules(table.format("out: r")).why({"age": 3})).endswith("no part in the decision.")


@pytest.mark.parametrize(
    "cell", ["CA\nOR\nWA", "CA, OR or WA", "CA | OR | WA", "CA, OR, and WA", "OR, CA, OR WA"]
)
def test_a_list_keeps_each_of_its_values(rules, cell):
    table = rules(f'state,out: r\n"{cell}",west\n-,other\n')
    assert set(table.book.variable("state").categories[:-1]) == {"CA", "OR", "WA"}


def test_in_before_a_list_is_not_taken_for_part_of_a_value(rules):
    with pytest.raises(InputError, match="has the text 'in EU'"):
        rules('region,out: r\n"in EU, US",a\n-,b\n').why({"region": "EU"})
    assert rules("item,out: r\nin stock,a\n-,b\n").why({"item": "in stock"}).outcome == "a"


def test_a_whole_float_finds_its_category(rules):
    assert rules("kids,out: tax\n2,3\nmany,1\n").why({"kids": 2.0}).outcome == 3


def test_a_limit_names_one_of_several_outcome_columns(rules):
    table = rules("age: integer,out: fee,out: cap\n>9,7,2\n>5,5,1\n-,0,2\n")
    assert table.why({"age": 3}, limits=Limits(frozen=["cap"])).changes == {"age": (3, 10)}


def test_declared_codes_keep_their_spelling(rules):
    text = "var v: {0} | 1.20\ndecide d:\n  v = {0} => a\n  otherwise => b\n"
    old = rules(text.format("1.10"), "old.rules")
    assert not old.diff(rules(text.format("1.1"), "new.rules")).same
    assert old.diff(rules(text.format('"1.10"'), "new.rules")).same
    assert "from 1.10 to 1.20" in str(old.why({"v": "1.10"}))


def test_an_option_that_needs_a_fraction_is_dead_only_among_whole_numbers(rules):
    whole = rules("var n: integer 0..9\nx -> n > 1 & n < 3\n", "whole.rules")
    narrow = "var n: {} 0..9\nx -> n > 1 & n < 2\n"
    fractional = rules(narrow.format("number"), "fractional.rules")
    assert whole.diff(fractional).dead == []
    assert fractional.diff(rules(narrow.format("integer"), "narrow.rules")).dead == ["x"]


def test_listed_numbers_move_within_a_range(write, capsys):
    path = write("t.rules", "var n: 12 | 24 | 36\ndecide d:\n  n = 24 => a\n  otherwise => b\n")
    limits = Limits(move_within={"n": (12, 36)})
    assert read_rules(path).why({"n": 12}, limits=limits).changes == {"n": (12, 24)}
    assert run(["why", str(path), "--set", "n=12", "--move-within", "n=6:60"]) == 0
    assert "from 12 to 24" in capsys.readouterr().out
