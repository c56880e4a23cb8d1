"""Questions about a rule set, posed as the paper's problems and answered in its own words."""
