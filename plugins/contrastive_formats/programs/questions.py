"""The questions that a logic program answers: `why`, `check` and `diff`.

The facts of a case bind the variables of the rules, so a program is grounded for each case. Core
then answers about the rulebook of that grounding, whose variables are the *inputs*: the facts of
the case and the `#external` atoms.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from contrastive import (
    DEFAULT_TIME_LIMIT,
    Check,
    Diff,
    InputError,
    RuleSet,
    Why,
    all_of,
    deadline_after,
    installed,
    read_rules,
)
from contrastive.prose import joined
from contrastive.request import ChangeRequest, takes_keywords
from contrastive.rules import Rule
from contrastive.variables import Variable
from contrastive_formats.programs.answers import ProgramCheck, ProgramWhy, literal_text
from contrastive_formats.programs.confirming import confirmed_fields
from contrastive_formats.programs.grounding import ground
from contrastive_formats.programs.limits import on_inputs
from contrastive_formats.programs.rulebook import ProgramBook
from contrastive_formats.programs.source import SourceFile, source_file
from contrastive_formats.programs.syntax import parse_atom, parse_program
from contrastive_formats.programs.versions import diff_programs

_TABLE_SUFFIXES = (".json", ".toml")
_NEGATED = re.compile(r"\s*not\s+(.*)", re.DOTALL)
_Files = tuple[SourceFile, ...]


class _Grounding(NamedTuple):
    """A program's rulebook for some facts."""

    facts: tuple[_Files | None, SourceFile | None, frozenset[str]]
    """The files of those facts, the facts that values add, and those that they take away."""
    book: ProgramBook
    rules: RuleSet
    """Core's questions on the rulebook, which keep their solvers between partial checks."""


class ProgramRules(RuleSet):
    """Answers questions about a stratified logic program.

    A case is a file of facts, a list of atoms, or values for the inputs as for any rule set.
    """

    needs_case = False

    def __init__(self, path: Path, output: object = None, facts: object = None) -> None:
        """`output` is an atom that a valid case must derive. `facts` names the default case."""
        self._files = (source_file(path),)
        self._program = parse_program(self._files)
        self._output = output
        self._fact_files: dict[Path, _Files] = {}
        self._default_facts = None if facts is None else self._files_of(Path(str(facts)))
        self._last: _Grounding | None = None

    def __repr__(self) -> str:
        program = self._program
        return (
            f"<RuleSet of {program.path}: {len(program.rules)} rules, "
            f"{len(program.constraints)} constraints, {len(program.facts)} facts>"
        )

    @cached_property
    def book(self) -> ProgramBook:  # type: ignore[override]
        """The rulebook for questions that come without facts, such as `lint`."""
        book = self._grounded(None, None, uses_own_facts=False).book
        book.require_inputs()
        return book

    def book_for(self, case: Any) -> ProgramBook:
        """Returns the rulebook that has this case's inputs."""
        return self._grounded(case, None, uses_own_facts=case is None).book

    @takes_keywords(ChangeRequest, without=["alternatives"])
    def why(
        self,
        case: Any = None,
        foil: Any = None,
        *,
        values: Any = None,
        decision: str | None = None,
        n: int = 1,
        **keywords: Any,
    ) -> Why:
        """Returns why the foil does not hold, and the `n` least changes of facts that give it.

        The foil is an atom, `not` and an atom, or a list of those. With no case, the program's own
        facts are the case.
        """
        _refuse_decision(decision)
        if self._output is not None:
            raise InputError("leave out 'output', since the foil names the atom that is wanted")
        book = self._grounded(case, values, uses_own_facts=case is None).book
        if not _is_facts(case):
            book.require_inputs()
        goal = _read_foil(book, foil)
        deadline = deadline_after(keywords.get("time_limit", DEFAULT_TIME_LIMIT))
        table = None if _is_facts(case) else _with_atom_names(book, case)
        values = _with_atom_names(book, values)
        atoms = {name: book.circuit.formula_of(name) for name in goal}
        is_met = all_of(atoms[name] if wanted else ~atoms[name] for name, wanted in goal.items())
        foil_text = joined([literal_text(name, wanted) for name, wanted in goal.items()])
        # With the constraints in it, the decision fails for a case that has no answer set.
        condition = all_of([is_met, *book.formulas(book.rules)])
        if condition.value(_facts_of(book, table, values)):
            raise _holds_already(goal, foil_text)
        outcomes = foil_text, f"no answer set with {foil_text}"
        rules = RuleSet(book.deciding({book.file: condition}, outcomes))
        answer = rules.why(table, foil_text, values=values, n=n, **on_inputs(book, keywords))

        fields = confirmed_fields(book.program, answer, goal, deadline)
        contrary = [literal_text(name, is_true) for name, is_true in fields["contrary"].items()]
        steps = [*fields["blocked"], *fields["derivation"]]
        no_rule = Rule([], book.file, None, "no rule matches", "otherwise")
        return ProgramWhy.extending(
            answer,
            **fields,
            **_common_fields(book, answer, keywords),
            outcome="no answer set" if answer.broken else joined(contrary),
            decided_by=next(iter([*answer.broken, *(step.rule for step in steps)]), no_rule),
            conditions=[literal_text(*item) for item in (answer.reason or {}).items()],
        )

    @takes_keywords(ChangeRequest, without=["alternatives"])
    def check(
        self,
        case: Any = None,
        *,
        values: Any = None,
        partial: bool = False,
        decision: str | None = None,
        n: int = 1,
        **keywords: Any,
    ) -> Check:
        """Returns the constraints that the facts break, and their `n` least repairs.

        With no case and no values, the program's own facts are the case. If the case is `partial`,
        the `#external` atoms that it leaves out are open.
        """
        _refuse_decision(decision)
        uses_own_facts = case is None and not values and not partial
        _, book, rules = self._grounded(case, values, uses_own_facts)
        if not _is_facts(case):
            book.require_inputs()
        deadline = deadline_after(keywords.get("time_limit", DEFAULT_TIME_LIMIT))
        table = None if _is_facts(case) else _with_atom_names(book, case)
        if partial and table is None:
            table = dict.fromkeys(book.circuit.ground.case_facts, True)
        values = _with_atom_names(book, values)
        keywords_on_inputs = on_inputs(book, keywords)
        answer = rules.check(table, values=values, partial=partial, n=n, **keywords_on_inputs)
        if partial or answer.valid is None:
            return replace(answer, notes=[*book.program.notes, *answer.notes])
        fields = confirmed_fields(book.program, answer, book.required(), deadline)
        return ProgramCheck.extending(answer, **fields, **_common_fields(book, answer, keywords))

    def diff(
        self,
        new: RuleSet | str | PathLike[str],
        *,
        decision: str | None = None,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
    ) -> Diff:
        """Returns the facts for which the new program has other atoms, or other broken constraints.

        A `decision` is the one atom or predicate to compare. Facts for one version serve both.
        """
        new_rules = new if isinstance(new, RuleSet) else read_rules(new)
        if not isinstance(new_rules, ProgramRules):
            return RuleSet(self.book).diff(new_rules, decision=decision, time_limit=time_limit)
        has_externals = bool(self._program.externals or new_rules._program.externals)
        books = []
        for version, other in ((self, new_rules), (new_rules, self)):
            own_facts = None if has_externals else version._files
            facts = version._default_facts or other._default_facts or own_facts
            books.append(version._grounding_with(facts).book)
        return diff_programs(books[0], books[1], decision, time_limit)

    def lint(self, *arguments: Any, **keywords: Any) -> Any:
        """Returns what is wrong with the constraints, and whether some assertions on atoms hold.

        It takes the arguments of `RuleSet.lint`.
        """
        answer = RuleSet(self.book).lint(*arguments, **keywords)
        notes = [*self.book.program.notes, *answer.notes]
        return replace(answer, premises=[self.book.cases_text()], notes=notes)

    def _grounded(self, case: Any, values: Any, uses_own_facts: bool) -> _Grounding:
        """Returns the grounding for a case. Where facts are the case, `values` may change them."""
        facts = self._default_facts
        if isinstance(case, str | PathLike) and _is_facts(case):
            facts = self._files_of(Path(case))
        elif _is_facts(case):
            facts = (_as_file(case),)
        if facts is None and (uses_own_facts or not self._program.externals):
            facts = self._files
        grounding = self._grounding_with(facts)
        if facts is None:
            return grounding
        absent = _absent_facts(grounding.book, case, values)
        grounding = self._grounding_with(facts, absent=absent)
        new_atoms = _new_atoms(grounding.book, case, values)
        if not new_atoms:
            return grounding
        return self._grounding_with(facts, _as_file(new_atoms), absent)

    def _grounding_with(
        self,
        facts: _Files | None,
        added: SourceFile | None = None,
        absent: frozenset[str] = frozenset(),
    ) -> _Grounding:
        """Returns the grounding for the facts in some files, which may be the program's own.

        With None, all facts are fixed. The last grounding is kept, for questions on the same facts.
        """
        if self._last is not None and self._last.facts == (facts, added, absent):
            return self._last
        program = replace(self._program, absent_facts=absent)
        if facts == self._files:
            program = program.with_own_facts()
        elif facts is not None:
            program = program.with_case(parse_program(facts))
        if added is not None:
            case_facts = program.case_facts + parse_program([added]).facts
            program = replace(program, case_facts=case_facts, case_name=str(added.path))
        book = ProgramBook(program, ground(program), self._output)
        self._last = _Grounding((facts, added, absent), book, RuleSet(book))
        return self._last

    def _files_of(self, path: Path) -> _Files:
        """Returns a file of facts, as the parser takes it. A pipe is read only once."""
        if path.resolve() == self._files[0].path.resolve():
            return self._files
        if path.is_file() or path not in self._fact_files:
            self._fact_files[path] = (source_file(path),)
        return self._fact_files[path]


def _is_facts(case: Any) -> bool:
    """Whether a case is written in atoms: it is a list, or a file of no other known format."""
    if not isinstance(case, str | PathLike):
        is_named_tuple = hasattr(case, "_fields")
        return isinstance(case, list | tuple | set | frozenset) and not is_named_tuple
    path = Path(case)
    reader = installed().reader_of(path)
    is_program = reader is None or ".lp" in reader.suffixes
    return is_program and path.suffix.lower() not in _TABLE_SUFFIXES


def _facts_of(book: ProgramBook, table: Any, values: Any) -> set[str]:
    """Returns the inputs that are facts, once core has read a table of values and `values`."""
    case = RuleSet(book.without_rules()).check(table, values=values).case
    return {name for name, is_fact in case.items() if is_fact}


def _as_file(atoms: Iterable[object]) -> SourceFile:
    """Returns atoms as a file of facts. Raises InputError for one that is no ground atom."""
    lines = []
    for text in map(str, atoms):
        name = parse_atom(text)
        if name is None:
            raise InputError(f"the case has {text!r:.60}, which is no atom without variables")
        lines.append(f"{name}.")
    return SourceFile(Path("the case"), "\n".join(lines))


def _new_atoms(book: ProgramBook, *tables: Any) -> list[str]:
    """Returns the atoms of the program's predicates that mappings turn on, and that no input is."""
    atoms = []
    for name, value in _merged(book, tables).items():
        is_new = name not in book.flags and book.has_predicate_of(str(name))
        if is_new and Variable.flag(name).read(value):
            atoms.append(name)
    return atoms


def _absent_facts(book: ProgramBook, *tables: Any) -> frozenset[str]:
    """Returns the facts of the case that mappings turn off, if an `#external` may depend on any."""
    if not book.program.externals_need_rules:
        return frozenset()
    values = _merged(book, tables)
    facts = values.keys() & book.circuit.ground.case_facts
    return frozenset(name for name in facts if Variable.flag(name).read(values[name]) is False)


def _merged(book: ProgramBook, tables: Iterable[Any]) -> dict[Any, Any]:
    """Returns the values in those of the tables that are mappings. A later one has priority."""
    values = {}
    for table in tables:
        if isinstance(table, Mapping):
            values.update(_with_atom_names(book, table))
    return values


def _with_atom_names(book: ProgramBook, values: Any) -> Any:
    """Returns a mapping with its atoms spelt as clingo prints them. All else stays as it is."""
    if not isinstance(values, Mapping):
        return values
    spelt = {}
    for name, value in values.items():
        # An input is spelt so already, and putting in the constants takes a grounding.
        atom = name if name in book.flags else parse_atom(str(name), book.program.constants)
        spelt[atom or name] = value
    return spelt


def _refuse_decision(decision: str | None) -> None:
    if decision is not None:
        raise InputError("a logic program has no decisions; name an atom as the foil of `why`")


def _read_foil(book: ProgramBook, foil: Any) -> dict[str, bool]:
    """Returns the atoms of the foil, each with whether it should hold."""
    if isinstance(foil, set | frozenset):
        foil = sorted(map(str, foil))
    if foil is None or foil in ([], ()):
        example = next(iter(book.shown_atoms()), "fly(tweety)")
        raise InputError(
            f"name the atom that you want, as in --foil '{example}' or 'not {example}'"
        )
    goal: dict[str, bool] = {}
    for text in map(str, foil if isinstance(foil, list | tuple) else [foil]):
        negated = _NEGATED.fullmatch(text)
        name = book.atom_named(negated[1] if negated else text)
        if goal.setdefault(name, not negated) == bool(negated):
            raise InputError(f"the foil is given as both {name} and not {name}")
    return goal


def _holds_already(goal: Mapping[str, bool], foil_text: str) -> InputError:
    """Returns the error for a foil that holds, with the question that the user may have meant."""
    name, wanted = next(iter(goal.items()))
    return InputError(
        f"the case has the foil already: {foil_text}; to learn why, and what would change that, "
        f"ask for the foil '{literal_text(name, not wanted)}'"
    )


def _common_fields(
    book: ProgramBook, answer: Why | Check, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns the fields that `why` and `check` set alike. The limits are as the user put them."""
    return {
        "permitted": book.permitted(answer.case),
        "limits": keywords.get("limits"),
        "notes": [*book.program.notes, *answer.notes],
    }
