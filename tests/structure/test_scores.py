import numpy as np
from scipy.special import logsumexp

from pgm_tan._learning.structure.scores import _exp_of_negative, _ranking_keys


def test_the_series_is_exp():
    x = np.append(-np.linspace(0, 60, 5000), -1e300)
    np.testing.assert_allclose([_exp_of_negative(v) for v in x], np.exp(x), rtol=0, atol=1e-13)


def test_keys_rank_as_log_odds_do_even_where_probabilities_round_to_one():
    scales = np.repeat([0.3, 5, 400], 100)
    joint = np.random.default_rng(0).normal(size=(4, 300)) * scales
    for c, key in enumerate(_ranking_keys(joint[None].copy())[0]):
        log_odds = joint[c] - logsumexp(np.delete(joint, c, axis=0), axis=0)
        np.testing.assert_array_equal(key.argsort(), log_odds.argsort())
