"""Checks that a problem's rules and included files fit its question.

Rules must share atoms with the question, or they would constrain nothing. A file's helper
variables, such as those of a Tseitin encoding, mean "for some value", so the file may be used only
where that reading holds.

A *key* is a field of the problem, such as `fact`. The rules are under `background`, which holds in
every case, and `allowed`, which limits the changed case.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from contrastive.errors import BadValueError, listed, nearest
from contrastive.logic.formula import Formula
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded, Source, outline

_RULE_KEYS = ("background", "allowed")
_MOST_SUGGESTIONS = 20
"""The most unknown atoms that each get a note of their own."""
_ONLY_ASSUMED = {
    "contrastive": ("background", "instance", "other"),
    "global": ("background",),
    "separator": ("background", "fact", "foil"),
    "counterfactual": ("background", "instance", "allowed"),
    "difference": ("background",),
}
"""The keys that each kind never negates and never has to entail.

There a free atom stands for "some value", which is just what a helper means.
"""


@dataclass(frozen=True)
class Mentions:
    """The atoms that one formula spells out itself, and the files that it includes."""

    atoms: tuple[str, ...]
    sources: tuple[Source, ...]

    @classmethod
    def of(cls, formula: Formula) -> "Mentions":
        """Returns what a formula mentions, without looking inside its files."""
        nodes = outline(formula)
        leaves = (node for node in nodes if not isinstance(node, Loaded) and not node.operands)
        return cls(
            tuple(name for node in leaves for name in node.atoms()),
            tuple(node.source for node in nodes if isinstance(node, Loaded)),
        )

    @property
    def names(self) -> frozenset[str]:
        """The formula's own atoms, and those of its files."""
        return frozenset(self.atoms).union(*(source.names for source in self.sources))


class Binding:
    """Compares the names in a problem's formulas and vocabulary with those in its files."""

    def __init__(self, formulas: Mapping[str, Formula], vocabulary: Collection[str]) -> None:
        self._formulas = formulas
        self._mentions = {key: Mentions.of(formula) for key, formula in formulas.items()}
        self._mentions["vocabulary"] = Mentions(tuple(sorted(vocabulary)), ())
        self._sources = list(
            dict.fromkeys(
                source for mentions in self._mentions.values() for source in mentions.sources
            )
        )
        self._file_names = frozenset[str]().union(*(source.names for source in self._sources))
        self.helpers = frozenset[str]().union(*(source.helpers for source in self._sources))
        """The atoms that stand for the helper variables of the files."""

    def refuse_exposed_helpers(self, kind: str) -> None:
        """Raises BadValueError if a helper variable is named, or would be taken for an atom."""
        for source in self._sources:
            private = source.helpers | (source.helper_names - self._file_names)
            for key, mentions in self._mentions.items():
                if used := private.intersection(mentions.atoms):
                    cause = f"{min(used)!r} is a helper variable of {source.path}, not an atom"
                    raise BadValueError(f"{key}: {cause}", key)
        for key, formula in self._formulas.items():
            is_assumed = key in _ONLY_ASSUMED[kind]
            for source in _negated_files(formula) if is_assumed else self._mentions[key].sources:
                if source.helpers:
                    place = "when it is negated" if is_assumed else f"here by the kind '{kind}'"
                    raise BadValueError(
                        f"{key}: {source.path} has helper variables "
                        f"({listed(sorted(source.helper_names))}), which would be taken for real "
                        f"atoms {place}; use it as the background, or export it without helpers",
                        key,
                    )

    def refuse_stray_rules(self, typed: Collection[str], labelled: Collection[str]) -> None:
        """Raises BadValueError for rules that no chain of shared atoms links to the question.

        That goes for each file. It also goes for the `typed` keys, whose rules were given as text,
        unless the vocabulary or a label shows that their atoms are meant.
        """
        rules = {key: self._mentions[key] for key in _RULE_KEYS if key in self._mentions}
        asked = frozenset[str]().union(
            *(self._mentions[key].names for key in self._formulas if key not in rules)
        )
        if not asked:
            return
        name_groups = [frozenset(mentions.atoms) for mentions in rules.values()]
        name_groups += [source.names for mentions in rules.values() for source in mentions.sources]
        reached = asked
        while linked := [
            names for names in name_groups if names & reached and not names <= reached
        ]:
            reached = reached.union(*linked)
        intended = reached.union(labelled, self._mentions["vocabulary"].atoms)
        for key, mentions in rules.items():
            for source in mentions.sources:
                if source.names and source.names.isdisjoint(reached):
                    raise _stray_error(key, str(source.path), source.names, asked, source.notes[:1])
            if key in typed and mentions.names and mentions.names.isdisjoint(intended):
                raise _stray_error(key, "it", mentions.names, asked, ())

    def notes(self) -> Iterator[str]:
        """Yields the files' own notes, and one for each atom that no file knows."""
        for source in self._sources:
            yield from source.notes
        if not self._file_names:
            return
        atoms = dict.fromkeys(
            name for mentions in self._mentions.values() for name in mentions.atoms
        )
        unknown_atoms = [name for name in atoms if name not in self._file_names]
        for name in unknown_atoms[:_MOST_SUGGESTIONS]:
            suggestion = nearest(name, self._file_names)
            yield f"no loaded file knows the atom {name!r}; the nearest name is {suggestion!r}"
        if rest := unknown_atoms[_MOST_SUGGESTIONS:]:
            yield f"no loaded file knows {len(rest):,} more atoms: {listed(rest)}"


def _negated_files(formula: Formula) -> Iterator[Source]:
    """Yields the files whose being false can help to make the formula true."""
    negated_ids: set[int] = set()
    for node in reversed(outline(formula)):
        if isinstance(node, Loaded):
            if id(node) in negated_ids:
                yield node.source
        elif id(node) in negated_ids or node.op not in (Op.AND, Op.OR, Op.ATLEAST, Op.IMPLIES):
            negated_ids.update(map(id, node.operands))
        elif node.op is Op.IMPLIES:
            negated_ids.add(id(node.operands[0]))


def _stray_error(
    key: str, subject: str, names: Collection[str], asked: Collection[str], notes: Collection[str]
) -> BadValueError:
    """Returns the error for rules over `names` that share no atom with the question."""
    name = min(asked)
    cause = (
        f"{key}: {subject} shares no atom with the question, so it would bind nothing; "
        f"its nearest name to {name!r} is {nearest(name, names)!r}"
    )
    return BadValueError("; ".join([cause, *notes]), key)
