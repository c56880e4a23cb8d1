"""Output for people. Commands that plugins add may use it too."""

from contrastive.console.results import print_result
from contrastive.console.tables import table
from contrastive.console.terminal import console, live_progress, plain, progress_bar

__all__ = ["console", "live_progress", "plain", "print_result", "progress_bar", "table"]
