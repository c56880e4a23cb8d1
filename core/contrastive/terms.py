"""What a plugin needs to give expressions their meaning in a rulebook, as tests and as outcomes."""

from contrastive.rules.output_terms import decision_of_terms, rows_of
from contrastive.rules.pieces import Term
from contrastive.rules.table_terms import output_term
from contrastive.rules.terms import Terms

__all__ = ["Term", "Terms", "decision_of_terms", "output_term", "rows_of"]
