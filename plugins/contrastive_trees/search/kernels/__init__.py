"""The searches that Numba compiles. They take arrays, allocate nothing, and release the GIL.

Cells are numbered through all axes (`ensemble/grid.py`), trees are arrays of nodes
(`ensemble/trees.py`), and a goal comes as `GoalArrays` (`ensemble/goals.py`).
"""
