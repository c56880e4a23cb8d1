"""From a fitted model and its data to sums of trees over cells."""
