"""Stochastic variational inference, with the assignments summed out by Pyro."""
