"""Parts as a user would write them."""

import numpy as np
import pyro
import pyro.distributions as dist

import mgpvol


@mgpvol.stored("softmax gate", "columns")
class SoftmaxGate(mgpvol.Gate):
    """It has only its Pyro side."""

    def sample(self, experts, x):
        return {"slope": pyro.sample("slope", dist.Normal(x.new_zeros(x.shape[-1], experts), 3).to_event())}

    def logits(self, sites, x):
        return x @ sites["slope"]


class SignGate(mgpvol.Gate):
    """Shares of their own on either side of zero, with a conjugate update."""

    def sample(self, experts, x):
        return {"sides": pyro.sample("sides", dist.Dirichlet(x.new_ones(2, experts)).to_event())}

    def logits(self, sites, x):
        return sites["sides"].log()[(x[..., 0] > 0).long()]

    def update(self, sites, x, assignment, rng):
        counts = np.ones_like(sites["sides"])
        np.add.at(counts, ((x[:, 0] > 0).astype(int), assignment), 1)
        return {"sides": np.array([rng.dirichlet(row) for row in counts])}


@mgpvol.stored("heavy tails", "noise")
class HeavyTails(mgpvol.Likelihood):
    """Student's t, with its degrees of freedom learned."""

    def sample(self):
        return {"freedom": pyro.sample("freedom", dist.LogNormal(1.5, 0.7))}

    def distribution(self, sites, latent, scale):
        return dist.StudentT(sites["freedom"], latent, scale)
