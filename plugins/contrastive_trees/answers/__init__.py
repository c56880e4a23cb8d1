"""From a result to conditions, words and pictures."""
