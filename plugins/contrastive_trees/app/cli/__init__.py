"""`contrastive explain`. Only `command` is imported before the command runs."""
