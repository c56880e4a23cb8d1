"""The interface for plugins: backends, hooks, and the registry of those that are installed."""
