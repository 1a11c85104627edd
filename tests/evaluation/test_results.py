import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from pgm_tan._evaluation.results import METRICS, Comparison, holm, wilcoxon_test


def comparison(**tables):
    """A result in which every metric has the given per-fold figures."""
    rows = [
        {"table": table, "learner": learner, "repeat": 0, "fold": fold, "n_train": 80, "n_test": 20}
        | dict.fromkeys(METRICS, figure)
        for table, learners in tables.items()
        for learner, figures in learners.items()
        for fold, figure in enumerate(figures)
    ]
    return Comparison(pd.DataFrame(rows))


def test_the_standard_error_allows_for_overlapping_training_folds():
    result = comparison(t={"a": [0.7, 0.8, np.nan, 0.9]})
    summary = result.summary().loc["t", "a"]
    assert summary["auc"] == pytest.approx(0.8)
    assert summary["auc_se"] == pytest.approx(0.1 * np.sqrt(1 / 3 + 20 / 80))
    assert "0.800 ± 0.076" in str(result)


def test_tables_and_learners_keep_their_order():
    means = comparison(z={"y": [1], "b": [2]}, a={"y": [3]}).means()
    assert (list(means.index), list(means.columns)) == (["z", "a"], ["y", "b"])
    np.testing.assert_array_equal(means, [[1, 2], [3, np.nan]])


def test_a_lead_of_at_least_the_threshold_wins_and_lower_losses_are_better():
    result = comparison(
        exact={"a": [0.57], "b": [0.56]},
        close={"a": [0.5], "b": [0.506]},
        equal={"a": [0.5], "b": [0.5]},
        failed={"a": [0.5]},
        clear={"a": [0.9], "b": [0.5]},
    )
    assert result.win_loss_tie().to_numpy().tolist() == [["", "2-0-2"], ["0-2-2", ""]]
    assert result.win_loss_tie("accuracy").loc["a", "b"] == "2-1-1"
    assert result.win_loss_tie("log_loss").loc["a", "b"] == "1-2-1"
    assert result.win_loss_tie("brier", threshold=0.1).loc["a", "b"] == "0-1-3"


def test_on_one_table_the_paired_t_statistic_is_shrunk():
    a, b = np.random.default_rng(0).random((2, 10)) + np.array([[0.5], [0]])
    result = comparison(t={"a": a, "b": b, "twin": a}, other={"a": b, "b": a})
    pairs = result.significance(table="t")
    t = stats.ttest_rel(a, b).statistic / np.sqrt(1 + 10 * 20 / 80)
    p = 2 * stats.t.sf(t, 9)
    assert pairs["p_value"].tolist() == pytest.approx([p, 1, p])
    assert pairs["p_holm"].tolist() == pytest.approx([3 * p, 1, 3 * p])
    assert pairs.loc[0, "difference"] == pytest.approx(a.mean() - b.mean())


def test_across_tables_six_wins_have_the_chance_of_six_heads_or_six_tails():
    tables = {f"t{i}": {"a": [0.5 + i / 100], "b": [0.5], "twin": [0.5]} for i in range(7)}
    pairs = comparison(**tables).significance()
    assert set(pairs["test"]) == {"Wilcoxon"}
    assert pairs["p_value"].tolist() == pytest.approx([2 / 64, 2 / 64, 1])


@pytest.mark.parametrize(
    "differences", [[1, -1, 2, 2, 3, 5], np.arange(13) - 3.3, np.arange(20) - 5.3]
)
def test_the_signed_rank_test_agrees_with_scipy(differences):
    p_value = wilcoxon_test(np.r_[0.0, differences])
    assert p_value == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_holm_agrees_with_statsmodels():
    p_values = np.random.default_rng(1).random(9) ** 3
    adjusted = holm(np.r_[np.nan, p_values])
    np.testing.assert_allclose(adjusted, np.r_[np.nan, multipletests(p_values, method="holm")[1]])


def test_a_lone_learner_has_no_pairs_and_wrong_names_are_refused():
    result = comparison(t={"a": [0.5, 0.6]})
    assert result.significance().empty
    with pytest.raises(ValueError, match="Did you mean 'auc'"):
        result.win_loss_tie("AUC")
    with pytest.raises(ValueError, match="Unknown table 'u'"):
        result.significance(table="u")
