"""What a plugin needs to read expressions: their syntax tree, and the parser of our notation."""

from contrastive.variables.expression_syntax import ExpressionSyntax
from contrastive.variables.expressions import CONSTANT, NAME, Expression, constant, named
from contrastive.variables.functions import FUNCTIONS, kind_of

__all__ = [
    "CONSTANT",
    "FUNCTIONS",
    "NAME",
    "Expression",
    "ExpressionSyntax",
    "constant",
    "kind_of",
    "named",
]
