"""Stratified logic programs, as formulas over their facts and `#external` atoms.

A program goes through `source`, `syntax`, `grounding`, `circuit` and `rulebook`, in that order.
`questions` asks core about the rulebook. `answer_sets` has clingo confirm the answer, `tracing`
finds the rules behind it, and `answers` words it.
"""
