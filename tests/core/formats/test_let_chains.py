"""Long chains of `let`s are read up to a limit, and refused past it."""

import pytest

from contrastive import InputError, read_rules


def chain(path, length):
    lets = "".join(f"let a{step + 1} = a{step} + 1\n" for step in range(length))
    path.write_text(f"var a0: integer\n{lets}small: a{length} <= 0\n")
    return path


def test_a_chain_within_the_limit_is_read(tmp_path):
    answer = read_rules(chain(tmp_path / "chain.rules", 100)).check({"a0": 0})
    assert answer.changes == {"a0": (0, -100)}


def test_a_longer_chain_is_refused_with_its_place(tmp_path):
    with pytest.raises(InputError, match=r"chain.rules:103.*over 100 `let`s"):
        read_rules(chain(tmp_path / "chain.rules", 200))
