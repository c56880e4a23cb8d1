"""The short way to `boxes` gives the results of the IR, and lets no wrong report through."""

from dataclasses import replace

import pytest

from contrastive import BackendError, Limits, solve, verify
from contrastive_trees import Explainer
from contrastive_trees.backends import direct
from contrastive_trees.ensemble.tasks import Progress, Terms
from zoo import ZOO, table

FORMULAS = {"instance", "foil", "background", "allowed"}


@pytest.fixture(scope="module")
def explainer():
    return Explainer(*ZOO["forest with ties"](*table(0, 2), 0))


@pytest.mark.parametrize("kind", ["difference", "counterfactual", "separator"])
def test_the_result_is_that_of_the_ir(explainer, kind):
    for row in range(4):
        answer = explainer.explain(row, kind=kind, time_limit=None)
        assert answer.to_dict()["status"] == "optimal" and str(answer)
        result = answer.result
        assert not FORMULAS & set(vars(result.problem))
        assert verify(result.problem, result.explanation) is None
        through_the_ir = solve(replace(result.problem), "boxes", None)
        assert through_the_ir.to_dict() | {"seconds": 0} == result.to_dict() | {"seconds": 0}


def test_a_foil_that_no_row_has_is_pointed_out():
    model, data = ZOO["xgboost"](*table(0, 2), 0)
    answer = Explainer(model, data).explain(0, kind="separator", score=(1 - 1e-12, None))
    assert answer.size == 0
    assert answer.result.degenerate == solve(answer.result.problem, "boxes").degenerate is not None


@pytest.mark.parametrize(
    ("reports", "cause"),
    [
        (lambda best: [Progress(Terms(best.actual, best.actual))], "not entail the foil"),
        (lambda best: [Progress(Terms(best.changed_case, best.changed_case))], "row does not meet"),
        (lambda best: [Progress(Terms({}, best.changed_case))], "not entail the instance"),
        (lambda best: [Progress(best, 10**6)], "claimed a lower bound"),
        (lambda best: [Progress(best), Progress(None, is_proved=True)], "after it had solved"),
        (lambda best: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_wrong_report_is_a_fault_of_the_backend(explainer, monkeypatch, reports, cause):
    search = direct.search
    monkeypatch.setattr(direct, "search", lambda *asked: reports([*search(*asked)][-1].terms))
    with pytest.raises(BackendError, match=f"backend 'boxes' .*{cause}"):
        explainer.explain(0)


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("std::bad_alloc")])
def test_a_lack_of_memory_is_named_as_in_a_worker(explainer, monkeypatch, error):
    def failing(*_):
        raise error

    monkeypatch.setattr(direct, "search", failing)
    with pytest.raises(BackendError, match=r"^backend 'boxes' ran out of memory$"):
        explainer.explain(0)


@pytest.mark.parametrize("kind", ["difference", "counterfactual"])
def test_a_search_that_ignores_the_limits_is_found_out(explainer, monkeypatch, kind):
    frozen = explainer.explain(0, kind=kind).changed
    search = direct.search

    def without_limits(backend, task, *rest):
        everywhere = task.allowed._replace(box=task.grid.everything)
        return search(backend, task._replace(allowed=everywhere), *rest)

    monkeypatch.setattr(direct, "search", without_limits)
    with pytest.raises(BackendError, match=r"invalid answer.*limits"):
        explainer.explain(0, kind=kind, limits=Limits(frozen=frozen))
