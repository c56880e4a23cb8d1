"""An answer says what was proved and no more, in words that need no logic."""

import re
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from contrastive import InputError, Status
from contrastive_trees import Costs, Explainer, Limits
from contrastive_trees.answers.narration import score_text

LOANS = pd.DataFrame(product(range(10), repeat=3), columns=["income", "years", "savings"])
GRANTED = ((LOANS.income >= 5) & (LOANS.years >= 3) | (LOANS.savings >= 9)).astype(int)
MODEL = DecisionTreeClassifier(random_state=0).fit(LOANS, GRANTED)
APPLICANT = {"income": 2, "years": 1, "savings": 0}
NO_SAVING = Limits(frozen=["savings"])


@pytest.fixture(scope="module")
def loans():
    return Explainer(MODEL, LOANS, class_names={0: "declined", 1: "approved"})


@pytest.fixture(scope="module")
def flowers():
    data, target = load_iris(return_X_y=True, as_frame=True)
    return Explainer(DecisionTreeClassifier(max_depth=3, random_state=0).fit(data, target), data)


def test_the_change_comes_first_then_why_and_then_the_proof(loans):
    answer = loans.explain(APPLICANT, kind="difference", limits=NO_SAVING)
    assert str(answer).splitlines()[:6] == [
        "What would make this row approved, and not declined?",
        "",
        "Change 2 features:",
        "  income from 2 to 5",
        "  years from 1 to 3",
        "The probability of approved then goes from 0 to 1; the cut-off is 0.5.",
    ]
    why, proved = str(answer).split("\nWhy\n")[1].split("\nWhat was proved\n")
    assert "income ≥ 5" in why
    assert "Within the limits, no change to fewer than 2 features gives approved" in proved
    assert "Assumed from the data: only whole numbers" in proved
    assert answer.to_dict()["before"] == {"income": 2, "years": 1}
    assert repr(answer) == "<Answer, optimal: declined, not approved; income 2 → 5, years 1 → 3>"


@pytest.mark.parametrize(
    "asked",
    [
        {"row": APPLICANT, "kind": "difference"},
        {"row": APPLICANT, "kind": "difference", "count": "tests"},
        {"row": APPLICANT, "objective": "cost"},
        {"row": APPLICANT, "kind": "counterfactual"},
        {"row": APPLICANT, "kind": "separator"},
        {"row": APPLICANT, "kind": "separator", "count": "tests", "max_width": 2},
        {"row": APPLICANT, "other_row": 999},
        {"row": APPLICANT, "other_row": 999, "max_width": 2},
        {"row": APPLICANT, "score": (0.9, None)},
        {"row": APPLICANT, "limits": Limits(only=["years"])},
        {"fact": "declined", "foil": "approved"},
        {"fact": "declined", "foil": "approved", "kind": "separator"},
    ],
    ids=str,
)
def test_the_logic_is_shown_only_on_request(loans, asked):
    answer = loans.explain(**asked)
    formal = rf"θ|χ|\b[Ss]ize\b|[Ss]hared|clause|class \d|{answer.result.backend}"
    assert not re.search(formal, str(answer))
    assert answer.details().startswith(str(answer))
    assert f"({answer.result.backend}, " in answer.details()
    assert ("(θ):" in answer.details()) == (answer.status is Status.OPTIMAL)
    assert "What was proved" in answer._repr_html_()


def test_a_counterfactual_does_not_claim_the_smallest_change(loans):
    text = str(loans.explain(APPLICANT, kind="counterfactual"))
    assert "need not be the smallest" in text
    assert "fewer than" not in text


def test_a_later_alternative_is_best_only_among_the_rest(loans):
    found = loans.alternatives(APPLICANT, 3)
    assert ["earlier alternative" in str(each) for each in found] == [False, True]
    assert "Alternative 2 of 2" in str(found)


def test_a_reason_against_one_of_several_classes_only_rules_that_out(flowers):
    assert "a row is class 1 when" in str(flowers.explain(60, kind="separator"))
    named = str(flowers.explain(60, foil=0, kind="separator"))
    assert "a row is never class 0 when" in named
    assert "It need not mean that a row is class 1." in named


def test_an_unproved_answer_says_what_is_open(loans):
    def stopped(answer, **known):
        return str(replace(answer, result=replace(answer.result, **known)))

    answer = loans.explain(APPLICANT, kind="difference", limits=NO_SAVING)
    early = stopped(answer, status=Status.FEASIBLE, lower_bound=answer.size - 1)
    assert "before it could rule out one to fewer features" in early
    assert "no change to fewer" not in early
    late = stopped(answer, status=Status.FEASIBLE)
    assert "no change to fewer than 2 features" in late
    assert "before it could rule out a nearer one" in late
    cheap = loans.explain(APPLICANT, objective="cost", costs=Costs(fee=2))
    assert "No cheaper one gives approved" in str(cheap)
    assert "No change that costs less than 1.5" in stopped(
        cheap, status=Status.FEASIBLE, lower_bound=1.5
    )
    assert "may or may not exist" in stopped(answer, status=Status.UNKNOWN, explanation=None)


def test_a_regressor_speaks_of_its_prediction():
    model = DecisionTreeRegressor().fit(LOANS, LOANS.income * 100)
    text = str(Explainer(model, LOANS).explain(APPLICANT, score=(450, None)))
    assert "Change income from 2 to 5.\nThe prediction then goes from 200 to 500.\n" in text
    with pytest.raises(InputError, match="no classes to name"):
        Explainer(model, LOANS, class_names=["a"])


def test_print_is_short_however_long_the_explanation():
    data, target = load_digits(return_X_y=True)
    explainer = Explainer(DecisionTreeClassifier(random_state=0).fit(data, target), data)
    answer = explainer.explain(0, kind="difference")
    assert answer.size > 40
    assert len(str(answer)) < 1500
    assert max(len(repr(x)) for x in (answer, answer.result, *answer.conditions)) < 250


@pytest.mark.parametrize(
    ("score", "text"),
    [(0.9996, "0.9996"), (1.0, "1"), (0.49996, "0.49996"), (0.31234, "0.312"), (12345.6, "12346")],
)
def test_a_score_is_not_rounded_onto_an_edge(score, text):
    assert score_text(score, [0.5]) == text


@pytest.mark.parametrize("names", [["no", "yes"], np.array(["no", "yes"]), {"0": "no", 1: "yes"}])
def test_classes_are_asked_for_by_name_and_keep_their_labels(names):
    found = Explainer(MODEL, LOANS, class_names=names).explain(APPLICANT, "yes").to_dict()
    keys = ("predicted", "foil", "predicted_name", "foil_name")
    assert [found[key] for key in keys] == [0, 1, "no", "yes"]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a"], "2 classes, but class_names has 1"),
        (["a", "a"], "two classes are named 'a'"),
        ({0: "1"}, "another one's label"),
        ({2: "a"}, "unknown class"),
        ({0: " "}, "is empty"),
        ("ab", "must be a dict"),
    ],
)
def test_bad_names(names, message):
    with pytest.raises(InputError, match=message):
        Explainer(MODEL, LOANS, class_names=names)


def test_the_command_takes_names_with_signs_and_shows_details(cli, write):
    path = write("t.csv", "x,y\n" + "1,<=50K\n2,>50K\n" * 5)
    asked = ["explain", path, "--row", 0, "--class-name", "<=50K=a=b", "--class-name", ">50K=high"]
    plain = cli(*asked, "--foil", "high").out
    assert plain.startswith("Why is row 0 a=b, and not high?")
    assert "θ" not in plain
    assert "(θ′):" in cli(*asked, "--details").out
    assert "--resume is for --rows" in cli(*asked, "--resume").err
    assert "--group-by is for --rows" in cli(*asked, "--group-by", "x").err


def test_alternatives_show_the_proof_that_there_is_no_way(loans):
    found = loans.alternatives(APPLICANT, limits=Limits(only=["income"]))
    assert found == []
    for shown in (str(found), found._repr_html_()):
        assert "There is no way" in shown and "every possible change was ruled out" in shown


def test_under_a_cut_off_it_is_the_score_that_confirms_and_not_predict():
    assert "own score confirms" in str(Explainer(MODEL, LOANS, threshold=0.3).explain(APPLICANT))
    assert "own predict confirms" in str(Explainer(MODEL, LOANS).explain(APPLICANT))
