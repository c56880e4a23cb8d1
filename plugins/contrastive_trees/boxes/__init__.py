"""The `boxes` backend: from a task to the engine's searches, and back."""
