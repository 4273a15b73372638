from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal, multivariate_t

from mgpvol import InputError, NormalWishartGate
from mgpvol.mixture.gates.urn import Urn
from mgpvol.mixture.inputs import Inputs, links_of

X = np.random.default_rng(0).normal([60, 0.3], [4, 0.2], (30, 2))
GATE = NormalWishartGate().covering(Inputs.of(X))
PRIOR = GATE.prior


def posterior_of(x, copies=1):
    d = x - PRIOR.mean
    return PRIOR.updated(np.full(copies, len(x)), np.tile(d.sum(0), (copies, 1)), np.tile(d.T @ d, (copies, 1, 1)))


def test_the_prior_is_the_papers():
    assert (PRIOR.strength, PRIOR.freedom) == (0.1, 3)
    np.testing.assert_allclose(np.linalg.inv(PRIOR.scatter), np.linalg.inv(np.cov(X.T, bias=True)) / 3, rtol=1e-4)


def test_equation_27_uses_the_scatter_about_the_experts_own_mean():
    x, found = X[:7], posterior_of(X[:7])
    shift = x.mean(0) - PRIOR.mean
    np.testing.assert_allclose(found.scatter[0], PRIOR.scatter + 6 * np.cov(x.T) + 0.7 / 7.1 * np.outer(shift, shift))
    np.testing.assert_allclose(found.mean[0], (0.1 * PRIOR.mean + x.sum(0)) / 7.1)


def test_the_evidence_grows_by_a_student_t():
    def log_joint(frames):  # With one expert, the assignments are certain.
        z = np.zeros(frames, int)
        return GATE.sampler(X[:frames], links_of(None, frames), 1).scorer({}, z).log_joint(z, 0, frames)

    before = posterior_of(X[:7])
    freedom = before.freedom[0] - 1
    student = multivariate_t(before.mean[0], before.scatter[0] * (1 + 1 / before.strength[0]) / freedom, freedom)
    assert log_joint(8) - log_joint(7) == pytest.approx(student.logpdf(X[7]))


def test_draws_have_the_right_moments():
    posterior = posterior_of(X[:7], 40_000)
    mean, precision = posterior.draw(np.random.default_rng(0)).values()
    np.testing.assert_allclose(precision.mean(0), 10 * np.linalg.inv(posterior.scatter[0]), rtol=0.02, atol=0.005)
    np.testing.assert_allclose(mean.mean(0), posterior.mean[0], rtol=0.01)
    np.testing.assert_allclose(mean.var(0), posterior.scatter[0].diagonal() / 7 / 7.1, rtol=0.04)


def test_markov_gate_probabilities_are_the_marginals_over_all_paths():
    mean, precision = posterior_of(X[:4], 3).draw(np.random.default_rng(1)).values()
    shares, links = np.array([0.5, 0.3, 0.2]), links_of(np.array([0, 0, 0, 1, 1]), 5)
    alone = shares * np.transpose(
        [multivariate_normal(m, np.linalg.inv(p)).pdf(X[:5]) for m, p in zip(mean, precision, strict=True)]
    )
    expected = np.zeros((5, 3))
    for z in product(range(3), repeat=5):
        expected[range(5), z] += alone[range(5), z].prod() * np.exp(1.5 * np.sum((np.diff(z) == 0) & links[1:]))
    sites = {"shares": shares, "gate_mean": mean, "gate_precision": precision}
    found = NormalWishartGate(stickiness=1.5).probabilities(sites, X[:5], links)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("experts", [3, "auto"])
def test_the_urn_is_a_distribution_and_its_shares_are_its_conditionals(experts):
    slots = 24 if experts == "auto" else experts
    urn = Urn(slots, 1.7, dirichlet_process=experts == "auto")

    def probability(z):
        (by_size, by_occupied), counts = urn.tables(len(z)), np.bincount(z, minlength=slots)
        return np.exp(by_size[counts].sum() + by_occupied[np.count_nonzero(counts)])

    assert sum(map(probability, product(range(slots), repeat=3))) == pytest.approx(1)
    following = [probability((0, 0, 2, r)) / probability((0, 0, 2)) for r in range(slots)]
    np.testing.assert_allclose(urn.shares(np.bincount([0, 0, 2], minlength=slots)), following)


def test_scattered_groups_are_refused():
    with pytest.raises(InputError, match="sort the rows by group"):
        links_of(np.array([0, 1, 0]), 3)
