"""Compares two versions of a logic program, by their constraints and by the atoms they derive.

Each atom that either version shows becomes a decision in both, which core's `diff` then compares.
An *input* is a fact of the case or an `#external` atom.
"""

from dataclasses import replace

from contrastive import Diff, RuleSet, unknown
from contrastive_formats.programs.rulebook import ProgramBook
from contrastive_formats.programs.syntax import name_of, parse_atom, predicate_of


def diff_programs(
    old: ProgramBook, new: ProgramBook, only: str | None, time_limit: float | None
) -> Diff:
    """Returns what changed in meaning. `only` is the one atom or predicate to compare."""
    if not new.flags:
        old.require_inputs()
    atoms, premises = _compared_atoms(old, new, only)
    old_rules, new_rules = (
        RuleSet(
            book.deciding({name: book.circuit.formula_of(name) for name in atoms}, (True, False))
        )
        for book in (old, new)
    )
    answer = old_rules.diff(new_rules, time_limit=time_limit)
    premises += dict.fromkeys(book.cases_text() for book in (old, new) if book.flags)
    notes = dict.fromkeys([*old.program.notes, *new.program.notes, *answer.notes])
    return replace(answer, has_several_decisions=True, premises=premises, notes=list(notes))


def _compared_atoms(
    old: ProgramBook, new: ProgramBook, only: str | None
) -> tuple[list[str], list[str]]:
    """Returns the atoms to compare, and a premise if the versions can have others too."""
    atoms = list(dict.fromkeys([*old.derived_atoms(), *new.derived_atoms()]))
    if only is not None:
        wanted = parse_atom(only) or only
        chosen = [name for name in atoms if wanted in (name, name_of(name), predicate_of(name))]
        if not chosen:
            raise unknown("derived atom or predicate", only, atoms)
        return chosen, [f"of the derived atoms, only {only} was compared"]
    if old.output is not None or new.output is not None:
        return [], ["of the derived atoms, only the output was compared"]
    shown = list(dict.fromkeys([*old.shown_atoms(), *new.shown_atoms()]))
    if len(shown) < len(atoms):
        return shown, ["of the derived atoms, only those that #show names were compared"]
    return atoms, []
