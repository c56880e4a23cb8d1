"""States as clauses what a backend must know of arithmetic to repeat a proof."""

from contrastive.errors import BackendError
from contrastive.logic.formula import Formula
from contrastive.logic.terms import formula_of
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import probe_of


def lemmas_against(book: Rulebook, impossible: Formula) -> Formula:
    """Returns clauses that hold in every case, and that contradict a formula given the laws.

    Raises BackendError if some case meets the formula after all. Run it in a worker.
    """
    probe = probe_of(book, impossible)
    if probe.is_possible([]):
        raise BackendError("finds a case that the arithmetic solver had ruled out")
    return book.packed([formula_of(probe.lemmas)])
