"""Compiled code is never stale, and a cache that cannot be saved stops nothing."""

import os
import shutil
import subprocess
import sys

import pytest

from support import ROOT

ENTRY = """
from contrastive_trees.compiled import entry
from contrastive_trees.search.kernels.callee import answer

@entry
def ask():
    return answer()
"""
CALLEE = """
from contrastive_trees.compiled import kernel

@kernel
def answer():
    return {}
"""
PROGRAM = """
from contrastive_trees.search.kernels.caller import ask
print(ask(), sum(ask.stats.cache_hits.values()))
"""


def test_a_change_in_another_file_is_compiled_and_a_full_disk_is_survived(tmp_path):
    resource = pytest.importorskip("resource")
    home = tmp_path / "contrastive_trees"
    shutil.copytree(ROOT / "plugins" / home.name, home, ignore=lambda *_: ["__pycache__"])
    (home / "search/kernels/caller.py").write_text(ENTRY)

    def run(number, **options):
        (home / "search/kernels/callee.py").write_text(CALLEE.format(number))
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        line = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.check_output(line, env=environment, text=True, **options).split()

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert run(1, preexec_fn=fill_the_disk) == ["1", "0"]
    assert [run(1), run(1), run(22)] == [["1", "0"], ["1", "1"], ["22", "0"]]
