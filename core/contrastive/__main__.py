"""Lets `python -m contrastive` run the command."""

from contrastive.cli import main

main()
