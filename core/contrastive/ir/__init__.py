"""The question in a form that no backend owns, and its result."""
