"""The code that Numba compiles: arrays in, arrays out, and the GIL released."""
