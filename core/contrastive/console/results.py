"""A result under plain headings."""

from collections.abc import Sequence

from contrastive import prose
from contrastive.console.terminal import console, plain
from contrastive.result import Result

_COLOURS = ("blue", "magenta", "green")


def print_result(
    result: Result,
    *,
    question: str | None = None,
    sections: Sequence[prose.Section] | None = None,
    sentence: str | None = None,
) -> None:
    """Print a result. A plugin may put its own words in place of the general ones."""
    out = console()
    if result.degenerate:
        out.print(plain(f"Check the question: {result.degenerate}.\n", "bold yellow"))
    out.print(plain(question or prose.question(result.problem), "bold"), end="\n\n")
    sections = prose.sections(result) if sections is None else sections
    for section, colour in zip(sections, _COLOURS, strict=False):
        lines = plain(f"{section.heading} ({section.symbol})", f"bold {colour}")
        for words, remark in section.clauses or [("nothing", "")]:
            lines.append_text(plain(f"\n  {words}", "not bold default"))
            if remark:
                lines.append_text(plain(f"  [{remark}]", "not bold default dim"))
        out.print(lines)
    if sections:
        out.print()
    out.print(plain(sentence or prose.sentence(result)))
    if result.assignment is not None:
        out.print(plain(f"This assignment shows it: {prose.assignment_text(result.assignment)}"))
    out.print(plain(prose.proof(result), "green" if result.proved else "yellow"))
