"""What a plugin needs to read expressions: their syntax tree, and the parser of our notation."""

from contrastive.variables.expression_syntax import ExpressionSyntax
from contrastive.variables.expressions import CONSTANT, NAME, Expression, constant, named

__all__ = ["CONSTANT", "NAME", "Expression", "ExpressionSyntax", "constant", "named"]
