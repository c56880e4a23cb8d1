import csv
import json
import pickle
import subprocess

import psutil
import pytest
import skops.io

from contrastive_trees.answers import recording
from support import COMMAND, SHARED, eventually, is_gone, needs_shared
from zoo import ZOO, predict, stores_category_names, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FLOWER = ["explain", "iris", "--row", 60, "--foil", "virginica"]


def test_a_trained_tree_reads_well(cli):
    outcome = cli(*FLOWER)
    assert outcome.code == 0
    assert "depth 3" in outcome.err
    assert "\nChange petal width (cm) from 1 to 1.7.\n" in outcome.out
    assert "    petal width (cm) ≥ 1.651\n" in outcome.out


def test_no_such_change_is_a_proved_answer(cli):
    outcome = cli(*FLOWER, "--range", "petal width (cm)=:1.5")
    assert outcome.code == 1
    assert "no permitted change gives virginica" in outcome.out


@pytest.mark.parametrize("count", ["features", "tests"])
def test_export_gives_a_problem_that_all_backends_agree_on(cli, tmp_path, count):
    assert cli(*FLOWER, "--count", count, "--export", tmp_path / "q.toml").code == 0
    assert cli("crosscheck", tmp_path / "q.toml", "--json").json["agreed"] == 1
    assert "petal width (cm)" in cli("solve", tmp_path / "q.toml").out


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("tree, scaled", "m.skops"),
        ("gradient boosting", "m.skops"),
        ("histogram boosting", "m.skops"),
        ("xgboost, sparse", "m.skops"),
        ("lightgbm, one-hot", "m.skops"),
        pytest.param("xgboost", "m.json", marks=stores_category_names),
        ("xgboost, stopped", "m.ubj"),
        ("xgboost booster, stopped", "m.json"),
        ("lightgbm booster", "m.txt"),
    ],
)
def test_model_files(cli, tmp_path, name, file):
    model, data = ZOO[name](*table(0, 2), 0)
    path = tmp_path / file
    skops.io.dump(model, path) if file == "m.skops" else model.save_model(path)
    data.iloc[:, ::-1].assign(note="x").to_csv(tmp_path / "t.csv")
    outcome = cli("explain", tmp_path / "t.csv", "--model", path, "--rows", "0:20", "--json")
    assert outcome.code == 0, outcome.err
    assert [line["predicted"] for line in outcome.lines] == predict(
        model, data[:20].to_dict("records"), data
    ).tolist()
    solved = [line for line in outcome.lines if line["example"]]
    assert predict(model, [x["example"] for x in solved], data).tolist() == [
        x["foil"] for x in solved
    ]


def test_pickles_load_only_with_trust(cli, write, tmp_path):
    model, data = ZOO["tree"](*table(0, 2), 0)
    data.to_csv(tmp_path / "t.csv")
    arguments = ["explain", tmp_path / "t.csv", "--row", 0, "--model"]
    refused = cli(*arguments, write("m.pkl", pickle.dumps(model)))
    assert (refused.code, "--trust" in refused.err) == (2, True)
    assert cli(*arguments, tmp_path / "m.pkl", "--trust").code == 0
    assert "could run code" in cli(*arguments, write("f.skops", skops.io.dumps(table))).err
    assert "not a model that can be read" in cli(*arguments, write("m.json", "{}")).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["irs", "--row", 0], "did you mean 'iris'"),
        (["iris", "--row", 0, "--foil", "virginca"], "did you mean 'virginica'"),
        (["iris", "--row", 0, "--foil", "setosa"], "which is the foil too"),
        (["iris", "--row", -1], "out of range"),
        (["iris", "--rows", "0:999"], "out of range"),
        (["iris", "--rows", "all", "--freeze", "petal"], "unknown column"),
        (["iris", "--row", 0, "--target", "sepal width (cm)"], "predicts a number"),
        (["iris", "--row", 0, "--export", "/no/such/q.toml"], "there is no folder"),
        (["iris"], "give --row"),
    ],
)
def test_bad_input(cli, arguments, message):
    outcome = cli("explain", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_one_bad_row_stops_nothing(cli, tmp_path):
    model, data = ZOO["tree"](*table(0, 2), 0)
    skops.io.dump(model, tmp_path / "m.skops")
    data = data[:30].astype(object)
    data.loc[1, "size"] = "large"
    data.to_csv(tmp_path / "t.csv")
    outcome = cli(
        "explain", tmp_path / "t.csv", "--model", tmp_path / "m.skops", "--rows", "all", "--json"
    )
    assert (outcome.code, [line["status"] for line in outcome.lines[:3]]) == (
        2,
        ["optimal", "error", "optimal"],
    )
    assert "30 rows: 29 optimal, 1 error" in outcome.err
    assert "changes in" in outcome.err


def test_csv_output_holds_no_formulas(cli, write, tmp_path):
    path = write("t.csv", "=1+1,y\n" + "@a,=yes\nb,no\n" * 5)
    assert cli("explain", path, "--rows", "0:2", "-o", tmp_path / "out.csv").code == 0
    header, first, second = csv.reader((tmp_path / "out.csv").open())
    assert (first[2], first[header.index("changed")], second[-1]) == ("'=yes", "'=1+1", "'@a")


def test_an_interrupted_run_keeps_its_rows_and_the_old_file(cli, write, tmp_path, monkeypatch):
    record = recording._drafted

    def interrupted(explainer, head, *rest):
        if head["row"] == 2:
            raise KeyboardInterrupt
        return record(explainer, head, *rest)

    monkeypatch.setattr(recording, "_drafted", interrupted)
    old = write("out.jsonl", "old")
    assert cli("explain", "iris", "--rows", "all", "-o", old).code == 130
    (partial,) = tmp_path.glob("*.partial")
    assert [json.loads(line)["row"] for line in partial.read_text().splitlines()] == [0, 1]
    assert old.read_text() == "old"


@needs_shared
@pytest.mark.parametrize(
    "arguments",
    [
        ["glass.csv"],
        ["credit-g.csv"],
        ["vote.csv"],
        ["titanic.csv", "--target", "survived", "--drop", "alive"],
    ],
)
def test_public_tables(cli, arguments):
    outcome = cli(
        "explain", SHARED / "data/tables" / arguments[0], *arguments[1:], "--rows", "0:8", "--json"
    )
    assert [line["status"] for line in outcome.lines] == ["optimal"] * 8


def test_a_change_that_the_limits_force_is_named(cli):
    out = cli(*FLOWER, "--range", "sepal width (cm)=3:").out
    assert "sepal width (cm) from 2 to 3  [to keep within the limits]" in out


def test_limits_on_names_with_signs(cli, write):
    path = write("t.csv", "=1+1,y\n" + '"a,b",yes\n<=c,no\nd,no\n' * 5)
    for row, listed, value in ((0, "<=c", "<=c"), (1, '"a,b"', "a,b")):
        found = cli("explain", path, "--row", row, "--categories", f"=1+1={listed}", "--json").json
        assert found["example"] == {"=1+1": value}


def test_the_table_is_never_overwritten(cli, write):
    path = write("t.csv", text := "x,y\n" + "1,a\n2,b\n" * 5)
    assert cli("explain", path, "--rows", "all", "-o", path).code == 2
    assert path.read_text() == text


def test_no_job_outlives_a_killed_command():
    arguments = ["explain", "digits", "--depth", "12", "--rows", "all", "--jobs", "2"]
    parent = psutil.Popen([*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert parent.stdout.readline()
    children = parent.children(recursive=True)
    parent.kill()
    parent.wait()
    assert children
    assert eventually(lambda: all(map(is_gone, children)))


def test_a_tree_is_not_trained_on_a_column_that_only_names_the_rows(cli, write):
    path = write("t.csv", "who,x,y\n" + "".join(f"A{n},{n},{int(n > 9)}\n" for n in range(20)))
    outcome = cli("explain", path, "--row", 0, "--json")
    assert "'who' differs in every row" in outcome.err
    assert list(outcome.lines[0]["example"]) == ["x"]
    kept = cli("explain", path, "--row", 0, "--json", "--categorical", "who")
    assert list(kept.lines[0]["example"]) == ["who", "x"]


def test_a_list_of_columns_is_taken_whole_or_refused_whole(cli):
    petals = "petal length (cm),petal width (cm)"
    assert "There is no way" in cli("explain", "iris", "--row", 60, "--freeze", petals).out
    assert "one by one" in cli("explain", "iris", "--row", 60, "--drop", petals).err
