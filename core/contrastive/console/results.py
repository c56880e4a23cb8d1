"""A result under plain headings."""

from contrastive import prose
from contrastive.console.terminal import console, plain
from contrastive.ir.result import Result

_COLOURS = ("blue", "magenta", "green")


def print_result(result: Result, account: prose.Account | None = None) -> None:
    out, account = console(), account or prose.account(result)
    if result.degenerate:
        out.print(plain(f"Check the question: {result.degenerate}.\n", "bold yellow"))
    for note in result.notes:
        out.print(plain(f"Note: {note}.", "yellow"))
    if result.notes:
        out.print()
    out.print(plain(account.question, "bold"), end="\n\n")
    for section, colour in zip(account.sections, _COLOURS, strict=False):
        lines = plain("")
        lines.append_text(plain(f"{section.heading} ({section.symbol})", f"bold {colour}"))
        for words, remark in section.clauses or [("nothing", "")]:
            lines.append_text(plain(f"\n  {words}"))
            if remark:
                lines.append_text(plain(f"  [{remark}]", "dim"))
        out.print(lines)
    if account.sections:
        out.print()
    for line in (account.sentence, *account.remarks):
        out.print(plain(line))
    out.print(plain(prose.proof(result), "green" if result.proved else "yellow"))
