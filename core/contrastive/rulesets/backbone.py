"""Finds the literals that some choices rule out, and reuses its work for the next choices.

The literals that are true in every model are the *backbone*. Each literal is settled by the
cheapest of four means:

1. An earlier proof, if the choices that it used are still made.
2. Unit propagation.
3. A *witness*: an earlier model, repaired to fit the choices, in which the literal is true.
4. A SAT call, which gives a new witness or a new proof.

Literals are signed numbers, as in DIMACS. Choices are assumptions, so the solver gains no variables
and only clauses that follow from the rules.
"""

from collections.abc import Sequence

from pysat.solvers import Glucose4

from contrastive.rules import Rulebook
from contrastive.rules.decisions import Clauses
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.witnesses import Witnesses

_NEIGHBOURS_PER_MODEL = 64
"""For how many literals a witness is sought near each model, before the solver is asked again."""


class Backbone:
    """One incremental SAT solver, which tells which of the `watched` literals are possible."""

    def __init__(
        self, book: Rulebook, clauses: Clauses, variable_count: int, watched: Sequence[int]
    ) -> None:
        self._watched = dict.fromkeys(watched)
        solver = Glucose4(bootstrap_with=[clause for clause in clauses if len(clause) > 1])
        self._solver = with_arithmetic(solver, book)
        # The solver does not report what its own unit clauses imply, so they are assumed first.
        units = [clause[0] for clause in clauses if len(clause) == 1]
        self._always = self._propagated(units)
        """Literals that hold whatever is chosen."""
        self._solver.append_formula([unit] for unit in units)
        self._reasons: dict[int, frozenset[int]] = {}
        """For a literal that took a SAT call to prove, the choices that its last proof used."""
        self._witnesses = Witnesses(clauses, variable_count, may_repair=not book.sums)
        self._forced: set[int] = set()
        """What the last choices were found to force. It holds in all witnesses."""
        self._model: list[int] = []
        """The last model that `model` has returned."""
        self._all_false = range(-1, -variable_count - 1, -1)

    def model(self, choices: list[int]) -> list[int] | None:
        """Returns a model with these literals, near the last one, or None if there is none."""
        if self._model and all(self._model[abs(choice) - 1] == choice for choice in choices):
            return self._model
        self._solver.set_phases(self._model or self._all_false)
        if not self._solver.solve(choices):
            return None
        self._model = self._solver.get_model()
        return self._model

    def ruled_out(self, choices: list[int]) -> set[int]:
        """Returns the watched literals that no model with the choices has. There must be one."""
        chosen = set(choices)
        proved = [literal for literal, reason in self._reasons.items() if reason <= chosen]
        forced = self._always | self._propagated([*choices, *proved])
        self._witnesses.impose(forced - self._forced, forced)
        self._forced = forced
        self._witnesses.prune(self._watched)
        unwitnessed = self._witnesses.lacking(self._watched)
        self._settle([literal for literal in unwitnessed if -literal not in forced], choices)
        return {literal for literal in unwitnessed if -literal in self._forced}

    def _settle(self, doubtful: list[int], choices: list[int]) -> None:
        """Finds a witness for each doubtful literal, or else adds its negation to `_forced`."""
        solver, witnesses = self._solver, self._witnesses
        forced = self._forced  # Each proof adds to this same set.
        self._steer_towards(doubtful)
        while doubtful:
            literal = doubtful.pop()
            if -literal in forced:
                continue
            if not solver.solve([literal, *choices]):
                self._record_proof(-literal, choices)
                continue
            model = solver.get_model()
            missed = [
                other
                for other in doubtful
                if model[abs(other) - 1] != other and -other not in forced
            ]
            # Literals that exclude each other, as in a large group, would take a SAT call each.
            is_slow = len(doubtful) - len(missed) < _NEIGHBOURS_PER_MODEL
            witnesses.add(model, missed[-_NEIGHBOURS_PER_MODEL:] if is_slow else [], forced)
            doubtful = witnesses.lacking(missed)
            self._steer_towards(doubtful)

    def _steer_towards(self, literals: list[int]) -> None:
        """Has the solver try these literals first, so that one model is a witness for many."""
        if literals:
            self._solver.set_phases(literals)
            self._solver.set_activities(dict.fromkeys(map(abs, literals), 1.0))

    def _record_proof(self, literal: int, choices: list[int]) -> None:
        """Records that the choices force a literal, which the last SAT call has just proved."""
        reason = frozenset(self._solver.get_core() or ()) - {-literal}
        if reason:
            self._reasons[literal] = reason
            self._forced |= self._propagated([*choices, literal])
        else:
            implied = self._propagated([literal])
            self._always |= implied
            self._forced |= implied
            self._solver.add_clause([literal])

    def _propagated(self, literals: list[int]) -> set[int]:
        """Returns the literals, with those that unit propagation derives from them."""
        _, implied = self._solver.propagate(literals)
        return {*literals, *implied}
