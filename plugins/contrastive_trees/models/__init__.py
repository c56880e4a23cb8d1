"""Reads the models of each library, with their pipelines and their files."""
