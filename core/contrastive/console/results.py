"""A result under plain headings."""

from contrastive import prose
from contrastive.console.terminal import console, plain
from contrastive.result import Result

_COLOURS = ("blue", "magenta", "green")


def print_result(result: Result) -> None:
    out, account = console(), prose.account(result)
    if notices := prose.notices(result):
        out.print(plain("\n".join(notices), "yellow"), end="\n\n")
    out.print(plain(account.question, "bold"), end="\n\n")
    if account.changes:
        out.print(plain(f"What changes ({len(account.changes):,})", "bold"))
        out.print(plain("".join(f"  {each}\n" for each in account.changes)))
        out.print(plain(account.sentence), end="\n\n")
    for section, colour in zip(account.sections, _COLOURS, strict=False):
        lines = plain("")
        lines.append_text(plain(f"{section.heading} ({section.symbol})", f"bold {colour}"))
        clauses = [(section.folded, "")] if section.folded else section.clauses
        for words, remark in clauses or [("nothing", "")]:
            lines.append_text(plain(f"\n  {words}"))
            if remark:
                lines.append_text(plain(f"  [{remark}]", "dim"))
        out.print(lines)
    if account.sections:
        out.print()
    for line in [*[account.sentence] * (not account.changes), *account.remarks]:
        out.print(plain(line))
    out.print(plain(prose.proof(result), "green" if result.proved else "yellow"))
