"""Turns a SAT solver's DRUP proof into an LRAT proof, which can be checked without any search.

A DRUP proof lists *lemmas*: clauses whose negation leads to a conflict by unit propagation. LRAT
adds *hints* to each lemma: the numbers of the clauses that propagate, in order. The formula's
clauses are numbered from 1, and the lemmas after them. The proof is replayed with two watched
literals in each clause, and the lemmas that the final conflict does not need are left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from contrastive.rules.decisions import Clauses

Step = tuple[list[int], list[int]]
"""A lemma with its hints."""


def with_hints(clauses: Clauses, drup_lines: Iterable[str]) -> list[Step] | None:
    """Returns the LRAT steps that refute the clauses, or None if the DRUP proof does not."""
    replay = _Replay(clauses)
    for line in drup_lines:
        if replay.is_refuted:
            break
        words = line.split()[:-1]
        if words[:1] == ["d"]:
            replay.forget(list(map(int, words[1:])))
        else:
            replay.learn(list(map(int, words)))
    return _trimmed(replay.steps, len(clauses)) if replay.is_refuted else None


class _Replay:
    """Unit propagation over a growing set of clauses, which records why each lemma holds."""

    def __init__(self, clauses: Clauses) -> None:
        self.steps: list[Step] = []
        self.is_refuted = False
        self._clauses = [[], *(list(dict.fromkeys(clause)) for clause in clauses)]
        """By number. The two watched literals come first, and a forgotten clause is empty."""
        self._watchers: dict[int, list[int]] = defaultdict(list)
        self._reasons: dict[int, int] = {}
        """Each true literal with the clause that forced it. Between lemmas, that is a unit."""
        self._lemma_numbers: dict[frozenset[int], int] = {}
        for number in range(1, len(clauses) + 1):
            if not self.is_refuted:
                self._attach(number)

    def learn(self, lemma: list[int]) -> None:
        """Adds a lemma, unless it is satisfied already or does not follow."""
        if any(literal in self._reasons for literal in lemma):
            return
        lemma = [literal for literal in dict.fromkeys(lemma) if -literal not in self._reasons]
        trail = [-literal for literal in lemma]
        self._reasons.update(dict.fromkeys(trail, 0))
        conflict = self._propagate(trail)
        hints = None if conflict is None else self._hints(conflict, lemma)
        for literal in trail:
            del self._reasons[literal]
        if hints is not None:
            number = self._record(lemma, hints)
            self._lemma_numbers[frozenset(lemma)] = number
            self._attach(number)

    def forget(self, lemma: list[int]) -> None:
        """Stops propagating a lemma that the solver has deleted."""
        unassigned = frozenset(literal for literal in lemma if -literal not in self._reasons)
        if len(unassigned) > 2 and unassigned in self._lemma_numbers:
            self._clauses[self._lemma_numbers.pop(unassigned)] = []

    def _record(self, lemma: list[int], hints: list[int]) -> int:
        """Adds a step to the proof, and returns the number of its lemma."""
        self.steps.append((lemma, hints))
        self._clauses.append(list(lemma))
        return len(self._clauses) - 1

    def _attach(self, number: int) -> None:
        """Watches a clause or, if it forces a literal, makes steps of all that follows."""
        clause, reasons = self._clauses[number], self._reasons
        if any(literal in reasons for literal in clause):
            return
        clause.sort(key=lambda literal: -literal in reasons)
        if len(clause) > 1 and -clause[1] not in reasons:
            self._watchers[clause[0]].append(number)
            self._watchers[clause[1]].append(number)
            return
        conflict: int | None = number
        if clause and -clause[0] not in reasons:
            trail = [clause[0]]
            reasons[clause[0]] = number
            conflict = self._propagate(trail)
            for literal in trail:  # As a unit, it takes one hint in each later step.
                if len(self._clauses[reasons[literal]]) > 1:
                    hints = self._hints(reasons[literal], [literal])
                    reasons[literal] = self._record([literal], hints)
        if conflict is not None:
            self._record([], self._hints(conflict, []))
            self.is_refuted = True

    def _propagate(self, trail: list[int]) -> int | None:
        """Extends the trail of true literals by all that they force. Returns a conflict or None."""
        clauses, reasons, watchers = self._clauses, self._reasons, self._watchers
        for true_literal in trail:
            false_literal = -true_literal
            watching = watchers[false_literal]
            still_watching = watchers[false_literal] = []
            for position, number in enumerate(watching):
                clause = clauses[number]
                if not clause:
                    continue
                other = clause[0] + clause[1] - false_literal
                if other in reasons:
                    still_watching.append(number)
                    continue
                for place in range(2, len(clause)):
                    literal = clause[place]
                    if -literal not in reasons:
                        clause[0], clause[1], clause[place] = other, literal, false_literal
                        watchers[literal].append(number)
                        break
                else:
                    if -other in reasons:
                        still_watching += watching[position:]
                        return number
                    still_watching.append(number)
                    reasons[other] = number
                    trail.append(other)
        return None

    def _hints(self, conflict: int, lemma: Sequence[int]) -> list[int]:
        """Returns the clauses that make the `conflict` false, each after those that it needs."""
        hints = []
        explained = set(lemma)
        pending = [(conflict, iter(self._clauses[conflict]))]
        while pending:
            number, literals = pending[-1]
            for literal in literals:
                if literal not in explained and -literal in self._reasons:
                    explained.add(literal)
                    reason = self._reasons[-literal]
                    pending.append((reason, iter(self._clauses[reason])))
                    break
            else:
                hints.append(number)
                pending.pop()
        return hints


def _trimmed(steps: list[Step], clause_count: int) -> list[Step]:
    """Returns the steps that the last one depends on, with their lemmas numbered anew."""
    first_number = clause_count + 1
    needed = {clause_count + len(steps)}
    for index in reversed(range(len(steps))):
        if first_number + index in needed:
            needed.update(steps[index][1])
    kept = sorted(number for number in needed if number >= first_number)
    new_numbers = {number: new for new, number in enumerate(kept, start=first_number)}
    kept_steps = [steps[number - first_number] for number in kept]
    return [(lemma, [new_numbers.get(hint, hint) for hint in hints]) for lemma, hints in kept_steps]
