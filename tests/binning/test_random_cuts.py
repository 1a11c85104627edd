import numpy as np
import pytest
from support import messy_table

from pgm_tan._binning.binning import Binning
from pgm_tan._binning.cuts import SortedColumn
from pgm_tan._training.random_cuts import draw_cutting, shifted_quantiles
from pgm_tan._training.training import prepare, read_training_rows


def draw(values, counts):
    column = SortedColumn.of(np.array(values, float), np.zeros(len(values), np.int64), None)
    return shifted_quantiles(column, counts, np.random.default_rng(0))


def test_cuts_are_evenly_spaced_from_anywhere():
    cuts = np.array(draw(range(1000), [4] * 200))
    np.testing.assert_allclose(np.diff(cuts), 250, atol=1)
    assert cuts[:, 0].min() < 10 and 240 < cuts[:, 0].max() < 251


def test_a_common_value_leaves_cuts_for_the_rest():
    assert all(len(cuts) >= 4 for cuts in draw([0] * 2500 + list(range(1, 101)), [6] * 20))


@pytest.mark.parametrize(
    ("values", "expected"), [([np.nan], []), ([3, 3], []), ([-np.inf, 1, 2, np.inf], [1.5])]
)
def test_columns_with_few_values(values, expected):
    assert draw(values, [12])[0].tolist() == expected


@pytest.mark.parametrize("gaps_as_state", [False, True])
def test_coarsened_codes_equal_those_of_the_raw_rows(gaps_as_state):
    X, y = messy_table()
    rows = read_training_rows(X, y, None, 1)
    classes = rows.labels.classes
    training = prepare(rows, classes, Binning(gaps_as_state=gaps_as_state), True, 1)
    cutting = draw_cutting(training, 6, np.random.default_rng(0))
    finest, _ = rows.encode(cutting.finest, classes)
    for member, variables in enumerate(cutting.members):
        expected, _ = rows.encode(variables, classes)
        np.testing.assert_array_equal(cutting.coarsen(finest, member).codes, expected.codes)
