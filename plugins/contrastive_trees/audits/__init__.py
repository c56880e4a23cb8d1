"""Questions about every row that could ever be put to a model."""
