"""All that is said of an answer, and its layout as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

_LONGEST_LINE = 300


class Passage(NamedTuple):
    """A sentence, and the list that it introduces."""

    opening: str
    items: Sequence[tuple[str, str]] = ()
    """Each with a remark, or an empty string."""
    part: str = ""
    """If the items are conditions, their part of the explanation."""


@dataclass(frozen=True)
class RenderedAnswer:
    question: str
    lead: Sequence[Passage]
    why: Sequence[Passage]
    proof: Sequence[str]
    assumptions: Sequence[str]
    notes: Sequence[str]
    is_proved: bool

    def lines(
        self, details: Sequence[Passage] = (), most: int | None = None
    ) -> Iterator[tuple[str, str]]:
        """Each with its style on a terminal. With `most`, long lists and lines are cut short."""
        for text, style in self._lines(details, most):
            is_long = most is not None and len(text) > _LONGEST_LINE
            yield f"{text[:_LONGEST_LINE]}…" if is_long else text, style

    def text(self, details: Sequence[Passage] = (), most: int | None = None) -> str:
        return "\n".join(text for text, _ in self.lines(details, most))

    def _lines(self, details: Sequence[Passage], most: int | None) -> Iterator[tuple[str, str]]:
        yield from ((self.question, "bold"), ("", ""))
        yield from _passages(self.lead, "", most)
        if self.why:
            yield from (("", ""), ("Why", "bold"))
            yield from _passages(self.why, "  ", most)
        yield from (("", ""), ("What was proved", "bold"))
        yield from ((f"  {each}", "green" if self.is_proved else "yellow") for each in self.proof)
        yield from ((f"  {each}", "") for each in self.assumptions)
        yield from ((f"  {each}", "yellow") for each in _cut(self.notes, most))
        if details:
            yield from (("", ""), ("Details", "bold"))
            yield from _passages(details, "  ", most)


def _passages(
    passages: Sequence[Passage], indent: str, most: int | None
) -> Iterator[tuple[str, str]]:
    for passage in passages:
        yield indent + passage.opening, ""
        items = [f"{text}  [{remark}]" if remark else text for text, remark in passage.items]
        lines = [line for item in items for line in item.replace("\n", "\n  ").split("\n")]
        yield from ((f"{indent}  {each}", "cyan") for each in _cut(lines, most))


def _cut(lines: Sequence[str], most: int | None) -> Sequence[str]:
    if most is None or len(lines) <= most + 1:
        return lines
    return [*lines[:most], f"… and {len(lines) - most:,} more, which details() lists"]
