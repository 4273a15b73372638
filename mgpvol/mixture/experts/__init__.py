"""Experts: the Gaussian processes that the gate chooses between."""
