"""Writes a model and claims about it, with their proofs, as `contrastive_checker` takes them."""
