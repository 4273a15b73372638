"""Inference for the mixture: the Gibbs/EM kernel, variational inference, and traces for ArviZ."""
