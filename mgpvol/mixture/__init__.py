"""The model on plain X, y: a gate, experts and a likelihood, their Pyro model and guide, and their predictions."""
