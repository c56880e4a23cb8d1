import pytest

import contrastive
from contrastive import Problem, prose


def test_a_small_result_prints_its_answer():
    result = contrastive.solve(Problem("global", "rain & cold", "~rain & cold"))
    assert str(result).startswith("How do the fact and the foil differ?\nGiven “cold”: ")
    assert repr(result) == f"<Result of {result.backend}: optimal, size 3>"
    assert repr(result.explanation) == (
        "<Explanation of size 3; theta: rain, theta_prime: ~rain, chi: cold>"
    )


def test_nothing_prints_hundreds_of_literals():
    instance = contrastive.all_of(contrastive.atom(f"option{n}") for n in range(300))
    problem = Problem("difference", "option0", instance=instance, max_width=1)
    race = contrastive.race(problem, ["sat"])
    assert race.result.size > 300
    optima = contrastive.solve_all(problem, limit=1)
    assert len(list(optima)) == 1
    for each in (problem, race, race.runs, race.result, race.result.explanation, optima):
        assert len(repr(each)) < 250
        assert len(str(each)) < 500


@pytest.mark.parametrize(
    ("fraction", "text"),
    [(476 / 477, "99.8%"), (1 / 32561, "0.003%"), (1, "100%"), (0, "0%"), (0.256, "26%")],
)
def test_a_part_never_reads_as_all_or_nothing(fraction, text):
    assert prose.share(fraction) == text
