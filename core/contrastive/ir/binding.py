"""Whether a problem's rules bind the atoms that it asks about, and mean what their files mean."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from contrastive.errors import BadValueError, listed, nearest
from contrastive.logic.formula import Formula
from contrastive.logic.notation import Op
from contrastive.logic.sources import Loaded, Source, outline

_RULE_KEYS = ("background", "allowed")
_MOST_SUGGESTIONS = 20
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
        nodes = outline(formula)
        own = (node for node in nodes if not isinstance(node, Loaded) and not node.operands)
        return cls(
            tuple(name for node in own for name in node.atoms()),
            tuple(node.source for node in nodes if isinstance(node, Loaded)),
        )

    @property
    def names(self) -> frozenset[str]:
        return frozenset(self.atoms).union(*(source.names for source in self.sources))


class Binding:
    """The names of a problem's formulas and vocabulary, set against those of its files."""

    def __init__(self, formulas: Mapping[str, Formula], vocabulary: Collection[str]) -> None:
        self._formulas = formulas
        self._mentions = {key: Mentions.of(formula) for key, formula in formulas.items()}
        self._mentions["vocabulary"] = Mentions(tuple(sorted(vocabulary)), ())
        self._sources = list(dict.fromkeys(s for m in self._mentions.values() for s in m.sources))
        self._known = frozenset[str]().union(*(source.names for source in self._sources))
        self.helpers = frozenset[str]().union(*(source.helpers for source in self._sources))

    def refuse_exposed_helpers(self, kind: str) -> None:
        for source in self._sources:
            private = source.helpers | (source.helper_names - self._known)
            for key, mentions in self._mentions.items():
                if used := private.intersection(mentions.atoms):
                    cause = f"{min(used)!r} is a helper variable of {source.path}, not an atom"
                    raise BadValueError(f"{key}: {cause}", key)
        for key, formula in self._formulas.items() if self.helpers else ():
            is_assumed = key in _ONLY_ASSUMED[kind]
            for source in _negated(formula) if is_assumed else self._mentions[key].sources:
                if source.helpers:
                    place = "when it is negated" if is_assumed else f"here by the kind '{kind}'"
                    raise BadValueError(
                        f"{key}: {source.path} has helper variables "
                        f"({listed(sorted(source.helper_names))}), which would be taken for real "
                        f"atoms {place}; use it as the background, or export it without helpers",
                        key,
                    )

    def refuse_stray_rules(self, typed: Collection[str], labelled: Collection[str]) -> None:
        """Refuse rules that touch the question neither directly nor through other rules.

        That goes for each file, and for the `typed` keys unless the vocabulary or a label shows
        that their atoms are meant.
        """
        rules = {key: self._mentions[key] for key in _RULE_KEYS if key in self._mentions}
        asked = frozenset[str]().union(
            *(self._mentions[key].names for key in self._formulas if key not in rules)
        )
        parts = [frozenset(each.atoms) for each in rules.values()]
        parts += [source.names for each in rules.values() for source in each.sources]
        reached = asked
        while linked := [part for part in parts if part & reached and not part <= reached]:
            reached = reached.union(*linked)
        meant = reached.union(labelled, self._mentions["vocabulary"].atoms)
        for key, mentions in rules.items() if asked else ():
            for source in mentions.sources:
                if source.names and source.names.isdisjoint(reached):
                    raise _stray(key, str(source.path), source.names, asked, source.notes[:1])
            if key in typed and mentions.names and mentions.names.isdisjoint(meant):
                raise _stray(key, "it", mentions.names, asked, ())

    def notes(self) -> Iterator[str]:
        for source in self._sources:
            yield from source.notes
        if not self._known:
            return
        spelt = dict.fromkeys(name for each in self._mentions.values() for name in each.atoms)
        strangers = [name for name in spelt if name not in self._known]
        for name in strangers[:_MOST_SUGGESTIONS]:
            near = nearest(name, self._known)
            yield f"no loaded file knows the atom {name!r}; the nearest name is {near!r}"
        if rest := strangers[_MOST_SUGGESTIONS:]:
            yield f"no loaded file knows {len(rest):,} more atoms: {listed(rest)}"


def _negated(formula: Formula) -> Iterator[Source]:
    """The files whose being false can help to make the formula true."""
    tainted: set[int] = set()
    for node in reversed(outline(formula)):
        if isinstance(node, Loaded):
            if id(node) in tainted:
                yield node.source
        elif id(node) in tainted or node.op not in (Op.AND, Op.OR, Op.ATLEAST, Op.IMPLIES):
            tainted.update(map(id, node.operands))
        elif node.op is Op.IMPLIES:
            tainted.add(id(node.operands[0]))


def _stray(
    key: str, what: str, names: Collection[str], asked: Collection[str], notes: Collection[str]
) -> BadValueError:
    name = min(asked)
    cause = (
        f"{key}: {what} shares no atom with the question, so it would bind nothing; "
        f"its nearest name to {name!r} is {nearest(name, names)!r}"
    )
    return BadValueError("; ".join([cause, *notes]), key)
