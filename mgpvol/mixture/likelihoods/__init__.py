"""Likelihoods: how y scatters about its expert's latent value."""
