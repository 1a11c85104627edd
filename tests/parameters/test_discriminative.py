"""The booster on a graph that is given."""

import numpy as np
import pandas as pd
import pytest

from pgm_tan import CITAN, NaiveBayes


def test_copies_of_one_attribute_count_as_one():
    """Each of eight copies is right four times in five, and counts would believe them all."""
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 4000)
    X = np.tile(labels ^ (rng.random(4000) < 0.2), (8, 1)).T
    assert NaiveBayes().fit(X, labels).predict_proba([[1] * 8])[0, 1] > 0.999
    model = NaiveBayes(parameters="discriminative").fit(X, labels)
    assert model.predict_proba([[1] * 8])[0, 1] == pytest.approx(0.8, abs=0.03)


def test_an_arc_changes_the_odds_only_if_there_is_something_to_learn():
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 8, (1000, 2))
    X = pd.DataFrame(codes)

    def confidence(labels):
        return CITAN(parameters="discriminative").fit(X, labels).predict_proba(X).max(axis=1).mean()

    assert confidence(rng.integers(0, 2, 1000)) < 0.55
    assert confidence(codes.sum(axis=1) % 2) > 0.9
