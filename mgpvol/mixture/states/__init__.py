"""The mixture whose experts are Markov states of the voice, under a gate that is a GP on the inputs."""
