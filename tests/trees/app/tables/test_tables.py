"""Tables as people save them."""

import gzip

import pandas as pd
import pytest

from contrastive import InputError
from contrastive_trees.app.tables import reading
from contrastive_trees.app.tables.reading import TableFormat
from files import for_model, read_table

CLEAN = "size,count,colour,sold\n1.5,1200,red,True\n,2,None,False\n-0.25,3,,True\n"
EXPECTED = pd.DataFrame(
    {
        "size": [1.5, None, -0.25],
        "count": [1200, 2, 3],
        "colour": ["red", "None", float("nan")],
        "sold": [True, False, True],
    }
)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "Sales in May\n" + CLEAN,
        "Sales, by colour\n\n" + CLEAN,
        "Sales in May,,,\nExported,2026-05-31,,\n,,,\n" + CLEAN,
        "Sales, May\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n,", "\n?,").replace(",,", ",NA,"),
        CLEAN.replace(",", " , ").replace("True", "TRUE"),
        CLEAN.replace("\n", ",\n") + ",,,,\n",
        "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_same_table(write, text):
    pd.testing.assert_frame_equal(read_table(write("t.csv", text)), EXPECTED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,,\n1,x,2\n3,y,4\n", "t.csv:1: .* name every column"),
        ("a,\nred,x\nblue,x\n", "t.csv:1: .* name every column"),
        (b"PK\x03\x04\x00\x00\x81", "save it as CSV"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "not a gzip file that can be read"),
        ("", "at least one row"),
        (
            CLEAN.replace("1200", '"1,200"'),
            "t.csv:2: column 'count': '1,200' could be a fraction or thousands; .* --decimal",
        ),
        (
            CLEAN.replace("1.5", "$1.5").replace("-0.25", "$2"),
            "'size': '.1.5' is not a plain number",
        ),
        (CLEAN.replace(",2,", ",unknown,"), "t.csv:3: .* --missing 'unknown'"),
        (CLEAN.replace("None", "Red"), "'Red' is also written 'red'"),
        (CLEAN + "1.25,1205,Total,\n", "t.csv:5: this row is the total"),
        (CLEAN + "1,2\n", "t.csv:5: 2 fields"),
        (CLEAN + CLEAN, "t.csv:5: the header is repeated"),
        ("a;b\n1.200;x\n3;y\n", "could be a fraction or thousands"),
        ("1,2\n3,4\n", "must name the columns"),
        ("a,a\n3,4\n", "two columns named 'a'"),
        ('a,b\n"3,4\n', "broken CSV"),
        ("a,b\n", "at least one row"),
    ],
)
def test_what_is_ambiguous_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_table(write("t.csv", text))


def test_a_models_own_categories_are_kept(write):
    form = for_model(known={"vote": ["?", " y"], "zip": ["01", "02"]})
    table = read_table(write("t.csv", "vote,zip\n?,01\ny,02\n"), form)
    assert table.to_dict("list") == {"vote": ["?", " y"], "zip": ["01", "02"]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["ä", "Köln", "é", "€", "ß", "Œ±²§¶", "£££", "coding: latin1 ñ"])
def test_one_letter_beyond_ascii(write, encoding, word):
    table = read_table(write("t.csv", f"{word},b\r\n{word}x,1\r\n".encode(encoding)))
    assert table.to_dict("list") == {word: [f"{word}x"], "b": [1]}


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        (["1", "-2"], "int64"),
        (["1", ""], "Int64"),
        (["1.0", "2"], "float64"),
        (["1,0", "2"], "float64"),
        (["1e3", ""], "float64"),
    ],
)
def test_the_spelling_decides_what_is_whole(write, cells, dtype):
    text = "a;b\n" + "".join(f"{cell};x\n" for cell in cells)
    assert read_table(write("t.csv", text))["a"].dtype == dtype


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1", "2", "3"], [1, 2, 3]),
        (["0,5", "1,5", "2,5"], [0.5, 1.5, 2.5]),
        (["1", "2", "many"], None),
        (["Red", "red", "NA"], None),
        (["1.200", "3.400", "5"], None),
        (["a\0b", "8", "9"], None),
        (["007", "8", "9"], None),
        (["1e999", "8", "9"], None),
        (["x" * 200_000, "y", "Total"], None),
    ],
)
def test_an_unused_column_does_not_matter(write, cells, values):
    rows = [f"{n}.5;{cell};{cell};{cell}\n" for n, cell in enumerate(cells)]
    table = read_table(write("t.csv", "a;note;note;\n" + "".join(rows)), for_model(["a"]))
    kept = values or cells
    assert table.to_dict("list") == {"a": [0.5, 1.5, 2.5], "note": kept, "note.1": kept}


@pytest.mark.parametrize(
    ("cells", "decimal", "values"),
    [
        (["1 057", "12"], None, [1057, 12]),
        (["1,057.5", "2,000"], None, [1057.5, 2000]),
        (["1.057,5", "2.000"], None, [1057.5, 2000]),
        (["1,057", "12"], ".", [1057, 12]),
        (["1,057", "12"], ",", [1.057, 12]),
    ],
)
def test_thousands_that_are_clear(write, cells, decimal, values):
    text = "a;b\n" + "".join(f"{cell};x\n" for cell in cells)
    assert read_table(write("t.csv", text), TableFormat(decimal=decimal))["a"].tolist() == values


def test_dates_with_points_are_text(write):
    table = read_table(write("t.csv", "day,x\n31.01.2026,1\n1.2.26,2\n"))
    assert table["day"].tolist() == ["31.01.2026", "1.2.26"]


def test_a_total_is_known_by_its_name_among_the_ids(write):
    path = write("t.csv", "id,x,y\na,1,5\nb,2,5\nc,4,5\nTotal,7,\n")
    with pytest.raises(InputError, match=":5: this row is the total"):
        read_table(path, TableFormat(spare=["id"]))


def test_a_models_category_in_another_spelling_is_not_taken_for_a_new_one(write):
    path, known = write("t.csv", "city,x\nBergen,1\nOSLO,2\n"), {"city": ["Oslo", "Rome"]}
    with pytest.raises(InputError, match=":3: column 'city': 'OSLO' is written 'Oslo' in the"):
        read_table(path, for_model(known=known))
    for form in (
        for_model(known=known, categorical=["city"]),
        for_model(known={"city": ["Oslo", "OSLO"]}),
    ):
        assert read_table(path, form)["city"].tolist() == ["Bergen", "OSLO"]


def test_a_header_in_another_case_gets_the_models_names(write):
    form = for_model(["zip", "net_pay"], known={"zip": ["01"]})
    table = read_table(write("t.csv", "ID;ZIP;Net Pay\na;01;1,5\n"), form)
    assert table.to_dict("list") == {"ID": ["a"], "zip": ["01"], "net_pay": [1.5]}


@pytest.mark.parametrize(
    ("header", "needed"), [("X,x", ["x"]), ("AB,Ab", ["ab"]), ("X,y", ["x", "X"])]
)
def test_names_that_differ_only_in_case_stay_apart(write, header, needed):
    table = read_table(write("t.csv", f"{header}\n1,2\n"), for_model(needed))
    assert list(table) == header.split(",")


@pytest.mark.parametrize("delimiter", ["\t", "|", ";"])
def test_a_point_may_be_thousands_wherever_a_comma_could_be_decimal(write, delimiter):
    path = write("t.txt", "debt,ok\n1.200,no\n950,yes\n".replace(",", delimiter))
    with pytest.raises(InputError, match=r":2: column 'debt': '1\.200' could be a fraction"):
        read_table(path)
    assert read_table(path, TableFormat(decimal=","))["debt"].tolist() == [1200, 950]


def test_an_option_may_name_a_column_in_another_case(write):
    form = TableFormat(labels=["id"], drop=["note"])
    table = reading.read_table(write("t.csv", "ID,Note,x\n7,a,1\n"), form)
    assert (list(table.frame), table.labels["id"].tolist()) == (["ID", "x"], [7])
