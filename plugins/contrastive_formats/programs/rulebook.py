"""Presents a stratified logic program to core, as a rulebook or as one formula.

Each *input*, which is a fact of the case or an `#external` atom, is a Boolean variable. Each
integrity constraint is a rule, and an atom that is asked about is a decision.
"""

import re
from collections.abc import Mapping
from copy import copy
from pathlib import Path

from contrastive import (
    FALSE,
    TRUE,
    Formula,
    InputError,
    all_of,
    file_formula,
    parse,
    suggestion,
    unknown,
)
from contrastive.rules import OTHERWISE, Decision, Row, Rule, Rulebook
from contrastive.variables import unquoted
from contrastive_formats.programs.circuit import ProgramCircuit
from contrastive_formats.programs.grounding import GroundProgram, ground
from contrastive_formats.programs.source import STRING, source_file
from contrastive_formats.programs.syntax import (
    Program,
    name_of,
    parse_atom,
    parse_program,
    predicate_of,
)

_ATOM_START = re.compile(rf"{STRING}|-?_*[a-z][A-Za-z0-9_']*")
_BRACKETS = re.compile(rf"{STRING}|[()]")
_FORMULA_WORDS = {"not", "and", "or", "xor", "true", "false", "atleast", "atmost", "exactly"}


def read_program(path: Path, output: object = None) -> Formula:
    """Returns the formula that the program has an answer set, and that `output` is in it."""
    program = parse_program([source_file(path)])
    if not program.externals:
        program = program.with_own_facts()
    ground_program = ground(program)
    if program.externals:
        # A formula's atoms are assigned, and clingo lets no external with a rule be assigned.
        for head in ground_program.bodies.keys() & ground_program.names.keys():
            ground_program.inputs.pop(ground_program.names[head], None)
    book = ProgramBook(program, ground_program, output)
    book.require_inputs()
    if output is None and not program.constraints and not ground_program.contradictions:
        raise InputError(f"{path} has no constraint; name an atom, as in FILE:output='reach(3)'")
    return file_formula(all_of(book.formulas(book.rules)), path, book.flags)


class ProgramBook(Rulebook):
    """The rulebook of a program. If `output` names an atom, a rule says that it is derived."""

    def __init__(self, program: Program, ground: GroundProgram, output: object = None) -> None:
        super().__init__(program.path)
        self.program = program
        self.circuit = ProgramCircuit(program, ground)
        self.circuit.refuse_unstratified()
        self.output = None if output is None else self.atom_named(unquoted(str(output)))
        for name, is_given in ground.inputs.items():
            self.flag(name)
            if is_given:
                self.on_by_default.add(name)
        if self.output is not None:
            derived = self.circuit.formula_of(self.output)
            self.add(derived, None, f"{self.output} must be derived", "output")
        self._add_constraints(ground)

    def _add_constraints(self, ground: GroundProgram) -> None:
        """Adds a rule for each constraint that some inputs can break."""
        for position, constraint in enumerate(self.program.constraints):
            violation = self.circuit.any_holds(ground.violations.get(position, []))
            if violation is not FALSE:
                self.rules.append(constraint.as_rule(~violation))
        for body in ground.contradictions:
            names = ", ".join(ground.names[abs(literal)] for literal in body.literals)
            text = f":- {names}." if names else "an atom and its classical negation are both facts"
            self.add(~self.circuit.any_holds([body]), None, text, "classical negation")

    def require_inputs(self) -> None:
        """Raises InputError if there is neither a fact to remove nor an atom to add."""
        if self.flags:
            return
        cause = (
            f"{self.program.case_name or self.file} has no facts, and there is no #external atom, "
            "so nothing can change; give a file of facts as the case, or as in RULES:facts=FILE"
        )
        raise InputError("; ".join([cause, *self.program.notes[:1]]))

    def required(self) -> dict[str, bool]:
        """Returns the atoms that a valid case must derive: the `output`, if there is one."""
        return {} if self.output is None else {self.output: True}

    def permitted(self, case: Mapping[str, bool]) -> str:
        """Returns in words which inputs a change to this case may remove, and which it may add."""
        if not self.program.case_name:
            return "only #external atoms may be added or removed"
        facts = set(self.circuit.ground.case_facts)
        externals = case.keys() - facts
        removable = f"facts of {self.program.case_name}"
        if any(case[name] for name in externals):
            removable += " and true #external atoms"
        addable = []
        if externals:
            addable.append("#external atoms")
        if not all(case[name] for name in facts):
            addable.append("facts that were set to false")
        if not addable:
            return f"only {removable} may be removed; to add an atom, declare it #external"
        return f"only {removable} may be removed, and only {' and '.join(addable)} added"

    def cases_text(self) -> str:
        """Returns which cases a claim about all of them covers, in words."""
        kinds = []
        if self.circuit.ground.case_facts:
            kinds.append(f"the facts of {self.program.case_name}")
        if len(self.flags) > len(self.circuit.ground.case_facts):
            kinds.append("the #external atoms")
        return f"a case is a subset of {' and '.join(kinds)}"

    def derived_atoms(self) -> list[str]:
        """Returns the atoms that a rule or a fixed fact can give."""
        ground = self.circuit.ground
        return [name for number, name in ground.names.items() if number in ground.bodies]

    def shown_atoms(self) -> list[str]:
        """Returns the derived atoms that `#show` names, or all unless it names only predicates."""
        program = self.program
        if program.shows_terms or not program.shown:
            return self.derived_atoms()
        return [name for name in self.derived_atoms() if predicate_of(name) in program.shown]

    def atom_named(self, text: str) -> str:
        """Returns an atom as clingo prints it. Raises InputError unless its predicate occurs."""
        name = parse_atom(text, self.program.constants)
        predicates = self.circuit.ground.predicates
        if name is None:
            raise InputError(
                f"{self.file}: unknown atom {text!r}; write one atom without variables, as in "
                "'edge(1,2)'"
            )
        if predicate_of(name) in predicates:
            return name
        namesakes = self._signatures(name_of(name))
        hint = suggestion(predicate_of(name), namesakes or sorted(predicates))
        raise InputError(
            f"{self.file}: unknown atom {name!r}: no rule has {predicate_of(name)}; {hint}"
        )

    def has_predicate_of(self, text: str) -> bool:
        """Whether a text is a ground atom whose predicate occurs in the program."""
        name = parse_atom(text)
        return name is not None and predicate_of(name) in self.circuit.ground.predicates

    def _signatures(self, name: str) -> list[str]:
        """Returns the program's predicates of this name, such as `edge/2` for `edge`."""
        predicates = self.circuit.ground.predicates
        return sorted(known for known in predicates if known.rpartition("/")[0] == name)

    def inputs_named(self, text: str) -> list[str]:
        """Returns the inputs that an atom or a predicate, such as `edge/2` or `edge`, stands for.

        A fixed fact stands for none. Raises InputError for what only rules derive.
        """
        text = text.strip()
        if text in self.circuit.ground.predicates:
            inputs = [name for name in self.flags if predicate_of(name) == text]
            text = text.rpartition("/")[0]
        elif self._signatures(text):
            inputs = [name for name in self.flags if name_of(name) == text]
        elif re.fullmatch(r"-?[\w']+/\d+", text):
            raise unknown("predicate", text, sorted(self.circuit.ground.predicates))
        else:
            text = self.atom_named(text)
            if text not in self.circuit.numbers:
                raise unknown("fact or #external atom", text, self.flags)
            inputs = [text] if text in self.flags else []
        is_derived = any(name_of(rule.head) == name_of(text) for rule in self.program.rules)
        if is_derived and not inputs:
            raise InputError(
                f"{text} is derived by the rules; name facts or #external atoms, or say what must "
                "hold with --rule"
            )
        return inputs

    def parse(self, text: str, adds_flags: bool = True) -> Formula:
        """Returns the formula of a text, in which an atom says that it is in the answer set."""
        return parse(text, self._read_operand)

    def _read_operand(self, text: str, start: int) -> tuple[Formula, int] | None:
        """Returns the formula of the atom that starts here, quoted or bare, and where it ends."""
        word = _ATOM_START.match(text, start)
        if word is None or word[0] in _FORMULA_WORDS:
            return None
        if word[0].startswith("-") and not self._signatures(word[0]):
            return None  # Without such a classical negation, the sign means "not".
        end = word.end()
        if word[0].startswith('"'):
            return self.circuit.formula_of(self.atom_named(parse(word[0]).name)), end
        if text.startswith("(", end):
            end = _end_of_arguments(text, end)
        return self.circuit.formula_of(self.atom_named(text[start:end])), end

    def asked(self, decision: str | None) -> tuple[Rulebook, Decision]:
        """Returns the book and the decision for a foil, which only `why` on one case adds."""
        if not self.decisions:
            raise InputError(f"`why` on {self.file} takes one file of facts, and no table of cases")
        return super().asked(decision)

    def without_rules(self) -> Rulebook:
        """Returns a copy in which every case is valid."""
        book = copy(self)
        book.rules = []
        return book

    def deciding(self, conditions: dict[str, Formula], outcomes: tuple[object, object]) -> Rulebook:
        """Returns a copy with a decision for each named condition.

        A decision gives the first of the `outcomes` if its condition holds, and else the second.
        """
        book = copy(self)
        book.decisions = {}
        book.outputs = {}
        for name, condition in conditions.items():
            holds = Row(Rule(condition, self.file, None, f"{name} holds", name), outcomes[:1])
            fails = Row(Rule(TRUE, self.file, None, OTHERWISE, OTHERWISE), outcomes[1:])
            book.add_decision(Decision(name, (name,), [holds], default=fails))
        return book


def _end_of_arguments(text: str, start: int) -> int:
    """Returns the position after the bracket that closes the one at `start`, or the text's end."""
    depth = 0
    for token in _BRACKETS.finditer(text, start):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return token.end()
    return len(text)
