"""Verifies the explanations and bounds that backends report, and results that users stored."""
