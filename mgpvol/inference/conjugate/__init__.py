"""Given the assignments, and normal noise, the experts are Gaussian. This is that algebra, for every engine."""
