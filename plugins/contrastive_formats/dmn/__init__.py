"""Reads decision tables in DMN 1.1 to 1.5. One table may test the outcome of another.

`diagram` knows the decisions of a file and what each requires, `decision_table` reads one table,
and `scope` says what its columns name. `inputs` makes the variables of a case, and `rulebooks`
joins some tables into a rulebook.
"""

from contrastive_formats.dmn.rulebooks import read_dmn

__all__ = ["read_dmn"]
