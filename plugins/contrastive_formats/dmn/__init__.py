"""Reads decision models in DMN 1.1 to 1.5.

`diagram` knows the decisions of a file and what each requires. `logic` reads their tables
(`decision_table`), expressions, contexts and calls into a flat list of `steps`. For that, `feel`
reads simple cells, `parsing` the rest of FEEL, and `resolving` and `scope` say what it means.
`results` gives other logic its outputs, and `free_inputs` names what cannot be computed,
of which `fingerprints` lets `diff` tell whether it has changed.
`usages` and `inputs` make the variables of a case, `building` makes a decision of each step, and
`rulebooks` joins them.
"""

from contrastive_formats.dmn.rulebooks import read_dmn

__all__ = ["read_dmn"]
