"""The commands and the code in the docs run, quoted output is true, and the links lead somewhere.

A `sh` block holds commands. A `console` block holds one after `$ `, and then what it prints, where
`...` stands for anything. The `python` blocks of a page are one program, run at the last of them.
"""

import doctest
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from support import CONFIGS, ROOT, SEEDS

README = ROOT / "README.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


def joined(blocks, language):
    return "\n".join(body for each, body in blocks if each == language)


def commands(blocks):
    """Each command of a page in order, with the output that is quoted for it, or None."""
    programs = [place for place, (language, _) in enumerate(blocks) if language == "python"]
    for place, (language, body) in enumerate(blocks):
        lines = body.replace("\\\n", "").splitlines()
        if language == "sh":
            yield from ((line, None) for line in lines if not line.startswith(("make", "pip")))
        elif language == "console":
            yield lines[0].removeprefix("$ "), "\n".join(lines[1:])
        elif [place] == programs[-1:]:
            runner = "python -m pytest" if "class Test" in joined(blocks, "python") else "python"
            yield f"{runner} test_page.py", None


def matches(quoted, printed):
    """Times differ from run to run, and the ends of lines from terminal to terminal."""
    quoted = re.sub(r"\b\d+(\.\d+)? m?s\b", "...", quoted)
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(quoted, printed, flags)


@pytest.mark.parametrize("page", PAGES if SEEDS else [README], ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_quoted(page, tmp_path):
    blocks = BLOCK.findall(read(page))
    if page != README:  # That one must work without a clone.
        (tmp_path / "configs").symlink_to(CONFIGS)
    (tmp_path / "bird.toml").write_text(joined(blocks, "toml"), encoding="utf-8")
    (tmp_path / "test_page.py").write_text(joined(blocks, "python"), encoding="utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line, quoted in commands(blocks):
        done = subprocess.run(
            line,
            shell=True,
            cwd=tmp_path,
            env={**os.environ, "PATH": path},
            capture_output=True,
            encoding="utf-8",
        )
        # These commands exit with 1 for what they find, which the quoted output then shows.
        is_finding = quoted and re.match("contrastive (check|diff|lint|audit)", line)
        assert done.returncode in (0, 1 if is_finding else 0), f"{line}\n{done.stdout}{done.stderr}"
        assert quoted is None or matches(quoted, done.stdout), f"{line}\n{done.stdout}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", read(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(page))):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_index_lists_every_page():
    index = read(README).partition("## The manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in index] == []


@pytest.mark.parametrize("package", ["contrastive", "contrastive_trees"])
def test_the_reference_has_an_entry_for_each_public_name_and_no_other(package):
    section = read(ROOT / "docs/api.md").partition(f"\n## `{package}`\n")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    listed = {name for cell in first_cells for name in re.findall(r"`(\w+)[`(]", cell)}
    assert listed == set(import_module(package).__all__)
