"""Reads and writes problem files, and reads formulas from DIMACS and from our own text."""
