"""The mixture of Gaussian-process experts on plain X, y: its settings, its Pyro model and its predictions."""
