"""Measurements that are run by hand. They are not installed, and CI does not run them."""
