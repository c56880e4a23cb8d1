"""The commands on models. Only `command` is imported before one of them runs."""
