"""Backends that were written before objectives and costs work as they did, and get neither."""

import re
import subprocess
from dataclasses import replace
from unittest import SkipTest

import pytest

from contrastive import InputError, Problem, race, solve
from contrastive.testing import Conformance
from support import ROOT

SOURCES = {
    "Shortest": "docs/writing-a-backend.md",
    "ExampleBackend": "plugins/example/contrastive_example.py",
}


@pytest.fixture(params=SOURCES)
def released(request):
    show = ["git", "show", f"19e2dee:{SOURCES[request.param]}"]
    done = subprocess.run(show, cwd=ROOT, capture_output=True, encoding="utf-8")
    if done.returncode:
        pytest.skip("the project's history is not here")
    block = re.search(r"```python\n(.*?)```", done.stdout, re.DOTALL)
    exec(block[1] if block else done.stdout, names := {"__name__": "released"})
    return names[request.param]()


def test_it_conforms_and_what_it_does_not_declare_is_skipped(released):
    suite = type("Suite", (Conformance,), {"backend": released, "count": 30})()
    suite.test_finds_the_optimum()
    others = {name for name in dir(suite) if name.startswith("test_")} - {"test_finds_the_optimum"}
    for name in others:
        with pytest.raises(SkipTest, match="does not"):
            getattr(suite, name)()


@pytest.mark.parametrize("keys", [{"objective": "sides"}, {"costs": {"a": 2}}, {"costs": {}}])
def test_it_is_never_handed_costs_or_another_objective(released, keys):
    problem = Problem("separator", "a & b", "~a & ~b", max_width=1)
    assert solve(problem, released).size == 1
    with pytest.raises(InputError, match=r"does not take (costs|the objective 'sides')"):
        solve(replace(problem, **keys), released)
    assert [run.name for run in race(replace(problem, **keys), [released, "sat"]).runs] == ["sat"]
