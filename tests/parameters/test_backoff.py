from dataclasses import replace

import numpy as np
import pytest
from support import count_by_hand, merged, random_sample

from pgm_tan._parameters.backoff import estimates, left_out_ratios, levels_of


def recounted_chain(sample, family, values, label, alpha):
    """P(x) and then each level, for one class, straight from the rows."""
    *parents, child = family
    rows = sample.codes[child] < sample.n_states[child]
    hits, weights = sample.codes[child] == values[child], sample.row_weights()
    chain = [(weights[hits].sum() + alpha) / (weights[rows].sum() + alpha * sample.n_states[child])]
    rows &= sample.labels == label
    for parent in [None, *parents]:
        if parent is not None:
            rows &= sample.codes[parent] == values[parent]
            rows &= values[parent] < sample.n_states[parent]
        total = weights[rows].sum() + 5 * alpha
        chain.append((weights[rows & hits].sum() + 5 * alpha * chain[-1]) / total)
    return np.array(chain)


def test_a_hand_calculation():
    counts = np.array([[3.0, 1.0, 7.0], [0.0, 4.0, 0.0]])  # the 7 are gaps
    overall, by_class = estimates(levels_of(counts), alpha=1.0)
    np.testing.assert_allclose(overall, [[0.4, 0.6]])
    np.testing.assert_allclose(by_class, [[5 / 9, 4 / 9], [2 / 9, 7 / 9]])


@pytest.mark.parametrize("family", [(2,), (0, 1), (3, 0, 2, 1)])
def test_estimates_equal_those_from_the_rows(family):
    sample = random_sample(0, classes=3, weights="real")
    chain = np.stack(np.broadcast_arrays(*estimates(levels_of(count_by_hand(sample, family)), 0.7)))
    for label, *cell in np.ndindex(chain.shape[1:]):
        expected = recounted_chain(sample, family, dict(zip(family, cell, strict=True)), label, 0.7)
        np.testing.assert_allclose(chain[(slice(None), label, *cell)], expected)


@pytest.mark.parametrize("weights", [None, "whole", "real"])
@pytest.mark.parametrize("family", [(2,), (0, 1), (3, 0, 2, 1)])
def test_left_out_ratios_equal_a_recount_without_the_row(family, weights):
    sample = random_sample(1, classes=3, weights=weights)
    removed, levels = np.minimum(sample.row_weights(), 1), levels_of(count_by_hand(sample, family))
    terms = left_out_ratios(levels, 0.7, sample.codes[list(family)], sample.labels, removed)
    for row, values in enumerate(sample.codes.T):
        rest = sample.row_weights() - removed * (np.arange(sample.n_rows) == row)
        for label in range(3):
            chain = recounted_chain(replace(sample, weights=rest), family, values, label, 0.7)
            known = values[family[-1]] < sample.n_states[family[-1]]
            expected = np.diff(np.log(chain)) * known
            np.testing.assert_allclose(terms[:, label, row], expected, atol=1e-12)


def test_distinct_rows_keep_the_counts_and_forget_the_order():
    sample, everything = random_sample(2, rows=200, weights="whole"), (0, 1, 2, 3)
    rows = np.random.default_rng(0).permutation(np.arange(200).repeat(sample.weights.astype(int)))
    weighted, repeated = map(merged, (sample, replace(sample.take(rows), weights=None)))
    assert weighted.n_rows == np.count_nonzero(count_by_hand(sample, everything)) < 200
    np.testing.assert_array_equal(*(count_by_hand(s, everything) for s in (weighted, sample)))
    for part in ("codes", "labels", "weights"):
        np.testing.assert_array_equal(getattr(weighted, part), getattr(repeated, part))
