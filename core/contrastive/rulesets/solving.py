"""The driver under the names that the rule sets still import."""

from contrastive.runtime.driver import Backends
from contrastive.runtime.driver import Driver as Solving

__all__ = ["Backends", "Solving"]
