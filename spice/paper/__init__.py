"""SPICE as Gfeller et al. published it in 2020: constant-Q slices, a scalar head and a decoder."""
