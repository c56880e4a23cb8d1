"""Tables as people save them."""

import pandas as pd
import pytest

from contrastive import InputError
from contrastive_trees.tables import TableFormat, read_table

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
        CLEAN.replace("1200", "1.2e3").replace(",2,", ",2.0,"),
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
        ("Sales in May\n" + CLEAN, "t.csv:1: .* remove any title"),
        ("Sales in May,,,\n" + CLEAN, "t.csv:1: .* remove any title"),
        (
            CLEAN.replace("1200", '"1,200"'),
            "t.csv:2: column 'count': '1,200' is not a plain number",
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
    form = TableFormat(known={"vote": ["?", " y"], "zip": ["01", "02"]})
    table = read_table(write("t.csv", "vote,zip\n?,01\ny,02\n"), form)
    assert table.to_dict("list") == {"vote": ["?", " y"], "zip": ["01", "02"]}
