"""Bayesian models of expressive singing."""
