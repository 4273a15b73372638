"""Learning an encoder without labels: the objectives, the audio that they learn from, and the loop that runs them."""
