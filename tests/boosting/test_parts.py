"""The parts of boosting, each beside a slow twin."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax
from support import merged, random_sample

from pgm_tan._boosting import learning
from pgm_tan._boosting.annealing import anneal
from pgm_tan._boosting.bags import Booster
from pgm_tan._boosting.constraints import Attributes, Limits
from pgm_tan._boosting.dependence import Misfit, PairShares
from pgm_tan._boosting.graph import ArcCosts, choose_parents
from pgm_tan._boosting.settings import Settings
from pgm_tan._boosting.steps import tree_step
from pgm_tan._counting.sample import Sample
from pgm_tan._inference.chordal import families_of, parents_are_joined
from pgm_tan._parameters.newton import RowOdds


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("most_rows", [50, 1000])
def test_gradients_after_some_steps(classes, most_rows, monkeypatch):
    monkeypatch.setattr("pgm_tan._parameters.newton._MOST_ROWS", most_rows)
    rng = np.random.default_rng(0)
    rows = merged(random_sample(0, 400, (2, 9, 9, 9), classes, weights="real"))
    fit, unscored = RowOdds.of_prior(rows.log_prior(), rows.labels, rows.weights), int(classes == 2)
    scores = np.tile(rows.log_prior()[:, None], len(rows.labels))
    for codes, n_states in zip(rows.codes, rows.n_states, strict=True):
        cells, probabilities = [codes[block.span] for block in fit.blocks], softmax(scores, axis=0)
        gradients = np.eye(classes)[rows.labels].T - probabilities
        sums = np.array([gradients, probabilities * (1 - probabilities)]) * rows.weights
        expected = sums[:, unscored:] @ np.eye(n_states + 1)[codes]
        np.testing.assert_allclose(fit.histogram(cells, n_states + 1), expected, atol=1e-4)
        step = rng.normal(size=(classes - unscored, n_states + 1))
        fit.add(cells, step)
        scores[unscored:] += step[:, codes]
    some = np.arange(0, len(rows.labels), 7)
    np.testing.assert_allclose(fit.probabilities(some), softmax(scores, axis=0)[:, some], atol=1e-6)


def test_a_clear_split_takes_newtons_step_and_an_empty_leaf_its_parents():
    gradients, hessians = [4000, -2000, 0, 0], [4000, 4000, 0, 0]
    step, gains = tree_step(
        np.array([[gradients], [hessians]], float), np.zeros(2, np.int64), 0.5, 3.0
    )
    np.testing.assert_allclose(step, [[0.5, -0.25, 0.5, -0.25]], atol=1e-3)
    np.testing.assert_allclose(gains, [1.5**2 * 2000, 0], rtol=1e-2)


def test_each_observation_is_held_out_once():
    rows = merged(random_sample(0, 200, weights="whole"))
    folds = np.array(rows.held_out_weights(8, 8))
    np.testing.assert_allclose(folds.sum(axis=0), rows.weights)
    rows = merged(random_sample(0, 200, (9,) * 8))
    folds = np.array(rows.held_out_weights(8, 8))
    assert np.ptp(folds @ np.eye(2)[rows.labels], axis=0).max() <= 1 + 1e-9


@pytest.mark.parametrize("seed", range(10))
def test_the_graph_is_chordal_and_within_its_cells(seed):
    rng = np.random.default_rng(seed)
    n_bands, budget = rng.integers(2, 7, 8), rng.integers(100, 3000)
    rows = merged(random_sample(seed, 500, n_bands, gaps=0))
    shares, groups = (
        PairShares.of(rows.codes, n_bands, rows.weights, np.eye(2)[:, rows.labels]),
        list(map(np.arange, n_bands)),
    )
    misfit = Misfit.of(shares, n_bands, groups, np.ones(8))
    values, forbidden = np.triu(rng.random((8, 8)), 1) / 28, np.triu(rng.random((8, 8)) < 0.2, 1)
    costs = ArcCosts(n_bands, np.zeros(8, int), np.zeros((8, 8), bool), forbidden | forbidden.T)
    _, parents = choose_parents(values + values.T, misfit, costs, budget, Settings(), rng)
    graph = nx.Graph(dict(enumerate(parents)))
    assert parents_are_joined(parents)
    assert nx.is_chordal(graph)
    assert not any(costs.forbidden[arc] for arc in graph.edges)
    cells = sum(n_bands[list(family)].prod() for family in families_of(parents))
    assert budget / 10 < cells - n_bands.sum() <= budget


@pytest.mark.parametrize("seed", range(5))
def test_annealing_comes_near_the_best_of_all_chordal_graphs(seed):
    rng, pairs = np.random.default_rng(seed), list(itertools.combinations(range(5), 2))
    values = np.triu(rng.random((5, 5)), 1) / 10

    def value_if_allowed(arcs):  # with two bands each, the order of the nodes changes no cost
        graph = nx.Graph(arcs)
        if not (arcs and nx.is_chordal(graph)):
            return 0
        cells = 2 * (sum(1 for _ in nx.enumerate_all_cliques(graph)) - len(graph))
        return sum(values[arc] for arc in arcs) * (cells <= 16)

    subsets = (itertools.compress(pairs, bits) for bits in itertools.product([0, 1], repeat=10))
    best = max(map(value_if_allowed, map(list, subsets)))
    start, heats = np.zeros((5, 5), bool), np.geomspace(0.05, 0.002, 1000)
    found = anneal(start, values + values.T, np.full(5, 2), np.zeros(5, int), 16, heats, rng)
    assert value_if_allowed([pair for pair in pairs if found[pair]]) > 0.95 * best


def test_the_pairs_of_a_tree_are_predicted_as_a_markov_chain_has_them():
    codes = np.random.default_rng(0).integers(3, size=(3, 5000))
    codes[1] = np.where(codes[1], codes[0], codes[2])
    codes[2] = np.where(codes[2], codes[0], codes[1])
    rows = merged(Sample(codes.astype(np.uint8), np.zeros(5000, int), None, np.full(3, 3), 1))
    shares = PairShares.of(rows.codes, rows.n_states, rows.weights, np.ones((1, rows.n_rows)))
    first, second = (pd.crosstab(codes[k], codes[k + 1], normalize=True) for k in (0, 1))
    chain = first.to_numpy() @ second.div(second.sum(axis=1), axis=0).to_numpy()
    implied = shares.implied(((), (0,), (1,))) + np.outer(shares.shares, shares.shares)
    np.testing.assert_allclose(implied[:3, 6:9], chain, atol=1e-3)
    assert abs(shares.joint[:3, 6:9] - chain).max() > 0.02


@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_equals_the_plain_sum_of_its_terms(classes, monkeypatch):
    kept, family_tables = {}, learning.family_tables

    def keeping(blend, banding, *rest):
        kept.update(maps=banding.maps, blend=blend)
        return family_tables(blend, banding, *rest)

    monkeypatch.setattr(learning, "family_tables", keeping)
    states = (3, 40, 4, 2)
    sample = random_sample(0, 1500, states, classes, gaps=0.05)
    attributes = Attributes(
        np.arange(4),
        np.array([0, 40, 0, 0]),
        np.zeros(4, bool),
        np.arange(4),
        np.zeros(4, int),
        np.ones(4),
        np.arange(4),
    )
    rng = np.random.default_rng(0)
    booster = Booster(merged(sample), attributes, Settings(), rng)
    found = learning.learn_boosted(booster, Limits())
    blend, network = kept["blend"], found.network
    assert blend.boosted.trees
    assert 1 in found.bands

    codes = np.array(list(itertools.product(*map(range, states)))).T
    bands = [own[column] for own, column in zip(kept["maps"], codes, strict=True)]
    boosted = sum(curve[:, codes[j]] for j, curve in enumerate(blend.boosted.curves))
    for splits, values, _ in blend.boosted.trees:
        leaves = sum(((mask >> bands[j]) & 1) << level for level, (j, mask) in enumerate(splits))
        boosted = boosted + values[:, leaves + 0 * codes[0]] / blend.boosted.n_bags
    plain = np.tile(blend.bias[:, None], codes.shape[1])
    plain[-len(boosted) :] += blend.scale * boosted
    for weight, counted in zip(blend.weights, blend.counted, strict=True):
        for family, table in counted.tables.items():
            plain += weight * table[(slice(None), *(bands[j] for j in family))]

    every = [*codes, *(np.array(groups)[codes[j]] for j, groups in found.bands.items())]
    joint = np.log(network.prior)[:, None] + sum(
        np.log(table[(slice(None), *(every[j] for j in family))])
        for family, table in zip(families_of(network.parents), network.tables, strict=True)
    )
    np.testing.assert_allclose(log_softmax(joint, axis=0), log_softmax(plain, axis=0), atol=1e-9)
