"""The Gibbs/EM kernel, its compiled loops, and its chains."""
