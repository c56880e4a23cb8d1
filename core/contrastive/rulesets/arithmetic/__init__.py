"""Exact linear arithmetic beside the SAT solvers. Only `solver.py` imports z3."""
