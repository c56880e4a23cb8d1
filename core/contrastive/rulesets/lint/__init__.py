"""`lint`: reviews a rule set without a case, and proves its assertions."""
