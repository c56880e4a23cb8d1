"""The commands and the code in the docs run, and the links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import CONFIGS, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    (tmp_path / "configs").symlink_to(CONFIGS)
    (tmp_path / "bird.toml").write_text("".join(blocks(page, "toml")))
    (tmp_path / "test_page.py").write_text(code := "\n".join(blocks(page, "python")))
    lines = "".join(blocks(page, "sh")).splitlines()
    commands = [line for line in lines if not line.startswith(("make", "pip"))]
    if code:
        commands.append(
            "python -m pytest test_page.py" if "class Test" in code else "python test_page.py"
        )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line in commands:
        done = subprocess.run(
            line,
            shell=True,
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link
