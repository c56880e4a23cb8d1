"""Stratified logic programs, as formulas over their facts and `#external` atoms.

A program goes through `source`, `syntax`, `grounding`, `circuit` and `rulebook`, in that order.
`questions` asks core about the rulebook. `confirming` holds the answer against clingo's
`answer_sets`, `tracing` finds the rules behind it, and `answers` words it.
"""
