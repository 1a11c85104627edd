from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from support import merged, random_sample

from pgm_tan._counting.counts import count_families
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import families_of
from pgm_tan._inference.posteriors import log_joint
from pgm_tan._parameters import cell_weights, level_weights
from pgm_tan._parameters.backoff import left_out_ratios, levels_of
from pgm_tan._parameters.discriminative import draft_network, finish_together
from pgm_tan._parameters.smoothing import counted_network

PARENTS = ((), (2, 0), (0,), ())


def discriminative_network(parents, counts, sample, alpha):
    return finish_together([draft_network(parents, counts, merged(sample), alpha)], 1)[0]


def loss(scores, sample):
    chosen = log_softmax(scores, axis=0)[sample.labels, np.arange(sample.n_rows)]
    return -np.average(chosen, weights=sample.weights)


@pytest.mark.parametrize("weights", [None, "real"])
def test_level_weights_minimise_the_penalised_loss_of_left_out_rows(weights):
    sample = merged(random_sample(0, 150, classes=3, weights=weights))
    counts, prior = count_families(sample, PARENTS), np.array([0.5, 0.3, 0.2])
    levels = [levels_of(table) for table in counts.tables]
    dense, removed = np.zeros((4, 3, 3, sample.n_rows)), sample.weights / sample.observations
    for j, family in enumerate(families_of(PARENTS)):
        codes = sample.codes[list(family)]
        dense[j, : len(family)] = left_out_ratios(levels[j], 1.0, codes, sample.labels, removed)

    def scores(own, bias):
        return np.einsum("jl,jlcr->cr", own, dense) + bias[:, None]

    def objective(point):
        own, bias = point[:12].reshape(4, 3), point[12:]
        means = (15 * own.sum(axis=0) + 0.3) / (15 * 4 + 1)
        ridges = 15 * ((own - means) ** 2).sum() + ((means - 0.3) ** 2).sum()
        ridges += 0.1 * ((bias - np.log(prior)) ** 2).sum()
        return loss(scores(own, bias), sample) * sample.row_weights().sum() + ridges / 2

    terms = level_weights.gather_ratios(PARENTS, counts, sample, 1.0)
    fitted = level_weights.fit_level_weights(terms, sample, prior)
    expected = softmax(scores(fitted.levels, fitted.bias), axis=0)
    np.testing.assert_allclose(softmax(fitted.scores, axis=0), expected)
    best = minimize(objective, np.zeros(15)).fun
    assert objective(np.r_[fitted.levels.ravel(), fitted.bias]) == pytest.approx(best, rel=1e-3)


def test_a_round_of_cell_weights_equals_its_slow_twin(monkeypatch):
    monkeypatch.setattr(cell_weights, "_ROUNDS", ((4.0, 1),))
    sample = merged(random_sample(3, classes=3, weights="real"))
    scores = np.random.default_rng(0).normal(size=(3, sample.n_rows))
    (found,) = cell_weights.cell_weights([PARENTS], [sample], scores, 1)
    truth = sample.labels == np.arange(3)[:, None]
    assert [group for group, _ in found] == [(0,), (1,), (2, 0, 1), (2,), (0, 2), (3,)]
    for group, table in found:
        p = softmax(scores, axis=0)
        for cell in np.ndindex(*sample.n_states[list(group)]):
            rows = np.equal(sample.codes[list(group)].T, cell).all(axis=1)
            gradient = (truth - p) @ (sample.weights * rows)
            step = gradient / (2 * (p * (1 - p)) @ (sample.weights * rows) + 4)
            np.testing.assert_allclose(table[(slice(None), *cell)], step, atol=1e-5)
            scores = scores + np.outer(step, rows)


def test_boosting_goes_on_only_while_there_is_something_to_learn():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 8, (2, 400)).astype(np.uint8)

    def largest_weight(labels):
        sample = merged(Sample(codes, labels, None, np.array([8, 8]), 2))
        (tables,) = cell_weights.cell_weights(
            [((), (0,))], [sample], np.zeros((2, sample.n_rows)), 1
        )
        return tables[-1][1].max() / 2

    assert largest_weight(rng.integers(0, 2, 400)) < 0.15
    assert largest_weight(codes.sum(axis=0, dtype=np.int64) % 2) > 1


def test_copies_of_one_attribute_count_as_one():
    """Each of eight copies is right four times in five, and counts would believe them all."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 4000)
    codes = np.tile(labels ^ (rng.random(4000) < 0.2), (8, 1)).astype(np.uint8)
    sample, parents = Sample(codes, labels, None, np.full(8, 2), 2), ((),) * 8
    counts, row = count_families(sample, parents), np.ones((8, 1), np.uint8)
    assert softmax(log_joint(counted_network(parents, counts, 1.0), row))[1] > 0.999
    for fitted_on in (sample, sample.take(np.arange(2000))):
        network = discriminative_network(parents, counts, fitted_on, 1.0)
        assert softmax(log_joint(network, row))[1] == pytest.approx(0.8, abs=0.03)


def test_a_class_may_be_absent_from_the_rows_that_fit_the_weights():
    sample = random_sample(0, 300, classes=3)
    part = replace(sample.take(np.flatnonzero(sample.labels < 2)), weights=None)
    network = discriminative_network(PARENTS, count_families(sample, PARENTS), part, 1.0)
    assert np.isfinite(log_joint(network, sample.codes)).all()
