"""Reports in a real browser."""

import csv
import hashlib
import shutil

import joblib
import pytest
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import contrastive
from contrastive_trees import Explainer
from support import BIRD, pigeonhole

HOSTILE = [
    "[red]x",
    "<script>alert(1)</script>",
    "=1+1",
    'a"b',
    "größe",
    "<img src=x onerror=alert(1)>",
]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser, cli, tmp_path):
    """Runs a command, and opens its report at the width of a phone."""

    def open_report(*arguments, code=0):
        path = tmp_path / "report.html"
        assert cli(*arguments, "--report", path).code == code
        page, requests = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", lambda request: requests.append(request.url))
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(path.as_uri())
        assert faults == []
        assert requests == [path.as_uri()]
        assert page.locator("script:not([type]), img").count() == ("--rows" in arguments)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    return open_report


def test_formulas_stand_side_by_side_over_what_they_share(opened):
    page = opened("solve", BIRD)
    this, that, both = (
        page.locator(f"section.{name}").bounding_box() for name in ("this", "that", "both")
    )
    assert this["y"] == that["y"] < both["y"]
    assert page.inner_text("h1") == "What would have to change to get seagull, and not pelican?"
    assert "has webbed feet" in page.inner_text("section.both")
    assert "Size 7, of which 5 shared: proved optimal" in page.inner_text(".proof")


def test_only_the_new_value_lies_where_the_foil_is(opened):
    page = opened("explain", "iris", "--row", 60, "--foil", "virginica")
    window = page.locator(".plot .window").bounding_box()
    for colour, text, is_inside in (("this", "now: 1", False), ("that", "new: 1.7", True)):
        dot = page.locator(f".mark.{colour} circle").bounding_box()
        assert (0 <= dot["x"] + dot["width"] / 2 - window["x"] <= window["width"]) == is_inside
        assert page.text_content(f".mark.{colour} text") == text
    assert "petal length" in page.inner_text(".items.both")


def test_a_long_and_wide_decision_table_fits_a_phone_and_unfolds(opened, write):
    header = ["n", *(f"note: remark {column}" for column in range(8)), "out: d"]
    lines = [[f"[{row}..{row + 1})", *["<b>x"] * 8, f"<i>{row % 2}"] for row in range(100)]
    old = write("old.csv", "\n".join(map(",".join, [header, *lines])))
    page = opened("why", old, "--set", "n=50.5")
    assert "[50..51)" in page.inner_text("tr.marked.this")
    assert page.locator("tbody th[scope=row]:visible").count() < 12
    page.click("text=Show all rows")
    assert page.locator("tbody th[scope=row]:visible").count() == 100

    new = write("new.csv", "\n".join(map(",".join, [header, *lines[:70], *lines[71:]])))
    page = opened("diff", old, new, code=1)
    page.click(".listing >> text=line 72")
    assert "[70..71)" in page.inner_text("tr:target")


def test_hostile_atoms_stay_text(opened):
    fact = contrastive.all_of(map(contrastive.atom, HOSTILE))
    page = opened(
        "solve",
        "--kind",
        "global",
        "--fact",
        fact,
        "--fact-label",
        HOSTILE[1],
        "--label",
        'a"b=<b>',
    )
    assert HOSTILE[1] in page.title()
    assert all(name in page.inner_text("section.this") for name in {*HOSTILE, "<b>"} - {'a"b'})


@pytest.mark.parametrize("rows", [["--row", 0], ["--rows", "all"]])
@pytest.mark.parametrize("name", HOSTILE[:4])
def test_hostile_columns_categories_and_classes_stay_text(opened, tmp_path, name, rows):
    with (tmp_path / "t.csv").open("w") as file:
        csv.writer(file).writerows([[name, "y"], *[[f"{name}1", f"{name}2"], ["b", "no"]] * 5])
    text = opened("explain", tmp_path / "t.csv", *rows).inner_text("body")
    assert f"{name} is {name}1" in text
    assert f"{name}2" in text


def test_a_tables_rows_are_searched_and_sorted(opened, tmp_path):
    column, label = "</script><img src=x onerror=alert(1)>", "<!--<script>\"'"
    names, teams = [f"{HOSTILE[n % 6]} {n}" for n in range(60)], [column, label, ""]
    lines = [[names[n], teams[n % 3], n, label if n >= 40 else "no"] for n in range(60)]
    with (tmp_path / "t.csv").open("w") as file:
        csv.writer(file).writerows([["who", "<b>team", column, "y"], *lines])
    options = ["--id", "who", "--group-by", "<b>team", "--drop", "<b>team", "--kind", "difference"]
    page = opened("explain", tmp_path / "t.csv", "--rows", "all", "--foil", label, *options)

    def shown(key, listing="searched"):
        return page.locator(f"#{listing} td[data-key={key}]").all_text_contents()

    assert label in page.inner_text("h1")
    groups = page.locator("#groups td:first-child").all_text_contents()
    assert groups == [column, label, "missing", "all rows"]
    assert shown("id") == names[:25]
    assert shown("answer")[0].startswith(f"{column}: 0 → ")
    page.click("#searched [data-step='1']")
    assert shown("id") == names[25:40]

    page.focus("#searched th[data-key=amount] button")
    page.keyboard.press("Enter")
    assert shown("id") == names[39:14:-1]
    page.keyboard.press("Space")
    assert shown("id") == names[:25]
    assert page.get_attribute("#searched th[data-key=amount]", "aria-sort") == "descending"

    page.fill("#search", "<SCRIPT>alert")
    assert shown("id") == names[1:40:6]
    assert not page.is_visible("#skipped")
    page.click("text=Rows that already have the wanted outcome (3 of 20)")
    assert page.is_visible("#skipped")
    assert shown("id", "skipped") == names[43::6]
    page.fill("#search", "nobody")
    assert page.inner_text("#searched [role=status]") == "No row matches."
    assert page.locator("img, h2 b, th b").count() == 0


@pytest.mark.parametrize("rows", [["--row", 0], ["--rows", "0:2"]])
def test_a_report_says_what_it_rests_on(opened, tmp_path, rows):
    data = tmp_path / "t.csv"
    data.write_text("a,b,y\n" + "".join(f"{n},{n % 2},{int(n > 9)}\n" for n in range(20)))
    options = ["--freeze", "b", "--range", "a=0:15", "--weight", "a=3", "--threshold", 0.7]
    page = opened("explain", data, *rows, *options, "--class-name", "1=approved")
    text = page.inner_text("#basis")
    for fact in (
        *("DecisionTreeClassifier", "1 tree, 2 leaves", "trained here", "t.csv", "20 rows"),
        *("May not change\nb", "a: from 0 to 15", "a: 3;", "0.7, on the score of approved (1)"),
        *("only whole numbers", hashlib.sha256(data.read_bytes()).hexdigest()),
    ):
        assert fact in text
    assert "Made by contrastive" in page.inner_text("body")
    assert str(tmp_path) not in page.content()


def test_on_paper_an_answer_has_the_width_of_the_page_and_the_row_is_unfolded(opened):
    table, row = opened("explain", "iris", "--rows", "0:3"), opened("explain", "iris", "--row", 0)
    assert not row.get_by_role("cell", name="sepal width (cm)").is_visible()
    for page in (table, row):
        page.set_viewport_size({"width": 794, "height": 1123})
        page.emulate_media(media="print")
    assert table.locator("td[data-key=answer]").first.bounding_box()["width"] > 700
    assert row.locator("details.printed").bounding_box()["height"] > 100


def test_a_report_names_the_models_file_and_wrappers(opened, tmp_path):
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2]})
    model = make_pipeline(StandardScaler(), search).fit(*load_iris(return_X_y=True, as_frame=True))
    joblib.dump(model, path := tmp_path / "model.joblib")
    page = opened("explain", "iris", "--model", path, "--trust", "--row", 0)
    digest, text = hashlib.sha256(path.read_bytes()).hexdigest(), page.inner_text("#basis")
    for fact in ("Pipeline, around GridSearchCV", "StandardScaler", "model.joblib", digest):
        assert fact in text
    assert str(tmp_path) not in page.content()


def test_notebooks_show_the_picture():
    assert "has webbed feet" in contrastive.solve(contrastive.load(BIRD))._repr_html_()
    answer = Explainer(DecisionTreeClassifier().fit([[0], [1]], [0, 1])).explain([0])
    assert 'class="window"' in answer._repr_html_()


def test_a_failed_run_keeps_the_old_report(cli, write, tmp_path):
    old = write("report.html", "old")
    contrastive.save(pigeonhole(), tmp_path / "p.toml")
    assert cli("solve", tmp_path / "p.toml", "--time-limit", 0.1, "--report", old).code == 3
    assert cli("solve", "--kind", "global", "--fact", "a &", "--report", old).code == 2
    assert old.read_text() == "old"
    assert "it is a folder" in cli("solve", BIRD, "--report", tmp_path).err
