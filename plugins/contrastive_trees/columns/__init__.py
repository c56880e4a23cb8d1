"""The user's data, matched to the columns of a model."""
