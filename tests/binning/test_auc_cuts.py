from itertools import combinations

import numpy as np
import pytest
from scipy.stats import ks_2samp, kstwobign
from sklearn.metrics import roc_auc_score

from pgm_tan import AUCSuperParent, Discretizer


def cuts(x, y, weights=None):
    return Discretizer(method="auc").fit(x[:, None], y, weights).cut_points_["x0"]


def slow_tree(x, y, sizes):
    """Try every cut of a leaf with scikit-learn's AUC and scipy's statistic."""
    classes, values, gains = np.unique(y), np.unique(x), {}
    limit = kstwobign.isf(0.01 / (len(classes) if len(classes) > 2 else 1))
    for cut in (values[1:] + values[:-1]) / 2 if len(classes) > 1 else ():
        sides = [(x[y == c] > cut, x[y != c] > cut) for c in classes]
        gaps = (
            ks_2samp(a, b, method="asymp").statistic * (len(a) * len(b) / len(x)) ** 0.5
            for a, b in sides
        )
        if max(gaps) > limit:
            gains[cut] = 0
            for a, b in combinations(classes, 2):
                pair, ties = np.isin(y, [a, b]), (y == a).sum() * (y == b).sum()
                lift = abs(roc_auc_score(y[pair] == a, x[pair] > cut) - 0.5)
                gains[cut] += lift * ties / (sizes[a] * sizes[b])
    if not gains:
        return []
    cut = max(gains, key=lambda each: round(gains[each], 12))
    below, above = (slow_tree(x[side], y[side], sizes) for side in (x < cut, x > cut))
    return [*below, cut, *above]


@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_slow_tree_and_weights_are_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    y, weights = rng.integers(0, 2 + seed % 3, 300), rng.integers(0, 4, 300)
    x = (2 * y + rng.normal(0, 1.5, 300)).round() + 0.5
    repeated = x.repeat(weights), y.repeat(weights)
    expected = slow_tree(*repeated, np.bincount(repeated[1]))
    assert len(expected) > 1 and cuts(*repeated) == cuts(x, y, weights) == expected


@pytest.mark.parametrize("classes", [2, 6])
def test_noise_is_hardly_ever_cut(classes):
    rng = np.random.default_rng(0)
    found = Discretizer(method="auc").fit(rng.random((500, 300)), rng.integers(0, classes, 500))
    assert sum(map(bool, found.cut_points_.values())) <= 6


def test_both_edges_of_a_bump_are_found_among_missing_values():
    x = np.r_[np.arange(300) + 0.5, [np.nan] * 50]
    y = (x > 100) & (x < 170)
    model = AUCSuperParent(discretizer=Discretizer(method="auc")).fit(x[:, None], y)
    assert model.cut_points_ == {"x0": [100, 170]}
    with pytest.raises(ValueError, match="requires y"):
        cuts(x, None)
