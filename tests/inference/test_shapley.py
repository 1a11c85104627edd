import itertools
import math

import numpy as np
import pytest
from support import full_joint, random_codes, random_network

from pgm_tan._network.inference.dag import Dag, draw_rows, family_shares
from pgm_tan._network.inference.shapley import add_shapley_values, shapley_tables
from pgm_tan._support.limits import TooManyCells


def by_enumeration(joint, players, row, label, against):
    """Shapley's own formula, over the whole joint distribution."""
    log_odds, background = np.log(joint[label] / joint[against]), joint.sum(axis=0)
    n_players = max(players) + 1

    def worth(coalition):
        cells = list(np.indices(background.shape))
        for node, code in enumerate(row):
            if players[node] in coalition and code < background.shape[node]:
                cells[node] = code
        return (background * log_odds[tuple(cells)]).sum()

    values = np.zeros(n_players)
    for player, size in itertools.product(range(n_players), repeat=2):
        for others in itertools.combinations(set(range(n_players)) - {player}, size):
            gain = worth({*others, player}) - worth(others)
            values[player] += gain / (n_players * math.comb(n_players - 1, size))
    return worth(()), values


@pytest.mark.parametrize("players", [[0, 1, 2, 3, 4], [1, 0, 2, 1, 0]])
@pytest.mark.parametrize("seed", range(8))
def test_values_equal_enumeration_with_missing_values_and_shared_players(seed, players):
    network = random_network(seed)
    dag, codes = Dag.of(network), random_codes(network, seed, rows=6, missing=0.25)
    label = np.arange(6) % len(network.prior)
    against = (label + 1) % len(network.prior)
    terms = shapley_tables(dag, players, dag.family_joints())
    values = np.zeros((max(players) + 1, 6))
    add_shapley_values(values, terms, codes, label, against)
    baseline, joint = sum(term.baseline for term in terms), full_joint(network)
    for row, (a, b) in enumerate(zip(label, against, strict=True)):
        empty, expected = by_enumeration(joint, players, codes[:, row], a, b)
        np.testing.assert_allclose(values[:, row], expected, atol=1e-12)
        assert baseline[a] - baseline[b] == pytest.approx(empty)


def test_a_family_too_large_is_refused_before_any_table_is_made():
    parents = (*[()] * 18, tuple(range(18)))
    dag = Dag(parents, (*[np.full(2, 0.5)] * 18, np.broadcast_to(0.5, [2] * 19)))
    with pytest.raises(TooManyCells, match="Shapley values would take"):
        shapley_tables(dag, range(18), [])


@pytest.mark.parametrize("seed", range(3))
def test_drawn_rows_follow_the_joint(seed):
    network = random_network(seed)
    dag, joint = Dag.of(network), full_joint(network)
    codes = draw_rows(dag.parents, dag.tables, 40_000, np.random.default_rng(seed))
    counts = np.zeros(joint.shape)
    np.add.at(counts, (codes[-1], *codes[:-1]), 1)
    assert (abs(counts - 40_000 * joint) < 5 * np.sqrt(40_000 * joint) + 2).all()
    for shares, exact in zip(
        family_shares(codes, dag.parents, dag.n_states), dag.family_joints(), strict=True
    ):
        np.testing.assert_allclose(shares, exact, atol=0.01)
