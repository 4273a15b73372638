"""The joint distribution that the compiled sweep samples, and the check that it is the Pyro model's."""

from dataclasses import replace

import joblib
import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.inference.conjugate.coefficients import conditional
from mgpvol.inference.conjugate.problem import Problem, State
from mgpvol.inference.conjugate.statistics import SweepStatistics
from mgpvol.inference.gibbs.agreement import check_agrees, checked_part
from mgpvol.inference.gibbs.noise_gp import NoiseSampler
from mgpvol.inference.posterior import Posterior, evenly_spaced, sampled_draw, unstacked
from mgpvol.mixture.draws import Draw
from mgpvol.mixture.gates.sampler import log_joint_of
from mgpvol.mixture.inputs import Data
from mgpvol.mixture.likelihoods.scale_mixture import ScaleMixture
from mgpvol.mixture.model import MixtureModel
from mgpvol.mixture.sites import SiteArrays

CHECKED_STATES = 2
CHECKED_EXPERTS = 3  # So that frames share experts, however many there are.


class Joint(Problem):
    """A problem together with its gate."""

    def __init__(self, model: MixtureModel, data: Data) -> None:
        super().__init__(model, data)
        self.scale_mixture = model.likelihood if isinstance(model.likelihood, ScaleMixture) else None
        self.gate_features = model.gate.features(self.inputs)
        self.gate = model.gate.sampler(self.gate_features, data.links, self.count)
        self.noise_sampler = NoiseSampler(model.experts.noise_gp, self.noise_features)

    @classmethod
    def checked(cls, model: MixtureModel, data: Data) -> Joint:
        """Refuse a model whose log joint is not the one that would be sampled."""
        if not (model.likelihood.is_normal or isinstance(model.likelihood, ScaleMixture)):
            raise InputError(
                f'Gibbs sampling cannot integrate out a {type(model.likelihood).__name__}; use engine="svi"'
            )
        model.likelihood.check()
        small, rng = cls(model, checked_part(data)), np.random.default_rng(0)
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
        gate = log_joint_of(self.gate.scorer(gate_sites, z), z) + self.gate.log_prior(gate_sites)
        factors = 0.0
        if self.scale_mixture and state.noise_factors is not None:
            factors = self.scale_mixture.log_factor_prior(state.noise_factors)
        return gate + factors + self.log_joint(state, statistics)

    def log_density_at(self, sites: SiteArrays) -> float:
        """`log_density` at one sample."""
        state, gate_sites = self.parted(sites)
        return self.log_density(state, gate_sites, self.weigh(state))

    def posterior(self, sites: SiteArrays, statistics: dict[str, np.ndarray], draws: int) -> Posterior:
        """The posterior of samples that are (chain, draw, ...), of which this many predict."""
        chosen = evenly_spaced(unstacked(sites), draws)
        return Posterior(self.model, self.data, sites, statistics, tuple(prediction_draw(self, row) for row in chosen))

    def _compare_with_pyro(self, rng: np.random.Generator) -> None:
        """At one random state."""
        state = self.initial_state(rng.choice(rng.integers(self.count, size=CHECKED_EXPERTS), len(self.data)))
        excess = self.medians[:, self.learned] * rng.lognormal(0, 0.5, (self.count, self.learned.sum()))
        state.variances[:, self.learned] = self.floors[self.learned] + excess
        state.coefficients[:] = rng.standard_normal(len(state.coefficients))
        if self.scale_mixture:
            state.noise_factors = rng.lognormal(0, 0.5, len(self.data))
        if state.noise_coefficients is not None:
            state.noise_coefficients = rng.normal(0, 0.5, len(state.noise_coefficients))
        gate_sites = self.gate.draw(self.gate.first_sites(rng), state.assignment, rng)
        ours = self.log_density(state, gate_sites, self.weigh(state))
        ours += self.gate.log_conditional(gate_sites, state.assignment)

        check_agrees(self.model, self.data, self.sites(state) | gate_sites, ours, tolerance=1e-7)


def prediction_draw(joint: Joint, sites: SiteArrays) -> Draw:
    """One sample's draw with its coefficients integrated out, so that a few draws predict as well as many."""
    sites = joint.model.completed(sites)
    state = State.of(sites)
    if not len(state.coefficients):
        return sampled_draw(joint, sites)
    gaussian = conditional(joint, state)
    means = joint.sites(replace(state, coefficients=gaussian.mean)) | {"assignment": sites["assignment"]}
    return Draw(joint.model, joint.data.inputs, sites | means, gaussian.covariance())
