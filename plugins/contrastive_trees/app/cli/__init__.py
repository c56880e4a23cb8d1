"""`contrastive explain` and `advise`. Only `command` is imported before the command runs."""
