"""The parts of boosting, each beside a slow twin."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax
from support import merged, random_sample

from pgm_tan._learning.boosting import stages
from pgm_tan._learning.boosting.annealing import ArcCosts, anneal, best_forest
from pgm_tan._learning.boosting.attributes import Attributes, Limits
from pgm_tan._learning.boosting.bags import Booster
from pgm_tan._learning.boosting.bands import ward
from pgm_tan._learning.boosting.dependence import Facts, Misfit, PairShares
from pgm_tan._learning.boosting.graph import after, search_rounds
from pgm_tan._learning.boosting.newton import RowOdds, main_effect_step, tree_step
from pgm_tan._learning.boosting.settings import Settings, TreeShape
from pgm_tan._learning.boosting.trees import Candidates, grow, leaves_of
from pgm_tan._learning.training.sample import Sample
from pgm_tan._network.inference.chordal import families_of, parents_are_joined


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("n_rows", [400, 150_000])
def test_gradients_after_some_steps(classes, n_rows):
    rng = np.random.default_rng(0)
    rows = merged(random_sample(0, n_rows, (2, 9, 9, 9, 900), classes, weights="real"))
    fit, unscored = RowOdds.of_prior(rows.log_prior(), rows.labels, rows.weights), int(classes == 2)
    scores = np.tile(rows.log_prior()[:, None], len(rows.labels))
    for codes, n_states in zip(rows.codes, rows.n_states, strict=True):
        cells, probabilities = [codes[block.span] for block in fit.blocks], softmax(scores, axis=0)
        gradients = np.eye(classes)[rows.labels].T - probabilities
        sums = np.array([gradients, probabilities * (1 - probabilities)]) * rows.weights
        expected = np.zeros((2, classes - unscored, n_states + 1))
        np.add.at(expected, (..., codes), sums[:, unscored:])
        rounding = 2.5e-7 * n_rows  # of 32-bit sums
        np.testing.assert_allclose(fit.histogram(cells, n_states + 1), expected, atol=rounding)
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
    rows = merged(random_sample(seed, 500, n_bands, missing=0))
    shares, groups = (
        PairShares.of(rows.codes, n_bands, rows.weights, np.eye(2)[:, rows.labels]),
        list(map(np.arange, n_bands)),
    )
    misfit = Misfit.of(shares, n_bands, groups, np.ones(8), Facts())
    values, forbidden = np.triu(rng.random((8, 8)), 1) / 28, np.triu(rng.random((8, 8)) < 0.2, 1)
    rules, most_parents = (np.zeros((8, 8), bool), forbidden | forbidden.T), [1, 2, 8][seed % 3]
    costs = ArcCosts(n_bands, np.zeros(8, int), *rules, float(budget), most_parents)
    parents = after(search_rounds(values + values.T, misfit, costs, Settings(), rng), 8).parents
    assert max(map(len, parents)) <= most_parents
    graph = nx.Graph(dict(enumerate(parents)))
    assert parents_are_joined(parents)
    assert nx.is_chordal(graph)
    assert not any(costs.forbidden[arc] for arc in graph.edges)
    cells = sum(n_bands[list(family)].prod() for family in families_of(parents))
    assert budget / 10 * (most_parents > 2) < cells - n_bands.sum() <= budget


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
    costs = ArcCosts(np.full(5, 2), np.zeros(5, int), start, start, 16.0, 5)
    found = anneal(start, values + values.T, costs, heats, rng)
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


@pytest.mark.parametrize("seed", range(5))
def test_annealing_with_one_parent_finds_the_heaviest_tree(seed):
    rng, none = np.random.default_rng(seed), np.zeros((7, 7), bool)
    values = np.triu(rng.random((7, 7)), 1) / 10
    costs = ArcCosts(np.full(7, 2), np.zeros(7, int), none, none, 1e6, 1)
    found = anneal(none, values + values.T, costs, np.geomspace(0.1, 0.003, 2000), rng)
    best = nx.maximum_spanning_tree(nx.from_numpy_array(values)).size("weight")
    assert nx.is_tree(nx.from_numpy_array(found)) and values[found].sum() > 0.97 * best


@pytest.mark.parametrize("seed", range(5))
def test_the_best_forest_is_the_heaviest_of_all(seed):
    rng, pairs = np.random.default_rng(seed), list(itertools.combinations(range(5), 2))
    values, none = np.triu(rng.normal(size=(5, 5)), 1), np.zeros((5, 5), bool)
    subsets = (arcs for size in range(1, 5) for arcs in itertools.combinations(pairs, size))
    forests = (arcs for arcs in subsets if nx.is_forest(nx.Graph(arcs)))
    best = max(forests, key=lambda arcs: sum(values[arc] for arc in arcs))
    costs = ArcCosts(np.full(5, 2), np.zeros(5, int), none, none, 1e6, 1)
    found = best_forest(values + values.T, costs)
    assert {pair for pair in pairs if found[pair]} == set(best)
    assert best_forest(values + values.T, costs._replace(budget=4.0)).sum() == 2  # one arc fits


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_bands_merge_as_the_plain_sums_of_squares_say(seed, ordered):
    rng = np.random.default_rng(seed)
    points, shares = rng.normal(size=(9, 3)), rng.dirichlet(np.ones(9))

    def squares(groups):
        means = [np.average(points[groups == g], 0, shares[groups == g]) for g in groups]
        return shares @ ((points - means) ** 2).sum(axis=1)

    merges, groups = ward(points @ points.T, shares, np.zeros(9, int), 9, ordered), np.arange(9)
    assert len(merges) == 8
    for merge in merges[1:]:
        pairs = (itertools.pairwise if ordered else lambda own: itertools.combinations(own, 2))(
            np.unique(groups)
        )
        groups = min((np.where(groups == b, a, groups) for a, b in pairs), key=squares)
        assert merge.groups.tolist() == np.unique(groups, return_inverse=True)[1].tolist()
        assert merge.cost == pytest.approx(squares(groups))


def test_states_that_a_fact_tells_apart_merge_last():
    points = np.array([[0.0], [0.1], [5.0], [5.1]])
    merges = ward(points @ points.T, np.full(4, 0.25), np.array([0, 1, 0, 1]), 4, False)
    assert merges[-1].groups.tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("classes", [1, 3])
def test_a_main_effects_step_over_categories_is_newtons_shrunk_by_its_chi_square(classes):
    rng = np.random.default_rng(classes)
    gradients, hessians = rng.normal(0, 6, (classes, 6)), rng.uniform(5, 30, (classes, 6))
    step, gain = main_effect_step(np.array([gradients, hessians]), 0, 0.3, 5.0, 6, seed=0)
    g, h = gradients[:, :5], hessians[:, :5]  # the last cell is for values that are summed out
    chi_square, freedom = (g**2 / (h + 5)).sum(), (h / (h + 5)).sum() * 4 / 5
    share = chi_square**2 / (chi_square**2 + freedom**2)
    np.testing.assert_allclose(step[:, :5], 0.3 * share * g / (h + 5))
    np.testing.assert_allclose(step[:, 5], (step[:, :5] * h).sum(axis=1) / h.sum(axis=1))
    assert gain == pytest.approx(share * chi_square)


def test_steps_over_random_partitions_converge_to_the_least_squares_effect():
    wanted, hessians = np.r_[np.sin(np.arange(20) / 3), 0], np.r_[np.full(20, 1e4), 0]
    effect = np.zeros(21)
    for seed in range(100):
        sums = np.array([[(wanted - effect) * hessians], [hessians]])
        effect += main_effect_step(sums, 20, 0.3, 5.0, 6, seed)[0][0]
    np.testing.assert_allclose(effect[:20], wanted[:20], atol=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_a_tree_takes_the_best_joined_split_at_each_level(seed):
    """Gains are compared on drawn rows and with a random factor, so these lie far apart."""
    rng = np.random.default_rng(seed)
    bits, order = rng.integers(2, size=(5, 20_000)).astype(np.uint8), rng.permutation(5)
    first, second, barred = bits[order[:3]] - 0.5
    labels = (rng.random(20_000) < 0.5 + 0.55 * first + 0.22 * second + 0.23 * barred).astype(int)
    joined = np.ones((5, 5), bool)
    joined[order[0], order[2]] = joined[order[2], order[0]] = False
    zeros = np.zeros(5, np.int64)
    candidates = Candidates(bits, zeros + 2, zeros, zeros, joined, np.ones(5))
    (block,) = RowOdds.of_prior(np.log([0.5, 0.5]), labels, np.ones(20_000)).blocks
    splits = grow(block, candidates, TreeShape(depth=2, attributes=5), seed)

    def explained(nodes):
        return pd.Series(labels).groupby(list(bits[nodes])).transform("mean").var()

    best = [max(range(5), key=lambda node: explained([node]))]
    best.append(max(np.flatnonzero(joined[best[0]]), key=lambda node: explained([*best, node])))
    assert splits[:, 0].tolist() == best == order[:2].tolist()
    plain = sum(
        ((mask >> bits[node].astype(int)) & 1) << k for k, (node, mask) in enumerate(splits)
    )
    np.testing.assert_array_equal(leaves_of(block, candidates, splits), plain)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_network_equals_the_plain_sum_of_its_terms(classes, monkeypatch):
    kept, on_every_row = {}, stages.on_every_row

    def keeping(fit):
        kept.update(maps=fit.graph.banding.maps, blend=fit.blend)
        return on_every_row(fit)

    monkeypatch.setattr(stages, "on_every_row", keeping)
    states, every = (3, 40, 4, 2), np.ones(4, bool)
    sample = random_sample(0, 1500, states, classes, missing=0.05)
    attributes = Attributes(
        positions=np.arange(4),
        n_ordered=np.array([0, 40, 0, 0]),
        missing_state=~every,
        columns=np.arange(4),
        constraints=np.zeros(4, int),
        allowed=every,
        has_terms=every,
        pair_scores=np.zeros(4),
        dated=~every,
        names=np.arange(4),
    )
    booster = Booster(merged(sample), attributes, np.random.default_rng(0))
    found = stages.learn_boosted(booster, Limits())
    blend, network = kept["blend"], found.network
    assert blend.boosted.trees
    assert 1 in found.bands

    codes = np.array(list(itertools.product(*map(range, states)))).T
    bands = [own[column] for own, column in zip(kept["maps"], codes, strict=True)]
    boosted = sum(
        main_effect[:, codes[j]] for j, main_effect in enumerate(blend.boosted.main_effects)
    )
    for splits, values, _ in blend.boosted.trees:
        leaves = sum(((mask >> bands[j]) & 1) << level for level, (j, mask) in enumerate(splits))
        boosted = boosted + values[:, leaves + 0 * codes[0]] / blend.boosted.n_bags
    plain = np.tile(blend.bias[:, None], codes.shape[1])
    plain[-len(boosted) :] += blend.scale * boosted
    for weight, counted in zip(blend.weights, blend.counted, strict=True):
        plain += weight * counted.table[(slice(None), *(bands[j] for j in counted.family))]

    every = [*codes, *(np.array(groups)[codes[j]] for j, groups in found.bands.items())]
    joint = np.log(network.prior)[:, None] + sum(
        np.log(table[(slice(None), *(every[j] for j in family))])
        for family, table in zip(families_of(network.parents), network.tables, strict=True)
    )
    np.testing.assert_allclose(log_softmax(joint, axis=0), log_softmax(plain, axis=0), atol=1e-9)
