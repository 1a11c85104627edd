import itertools

import numpy as np
import pytest
from support import count_by_hand, random_sample

from pgm_tan._learning.training.counts import count_families
from pgm_tan._learning.training.pairs import count_pairs

SAMPLES = {
    "few rows": {"rows": 50},
    "planes": {"rows": 3001, "states": (4, 1, 2, 12, 3), "classes": 3},
    "planes, complete": {"rows": 2048, "missing": 0},
    "planes and rows": {"rows": 20_000, "states": (3, 40, 2, 300, 5)},
    "bundles": {"rows": 150_000, "states": (9, 1, 3, 13, 8, 2, 8, 1, 8)},
    "bundles and rows": {"rows": 400_000, "states": (13, 300, 4, 14, 3, 70), "classes": 3},
    "weights": {"rows": 20_000, "weights": "real"},
}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("case", SAMPLES)
def test_pairs_equal_a_count_by_hand(case, threads, eager_threads):
    sample = random_sample(0, **SAMPLES[case])
    counts = count_pairs(sample, threads)
    for pair in itertools.permutations(range(sample.n_attributes), 2):
        np.testing.assert_array_equal(counts.pair(*pair), count_by_hand(sample, pair))
    for j in range(sample.n_attributes):
        np.testing.assert_array_equal(counts.singles.tables[j], count_by_hand(sample, [j]))


@pytest.mark.parametrize("weights", [None, "real"])
def test_families_equal_a_count_by_hand(weights):
    sample, parents = random_sample(1, rows=9000, weights=weights), ((), (0,), (1, 0), (2, 0, 1))
    counts = count_families(sample, parents)
    for child, group in enumerate(parents):
        np.testing.assert_array_equal(counts.tables[child], count_by_hand(sample, (*group, child)))
        np.testing.assert_allclose(counts.single(child), count_by_hand(sample, [child]))


def test_counts_of_parts_add_up():
    sample = random_sample(2, rows=2000)
    parts = [count_pairs(sample.take(rows)) for rows in np.split(np.arange(2000), [0, 100])]
    np.testing.assert_array_equal((parts[0] + parts[1] + parts[2]).cells, count_pairs(sample).cells)
