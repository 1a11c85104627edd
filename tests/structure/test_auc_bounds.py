import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from pgm_tan import AUCSuperParent, HillClimbingTAN
from pgm_tan._learning.structure import scores
from pgm_tan._learning.training.sample import Sample
from pgm_tan.metrics._ranking import Truth, class_auc

MARGINS = {
    "spread": lambda rng, y: rng.normal(y, 2),
    "tied": lambda rng, y: rng.binomial(3, 0.3 + 0.3 * y) * 1.0,
    "tied across an edge": lambda rng, y: (2 * y - 1) * 1e-10,
    "tied across an edge, the other way": lambda rng, y: (1 - 2 * y) * 1e-10,
    "far out": lambda rng, y: rng.standard_cauchy(len(y)).round() ** 9,
}


@pytest.fixture(autouse=True)
def bounding_few_rows(monkeypatch):
    monkeypatch.setattr(scores, "_ROWS_PER_BUCKET", 0)
    monkeypatch.setattr(scores, "_BUCKETS", (64, 4096))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("kind", MARGINS)
def test_the_bounds_hold_and_the_exact_auc_is_scikit_learns(kind, weighted):
    rng, y = np.random.default_rng(0), np.arange(3000) % 2
    weights = rng.uniform(0.1, 3, 1500).repeat(2) if weighted else None
    margins = MARGINS[kind](rng, y)
    exact = roc_auc_score(y, margins.round(9), sample_weight=weights)
    assert class_auc(margins[None], Truth.of(y, weights), 1, 1e-9) == pytest.approx(
        exact, abs=1e-12
    )
    odds, change = np.outer([0.25], margins), np.outer([0.75], margins)
    sample = Sample(np.empty((0, len(y))), y, weights, np.empty(0), 2)
    found = [bounds(odds, change) for bounds in scores.auc_bounds(sample)]
    assert [least - 1e-12 <= exact <= most + 1e-12 for least, most in found] == [True, True]
    assert kind != "spread" or np.ptp(found[1]) < 2e-3


@pytest.mark.parametrize("learner", [AUCSuperParent(), HillClimbingTAN(scoring="auc", cv=3)])
@pytest.mark.parametrize("seed", range(3))
def test_bounding_changes_no_step_of_a_search(learner, seed, monkeypatch):
    rng = np.random.default_rng(seed)
    y, weights = rng.integers(0, 2, 1500), [None, rng.uniform(0.3, 2, 1500), None][seed]
    X = pd.DataFrame((rng.normal(y[:, None], 1, (1500, 6)) @ rng.normal(size=(6, 6))).round())
    X = X.mask(rng.random(X.shape) < 0.05).assign(twin=lambda table: table[0])
    screened = learner.fit(X, y, weights).history_
    monkeypatch.setattr(scores, "_BUCKETS", ())
    pd.testing.assert_frame_equal(screened, learner.fit(X, y, weights).history_, atol=1e-12)
    assert len(screened) > 2
