"""Finding the posterior: by Gibbs sampling or by variational inference, after empirical Bayes for the trend."""
