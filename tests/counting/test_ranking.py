import numpy as np
import pytest

from pgm_tan.metrics._ranking import Truth, class_auc

SCORES = {
    "spread": lambda rng, n: rng.normal(size=n),
    "tied": lambda rng, n: rng.integers(0, 4, n) * 1.0,
    "nearly tied": lambda rng, n: rng.integers(0, 4, n) + rng.normal(size=n) * 1e-9,
    "constant": lambda rng, n: np.full(n, 7.0),
    "crowded by outliers": lambda rng, n: rng.standard_cauchy(n) ** 9,
    "tiny": lambda rng, n: rng.integers(-9, 9, n) * 5e-324,
    "huge": lambda rng, n: rng.choice([-np.inf, -1.7e308, -1e300, 0, 1, 1e295, 1.7e308, np.inf], n),
}


def every_pair(scores, labels, weights, label, tolerance):
    def against(other):
        own, rivals = scores[labels == label, None], scores[labels == other]
        points = (own > rivals + tolerance) / 2 + (own >= rivals - tolerance) / 2
        pairs = np.outer(weights[labels == label], weights[labels == other])
        return np.average(points, weights=pairs)

    return np.mean([against(other) for other in set(labels) - {label}])


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("rows", [3, 40, 900])
@pytest.mark.parametrize("tolerance", [0.0, 1e-9, 0.3])
def test_buckets_give_what_comparing_every_pair_does(kind, rows, tolerance):
    rng = np.random.default_rng(rows)
    labels, weights = rng.permutation(np.arange(rows) % 3), rng.uniform(0.1, 3, rows)
    rankings = np.array([SCORES[kind](rng, rows) for _ in range(5)])
    expected = [every_pair(scores, labels, weights, 1, tolerance) for scores in rankings]
    found = class_auc(rankings, Truth.of(labels, weights), 1, tolerance)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_equal_rankings_get_the_same_bits():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(0, 2, 5000), rng.normal(size=5000)
    assert len(set(class_auc(np.array([scores, np.exp(9 * scores)]), Truth.of(labels), 1))) == 1
