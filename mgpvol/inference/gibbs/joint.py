"""The joint distribution that the compiled sweep samples, and the check that it is the Pyro model's."""

import joblib
import numpy as np
from pyro import poutine

from mgpvol.backbone.errors import InputError
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.inference.conjugate.statistics import SweepStatistics
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.likelihoods.scale_mixture import ScaleMixture
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays, as_tensors, latent_names, private_pyro

CHECKED_STRETCHES, CHECKED_FRAMES = 3, 8  # Few enough to take no time, yet with joins between frames and groups.
CHECKED_STATES = 2
CHECKED_EXPERTS = 3  # So that frames share experts, however many there are.


class Joint(Problem):
    """A problem together with its gate."""

    def __init__(self, model: MixtureModel, data: Data) -> None:
        super().__init__(model, data)
        self.scale_mixture = model.likelihood if isinstance(model.likelihood, ScaleMixture) else None
        self.gate_features = model.gate.features(self.inputs)
        self.gate = model.gate.sampler(self.gate_features, data.links, self.count)

    @classmethod
    def checked(cls, model: MixtureModel, data: Data) -> "Joint":
        """Refuse a model whose log joint is not the one that would be sampled."""
        if not (model.likelihood.is_normal or isinstance(model.likelihood, ScaleMixture)):
            raise InputError(
                f'Gibbs sampling cannot integrate out a {type(model.likelihood).__name__}; use engine="svi"'
            )
        starts = np.linspace(0, max(len(data) - CHECKED_FRAMES, 0), CHECKED_STRETCHES).astype(int)
        rows = np.unique(np.minimum(starts[:, None] + np.arange(CHECKED_FRAMES), len(data) - 1))
        small, rng = cls(model, data.rows(rows)), np.random.default_rng(0)
        for _ in range(CHECKED_STATES):
            small._compare_with_pyro(rng)
        return cls(model, data)

    @property
    def fingerprint(self) -> str:
        parts = repr(self.model.gate), repr(self.model.likelihood)
        return joblib.hash((super().fingerprint, self.gate_features, self.data.links, parts))

    def initial_state(self, assignment: np.ndarray) -> State:
        state = super().initial_state(assignment)
        state.noise_factors = np.ones(len(assignment)) if self.scale_mixture else None
        return state

    def parted(self, sites: SiteArrays) -> tuple[State, SiteArrays]:
        """A sample as the experts' state, and the rest of its sites, which are the gate's."""
        state = State.of(self.model.starting_sites | sites)
        of_experts = self.sites(state)
        return state, {name: value for name, value in sites.items() if name not in of_experts}

    def log_density(self, state: State, gate_sites: SiteArrays, statistics: SweepStatistics) -> float:
        """log p(y, z, parameters), with whatever the gate integrates out left out."""
        z = state.assignment
        gate = self.gate.scorer(gate_sites, z).log_joint(z, 0, len(z)) + self.gate.log_prior(gate_sites)
        factors = 0.0
        if self.scale_mixture and state.noise_factors is not None:
            factors = self.scale_mixture.log_factor_prior(state.noise_factors)
        return gate + factors + self.log_joint(state, statistics)

    def _compare_with_pyro(self, rng: np.random.Generator) -> None:
        """At one random state."""
        state = self.initial_state(rng.choice(rng.integers(self.count, size=CHECKED_EXPERTS), len(self.data)))
        excess = self.medians[self.learned] * rng.lognormal(0, 0.5, (self.count, self.learned.sum()))
        state.variances[:, self.learned] = self.floors[self.learned] + excess
        state.coefficients[:] = rng.standard_normal(len(state.coefficients))
        if self.scale_mixture:
            state.noise_factors = rng.lognormal(0, 0.5, len(self.data))
        gate_sites = self.gate.draw(self.gate.first_sites(rng), state.assignment, rng)
        ours = self.log_density(state, gate_sites, self.weigh(state))
        ours += self.gate.log_conditional(gate_sites, state.assignment)

        conditioned = poutine.condition(self.model, as_tensors(self.sites(state) | gate_sites))
        with private_pyro():
            trace = poutine.trace(conditioned).get_trace(self.data.inputs, self.data.y, self.data.groups)
        unknown, theirs = latent_names(trace), float(trace.log_prob_sum())
        if unknown or not np.isclose(ours, theirs, rtol=1e-7, atol=1e-5):
            cause = f"it has the site {unknown[0]!r}" if unknown else f"its log joint is {theirs:.6g}, not {ours:.6g}"
            raise InputError(f'the Gibbs kernel cannot sample this model: {cause}; use engine="svi" for such a change')
