"""The tracker's inner loops, which numba compiles. Each works on arrays of `records`."""
