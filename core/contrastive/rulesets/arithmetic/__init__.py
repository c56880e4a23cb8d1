"""Exact linear arithmetic beside the SAT solvers.

z3 is used in two ways, which share the terms of `unknowns.py`. In `refining.py`, a SAT solver
searches, and `solver.py` checks its models. In `smt.py`, z3 searches, as `nearest.py` and
`decimals.py` need for a least change. z3 is slow to load, so only `agreement.py`, `assumptions.py`
and `refining.py` may be imported for a rulebook with no sums.
"""
