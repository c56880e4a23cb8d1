"""Prints a problem's result on the terminal, under plain headings."""

from contrastive import prose
from contrastive.console.terminal import console, plain
from contrastive.result import Result

_COLOURS = ("blue", "magenta", "green")
"""Of θ, θ′ and χ."""


def print_result(result: Result) -> None:
    """Prints the warnings, the question, the explanation part by part, and what was proved."""
    stdout = console()
    account = prose.account(result)
    if notices := prose.notices(result):
        stdout.print(plain("\n".join(notices), "yellow"), end="\n\n")
    stdout.print(plain(account.question, "bold"), end="\n\n")
    if account.changes:
        stdout.print(plain(f"What changes ({len(account.changes):,})", "bold"))
        stdout.print(plain("".join(f"  {change}\n" for change in account.changes)))
        stdout.print(plain(account.sentence), end="\n\n")
    for section, colour in zip(account.sections, _COLOURS, strict=False):
        text = plain("")
        text.append_text(plain(f"{section.heading} ({section.symbol})", f"bold {colour}"))
        clauses = [(section.folded, "")] if section.folded else section.clauses
        for clause, role in clauses or [("nothing", "")]:
            text.append_text(plain(f"\n  {clause}"))
            if role:
                text.append_text(plain(f"  [{role}]", "dim"))
        stdout.print(text)
    if account.sections:
        stdout.print()
    if not account.changes:
        stdout.print(plain(account.sentence))
    for remark in account.remarks:
        stdout.print(plain(remark))
    stdout.print(plain(prose.proof(result), "green" if result.proved else "yellow"))
