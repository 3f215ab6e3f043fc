"""A stand-in with the faults that the pykinect2 family shows on a current 64-bit Python."""
