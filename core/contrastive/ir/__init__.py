"""The intermediate representation: a problem and its result, in a form that no backend owns.

Start at `task.py`, which has the paper's definitions. `problem.py` has the question as the user
states it, and `objective.py` what is minimised.
"""
