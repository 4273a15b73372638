"""The model and an engine together, as an estimator on plain X, y."""

from mgpvol.regression.estimator import GPMixture

__all__ = ["GPMixture"]
