"""A rule, with its name and its place."""

from typing import Any, NamedTuple

from contrastive.logic.formula import Formula

Clauses = list[list[int]]
"""Over the numbers that a rulebook gives its flags. They are far quicker than formulas."""


class Rule(NamedTuple):
    body: Formula | Clauses
    file: str
    line: int | None
    text: str
    given_name: str = ""

    @property
    def name(self) -> str:
        return self.given_name or f"line {self.line}"

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "file": self.file, "line": self.line, "text": self.text}

    def __repr__(self) -> str:
        return f"<Rule {self.name!r}, {self.place}: {self.text}>"
