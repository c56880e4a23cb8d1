"""Tables as analysts make them: each gets its plain meaning, or a message that names the cell."""

import csv
import datetime
import io
import re
import zipfile

import openpyxl
import pytest
from openpyxl.styles import Font

from contrastive import InputError, read_rules
from contrastive_formats import sheets


def csv_text(*rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


@pytest.fixture
def workbook(tmp_path):
    def save(rows, *merged, edit=None, name="t.xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        if edit:
            edit(book.active)
        book.save(tmp_path / name)
        return tmp_path / name

    return save


def outcome(path, **case):
    """The outcome alone, which needs no search."""
    book = read_rules(path).book
    true = set()
    for name, given in case.items():
        value = book.variable(name).read(given)
        if name in book.axes:
            true |= {atom for atom, is_true in book.axes[name].literals(value) if is_true}
        elif value:
            true.add(name)
    assert set(case) == set(book.names)
    [row] = book.decision().matching(frozenset(true))
    return row.outcome if len(row.outcome) > 1 else row.outcome[0]


@pytest.mark.parametrize(
    ("cell", "passing", "failing"),
    [
        *(
            (cell, ["EU", "US"], ["CN"])
            for cell in [
                "EU or US",
                "EU OR US",
                "EU; US",
                "EU | US",
                "EU\nUS",
                "EU,\nUS",
                "UK, EU, or US",
                "EU and/or US",
                "“EU”, \u2018US’",
                "in (EU, US)",
                "<> CN",
                "not in (CN, JP)",
                "NOT(CN or JP)",
            ]
        ),
        ("WA, OR, CA", ["OR", "CA"], ["TX"]),
        ("*", ["EU"], []),
        ('"all"', ["all"], ["EU"]),
        ('"Black or white"', ["Black or white"], ["Black"]),
        ("Bosnia and Herzegovina", ["Bosnia and Herzegovina"], ["Serbia"]),
        ("Côte d'Ivoire, O'Hare", ["Côte d'Ivoire", "O'Hare"], ["EU"]),
        (">= 18 and < 65", [18, 64.5], [17, 65]),
        ("< 65 & >= 18", [18, 64.5], [17, 65]),
        ("< 18 or > 65", [17, 66], [18, 65]),
        ("x ≥ 18", [18], [17]),
        ("]1 .. 3]", [3], [1]),
        ("< 0, 18 or more", [-1, 18], [17]),
        ("> 99, under 18", [17], [18]),
        ("< 0, 65+", [65], [64]),
        (">= 1.125", [1.125], [1.12]),
        ("01, 1.10, X", ["01", "1.10"], ["Y"]),
    ],
)
def test_a_cell_has_its_plain_meaning(cell, passing, failing, write):
    path = write("t.csv", csv_text(["x", "d"], [cell, "yes"], ["-", "no"]))
    expected = ["yes"] * len(passing) + ["no"] * len(failing)
    assert [outcome(path, x=value) for value in passing + failing] == expected


@pytest.mark.parametrize(
    ("above", "cell"),
    [
        *(
            ("EU", cell)
            for cell in [
                "all",
                "ALL REGIONS",
                "any",
                "otherwise",
                "N/A",
                "don't care",
                "not EU",
                "except APAC",
                "all but EU",
                "other than EU",
                "!EU",
                "EU/US",
                "EU and US",
                "EU & US",
                "EU + US",
                "!= EU, US",
                "B or better",
                "A-C",
                "same as above",
                "E*",
                "All.",
                "EU only",
                "EU US",
                "either EU or US",
                "EU, US etc.",
                "- EU\n- US",
            ]
        ),
        *(
            ("< 18", cell)
            for cell in [
                "18-65",
                "18 to 65",
                "18..65",
                "[18, 65]",
                ">= 18, <= 65",
                ">= 18; <= 65",
                ">= 1,5",
                ">= 5.000",
                ">= 5 000",
                ">= 5%",
                "> $100",
                ">= 18 years",
                "=> 18",
                "ten",
                "018",
            ]
        ),
    ],
)
def test_a_cell_that_could_mean_two_things_is_named(above, cell, write):
    path = write("t.csv", csv_text(["x", "d"], [above, "A"], [cell, "B"]))
    with pytest.raises(InputError, match=re.escape("t.csv:3: cell A3 (x): ")):
        read_rules(path)


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("0-17", 3),
        ("5%", "5"),
        ("below 18", 3),
        ("10 kg", 10),
        ("1.000.000", 1000000),
        ("EU/US", "EU"),
        ("Black or white", "Black or white"),
        ("Other", "EU"),
        ("non-EU", "US"),
        ("X", True),
    ],
)
def test_a_case_that_a_text_may_stand_for_is_refused(cell, value, write):
    path = write("t.csv", csv_text(["x", "d"], [cell, "A"], ["-", "B"]))
    with pytest.raises(InputError, match=r"cell A2 of .*t\.csv"):
        outcome(path, x=value)


@pytest.mark.parametrize(
    ("text", "case", "expected"),
    [
        ("region;out\nEU, US;A\nCN, JP;B", {"region": "JP"}, "B"),
        ("amount;out\n<10;0,5\n>=10;1,5", {"amount": 10}, "1,5"),
        ("x;out\n< 0.5;A\n< 1.250;B", {"x": 1}, "B"),
        ("x,rate\n< 1,5.000\n-,6.000", {"x": 0}, 5),
        ("job: not employed | any,out\nnot employed,A\nany,B", {"job": "any"}, "B"),
        ("band,out\n0-10,A\n10-20,B\n20+,C", {"band": "10-20"}, "B"),
        ("age,out\nover 65,A\nover 18,B", {"age": 30}, "B"),
        ("vip: flag,out\nyes,A\nno,B", {"vip": False}, "B"),
        ("vip,out\nTRUE,A\nunknown,B", {"vip": True}, "A"),
        ("age,age,out\n>= 18,< 65,A\n-,-,B", {"age": 65}, "B"),
        ("max_seats,out\n2,A\n4,B", {"max_seats": 4}, "B"),
        ("id,out\n7,A\n8,B", {"id": 8}, "B"),
        ("id,age,out\n7,-,A\n-,< 18,B", {"id": 8, "age": 3}, "B"),
        ("code,description\nA,Apple\nB,Pear", {"code": "B"}, "Pear"),
        ("x,age,description\nA,< 18,minor\nA,-,adult", {"x": "A", "age": 20}, "adult"),
        ("Description,out\nRENT,A\n-,B", {"Description": "RENT"}, "A"),
        ("#,x,out\n> 2,EU,A\n-,-,B", {"#": 1, "x": "EU"}, "B"),
        ("Region:,Fee:\nEU,1\nUS,2", {"Region": "EU"}, 1),
        ("band,out\nunder 5 kg,A\n5-10 kg,B", {"band": "5-10 kg"}, "B"),
        ("type,out\ntext/html,A\ntext/plain,B", {"type": "text/plain"}, "B"),
        ("term,out\n6-12 months,A\n2-10 years,B", {"term": "2-10 years"}, "B"),
        ("condition,result\nnew,A\nused,B", {"condition": "new"}, "A"),
        ("input: A | B,out\nA,1\nB,2", {"input": "B"}, 2),
        ("x,out\n\nEU,A\nUS,B", {"x": "EU"}, "A"),
    ],
)
def test_a_column_is_read_as_a_whole(text, case, expected, write):
    assert outcome(write("t.csv", text), **case) == expected


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("ID,age,region,status", "1,{}", "2,{}"),
        ("#,age,region,status", "1,{}", "1,{}"),
        ("Rule No.,age,region,status", "R1,{}", "R2,{}"),
        (",age,region,status", "0,{}", "1,{}"),
        (",age,region,status,,", ",{},,", ",{},,"),
        ("Description,age,region,status", "minors,{}", "locals,{}"),
        ("age,region,status,Rule description", "{},minors", "{},locals"),
        ("age,region,status,Comment", "{},< 18", "{}"),
        ("age,region,out: status,note: Owner", "{},Ann", "{},Bob"),
        ("Loans\nOwner:,Risk team\nage,region,status", "{}", "{}"),
        ("Version,3\nDate,2020-01-31\n\nage,region,status", "{}", "{}"),
        ("Conditions,,Result\nage,region,status", "{}", "{}"),
        ("Loans,v2\n\n,Input,Input,Output\nNo,age,region,status", "1,{}", "2,{}"),
        ("age,region,status", "{}\nage,region,status", "{}"),
    ],
)
def test_swapped_rules_differ_whatever_stands_around_them(header, first, second, write):
    rules = first.format("< 18,-,Declined"), second.format("-,EU,Approved")
    old = write("old.csv", "\n".join([header, *rules]))
    new = write("new.csv", "\n".join([header, *reversed(rules)]))
    assert outcome(old, age=3, region="EU") == "Declined"
    assert outcome(new, age=3, region="EU") == "Approved"


@pytest.mark.parametrize(
    "header",
    [
        "age,out: status,out: rate",
        "age,OUTPUT: status,Output:rate",
        "age,Decision,rate",
        "If,Then,\nage,status,rate",
    ],
)
def test_several_outcomes(header, write):
    path = write("t.csv", f"{header}\n< 18,Declined,\n-,Approved,3")
    assert [outcome(path, age=age) for age in (3, 30)] == [("Declined", None), ("Approved", 3)]


def test_diff_sees_each_outcome(write):
    header = "out: status,age,out: rate"
    old = write("old.csv", f"{header}\nDeclined,< 18,0\nApproved,-,3")
    new = write("new.csv", f"{header}\nReferred,< 18,0\nApproved,-,3")
    assert not read_rules(old).diff(new).same
    assert read_rules(old).why({"age": 3}, "status=Approved").changes == {"age": (3, 18)}


def test_an_inferred_layout_is_told(write):
    inferred = write("a.csv", "ID,age,status,Notes\n1,< 18,no,\n2,-,ok,")
    marked = write("b.csv", "age,out: status\n< 18,no\n-,ok")
    assert read_rules(inferred).book.layout == (("age",), ("status",), ("ID", "Notes"), False)
    assert read_rules(marked).book.layout is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,out\nEU, US,X", "2: cell C2: 'X' has no header"),
        ("a,,out\nEU,x,A\nUS,y,B", "2: cell B2: 'x' has no header"),
        ("a,out\n1,Yes\n2,yes.", "1: .*'Yes' is also written 'yes.'"),
        ("a,out\nEU,X\neu,Y", "1: .*'EU' is also written 'eu'"),
        ("a,out\n1,", "2: cell B2 .* the rule has no outcome"),
        ("a;out\n>= 1.250;X", "2: cell A2 .* thousands"),
        ("a;out\n1;5.000", "2: cell B2 .* thousands"),
        ("a,out\nEU,X\nnon-EU,Y\nUS,Z", "3: cell A3 .* a test or a value"),
        ("a,out\n0-20,X\n10-30,Y", "2: cell A2 .* which ends"),
        ("< 18,no\n-,ok", "1: cell A1: '< 18' is no name"),
        ("out,age\nno,< 18\nok,-", "1: cell B1: .* holds tests"),
        ("a,out\nstring,string\nEU,X", "2: cell A2: this row lists types"),
        ("Fees,v2\n\nregion,fee\nEU,1\nUS,2", "3: cell A3: .* the header or a rule"),
        ("age,age,out\n0,17,X", "2: cell B2 .* cannot be both 0 and 17"),
        ("age from,age to,out\n0,17,X", "1: cell A1: .* look like bounds"),
        ("min_age,max_age,out\n0,17,X", "1: cell B1: .* look like bounds"),
        ("Description,x,out\nRENT,-,A\n-,> 5,B", "1: cell A1: .* may be no remark"),
        ("a,out\nover $50,X\nover $100,Y", "2: cell A2 .* no plain number"),
        ("a,out\n0-17 years,X\n10-30 years,Y", "2: cell A2 .* no plain number"),
        ("EU,10\nUS,5", "1: cell B1: '10' is no name"),
        ("Pos,age,out\n2,< 18,X\n1,-,Y", "1: cell A1: .* may be no input"),
        ("a,b,Last updated\n< 1,X,May\n-,Y,June", "1: cell B1: .* input or an outcome"),
        ("Priority,age,out\n2,< 18,X\n1,-,Y", "1: cell A1: .* may be no input"),
        ("Regel,age,out\nR1,< 18,X\nR2,-,Y", "1: cell A1: .* may be no input"),
        (
            "Why,age,out\nToo young to sign,< 18,X\nOld enough to sign,-,Y",
            "1: cell A1: .* no input",
        ),
        ("age,status,rate\n< 18,Declined,0\n-,Approved,3", "1: cell B1: .* input or an outcome"),
        ("age,band,reason\n< 18,A,young\n-,B,old", "1: cell B1: .* input or an outcome"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(text, message, write):
    with pytest.raises(InputError, match=f"t.csv:{message}"):
        read_rules(write("t.csv", text))


@pytest.mark.parametrize(
    ("header", "merged"),
    [
        ([["Conditions", None, "Result"], ["region", "tier", "fee"]], ["A1:B1"]),
        ([["Customer", None, "fee"], ["region", "tier", None]], ["A1:B1", "C1:C2"]),
        ([["region", "tier", "fee"], []], ["A1:A2", "B1:B2", "C1:C2"]),
        ([["Fees"], [], ["region", "tier", "fee"]], ["A1:C2"]),
        ([["As of:", datetime.date(2020, 1, 1)], ["region", "tier", "fee"]], []),
    ],
)
def test_headers_in_excel(header, merged, workbook):
    path = workbook([*header, ["EU", "gold", 10], ["-", "-", 5]], *merged)
    assert len(read_rules(path).book.decision().rows) == 2
    assert [outcome(path, region="EU", tier=tier) for tier in ("gold", "iron")] == [10, 5]


@pytest.mark.parametrize(
    ("rows", "merged", "message"),
    [
        ([["age", None, "d"], [0, 17, "A"]], ["A1:B1"], "A1: 'age' is merged"),
        ([["x", "d"], ["Adults"], ["EU", "A"]], ["A2:B2"], "A2: 'Adults' is merged"),
        ([["x", "d"], [">= 5.000", "A"]], [], "A2 .* thousands"),
        ([["x", "d"], ["EU", "=1+1"]], [], "B2 .* a formula"),
        ([["x", "d"], [datetime.date(2020, 1, 1), "A"]], [], "A2 .* a date"),
        (
            [["Buyer", None, "Seller", "d"], ["age", "x", "age"], ["< 5", "-", "> 9", "A"]],
            ["A1:B1", "D1:D2"],
            "C2: 'age' stands under both",
        ),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused(rows, merged, message, workbook):
    with pytest.raises(InputError, match=f"cell {message}"):
        read_rules(workbook(rows, *merged))


def test_a_formula_may_number_the_rules(workbook):
    path = workbook([["No.", "age", "d"], [1, "< 18", "A"], ["=A2+1", "-", "B"]])
    assert outcome(path, age=30) == "B"


def test_what_a_format_shows_counts(workbook):
    def pad(sheet):
        sheet["A2"].number_format = "00000"

    def strike(sheet):
        sheet["B2"].font = Font(strike=True)

    rows = [["zip", "d"], [1234, "A"], ["-", "B"]]
    assert outcome(workbook(rows, edit=pad), zip="01234") == "A"
    with pytest.raises(InputError, match=r"B2 .* struck through"):
        read_rules(workbook(rows, edit=strike))


@pytest.mark.parametrize("whole", [b"C1:XFD1048576", b"B3:B1048576"])
def test_a_merged_range_costs_only_the_cells_that_are_written(whole, workbook, tmp_path):
    small = workbook([["age", "d"], ["< 18", "A"], ["-", "B"]], "D1:F2")
    with zipfile.ZipFile(small) as old, zipfile.ZipFile(tmp_path / "big.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"D1:F2", whole))
    assert len(sheets.read_sheet(tmp_path / "big.xlsx").rows) <= 4
    assert outcome(tmp_path / "big.xlsx", age=30) == "B"


def test_a_sparse_sheet_past_the_limit_is_refused(write):
    text = ",".join(f"c{number}" for number in range(3000)) + "\nx,y" * 2000
    with pytest.raises(InputError, match="limit of 5,000,000 cells"):
        read_rules(write("t.csv", text))


def test_a_row_of_units_is_no_rule(write):
    with pytest.raises(InputError, match="looks like units"):
        read_rules(write("fees.csv", "age,region,fee\n-,-,$\n< 18,EU,5\n-,-,10\n"))
