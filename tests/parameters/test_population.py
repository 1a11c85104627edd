"""The population, and the passes that fit it, beside enumeration."""

import numpy as np
import pytest
from scipy.special import softmax
from support import full_joint, merged, random_network

from pgm_tan._learning.parameters.population import Terms, fit_population, minimise
from pgm_tan._learning.parameters.smoothing import backed_off, tables_with_true_pairs
from pgm_tan._learning.training.sample import Sample
from pgm_tan._network.inference.chordal import (
    ChordalNetwork,
    families_of,
    family_marginals,
    sum_onto,
)
from pgm_tan._network.inference.junction_tree import (
    JunctionTree,
    expectations,
    fit_proportionally,
    tilt,
)
from pgm_tan._network.inference.posteriors import log_joint


def laid_out(network):
    flat = np.hstack([table.reshape(len(table), -1) for table in network.tables])
    return JunctionTree.of(network), flat


def by_cell(joint, network):
    """Sum an array over the class and all attributes onto each family's cells."""
    nodes = list(range(len(network.parents)))
    return np.hstack(
        [sum_onto(joint, nodes, f).sum(0).ravel() for f in families_of(network.parents)]
    )


def tilted_joint(network, tree, factors):
    parts = zip(np.split(factors, tree.cells[1:-1]), network.tables, strict=True)
    tables = tuple(table * part.reshape(table.shape[1:]) for part, table in parts)
    return full_joint(ChordalNetwork(network.prior, network.parents, tables))


def rows_of(joint, n_rows):
    cells = np.random.default_rng(0).choice(joint.size, n_rows, p=joint.ravel() / joint.sum())
    labels, *codes = np.unravel_index(cells, joint.shape)
    return merged(
        Sample(np.array(codes, np.uint8), labels, None, np.array(joint.shape[1:]), len(joint))
    )


@pytest.mark.parametrize("seed", range(12))
def test_marginals_and_expectations_after_a_tilt(seed):
    network, rng = random_network(seed), np.random.default_rng(seed)
    tree, flat = laid_out(network)
    factors, n_nodes = rng.lognormal(size=flat.shape[1]), len(network.parents)
    joint, tilted = tilted_joint(network, tree, factors), tilt(tree, flat, factors)
    totals = joint.reshape(len(joint), -1).sum(axis=1)
    np.testing.assert_allclose(np.exp(tilted.log_totals) * network.prior, totals)
    singles = np.hstack([sum_onto(joint, range(n_nodes), [node]) for node in range(n_nodes)])
    np.testing.assert_allclose(tilted.states, singles / totals[:, None])

    values, states = rng.normal(size=singles.shape), np.indices(joint.shape)
    sums = sum(values[states[0], tree.states[n] + states[1 + n]] for n in range(n_nodes))
    means = (tilted.states * values).sum(axis=1)
    found = expectations(tree, tilted, totals, values, means)
    np.testing.assert_allclose(found, by_cell(joint * sums, network), atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_proportional_fitting_reaches_the_wanted_marginals(seed):
    network = random_network(seed)
    tree, flat = laid_out(network)
    joint = tilted_joint(network, tree, np.random.default_rng(0).lognormal(size=flat.shape[1]))
    wanted, factors = by_cell(joint / joint.sum(), network), np.ones(flat.shape[1])
    for _ in range(60):
        tilted = tilt(tree, flat, factors)
        prior = softmax(np.log(network.prior) + tilted.log_totals)
        factors *= fit_proportionally(tree, tilted, prior, wanted)
    found = tilted_joint(network, tree, factors)
    np.testing.assert_allclose(found / found.sum(), joint / joint.sum(), atol=1e-7)


@pytest.mark.parametrize("seed", range(12))
def test_the_population_keeps_the_posteriors_of_complete_rows(seed):
    reference, rng = random_network(seed), np.random.default_rng(seed)
    bias, logs = (
        rng.normal(size=len(reference.prior)),
        [rng.normal(size=t.shape) for t in reference.tables],
    )
    product = full_joint(ChordalNetwork(np.exp(bias), reference.parents, tuple(map(np.exp, logs))))
    terms = Terms(bias, list(zip(families_of(reference.parents), logs, strict=True)))
    network = fit_population(terms, reference, rows_of(full_joint(reference), 500), {})
    for table in (network.prior, *network.tables):
        np.testing.assert_allclose(table.sum(axis=-1), 1)
    joint = full_joint(network)
    np.testing.assert_allclose(joint / joint.sum(axis=0), product / product.sum(axis=0), rtol=1e-9)


def test_one_attribute_alone_says_what_its_rows_do_though_an_arc_is_missing():
    """Three attributes mostly equal a hidden one. The last decides, and a chain blurs the first."""
    noisy = np.array([[0.85, 0.15], [0.15, 0.85]])
    rows, logs = np.einsum("ha,hb,hc->abc", noisy, noisy, noisy) / 2, np.array([[0, 0], [-3, 3.0]])
    joint = rows * softmax(logs, axis=0)[:, None, None]
    step = (2 * rows.sum(axis=0))[None]
    chain = ChordalNetwork(np.ones(1), ((), (0,), (1,)), (np.full((1, 2), 0.5), step, step))
    network = fit_population(Terms(np.zeros(2), [((2,), logs)]), chain, rows_of(joint, 50_000), {})
    truth, found = (2 * each[1, 1].sum() for each in (joint, full_joint(network)))
    blurred = (step[0] @ step[0])[1] @ softmax(logs, axis=0)[1]
    assert abs(found - truth) < 0.7 * abs(blurred - truth)


def test_thousands_of_remainders_do_not_underflow():
    count = 1000
    reference = ChordalNetwork(np.full(2, 0.5), ((),) * count, (np.full((2, 2), 0.5),) * count)
    logs = np.array([[0.0, 0.0], [2.0, -2.0]])  # class 1 starts 1,300 nats ahead
    codes = np.random.default_rng(0).integers(2, size=(count, 200), dtype=np.uint8)
    rows = merged(Sample(codes, np.arange(200) % 2, None, np.full(count, 2), 2))
    network = fit_population(
        Terms(np.zeros(2), [((n,), logs) for n in range(count)]), reference, rows, {}
    )
    row = (np.arange(count) >= 501).astype(np.uint8)[:, None]
    assert np.diff(log_joint(network, row), axis=0).item() == pytest.approx(4.0)
    assert network.prior.min() > 1e-6


def test_a_sparse_table_keeps_its_pairs():
    codes = np.random.default_rng(0).integers(10, size=(4, 1000))
    codes[3] = np.where(codes[3] < 7, codes[2], codes[3])
    counts = np.histogramdd(codes.T, (10,) * 4)[0]
    parents = ((), (0,), (0, 1), (0, 1, 2))
    families = [counts.sum(axis=tuple(range(node + 1, 4))) for node in range(4)]

    def distance(tables):
        network = ChordalNetwork(np.ones(1), parents, tuple(table[None] for table in tables))
        pair = family_marginals(network)[3].sum(axis=(0, 1, 2))
        return abs(pair - counts.sum(axis=(0, 1)) / 1000).sum() / 2

    assert distance(tables_with_true_pairs(parents, families)) < 0.03
    assert distance(map(backed_off, families)) > 0.3


def test_lbfgs_finds_the_bottom_of_a_narrow_valley():
    mixing = np.random.default_rng(0).normal(size=(8, 8))
    hessian = 1e4 * mixing @ mixing.T + 100 * np.eye(8)
    found = minimise(lambda x: (x @ hessian @ x / 2, hessian @ x), np.ones(8), lambda g: g, 80)
    np.testing.assert_allclose(found, 0, atol=1e-2)
