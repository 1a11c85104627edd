import numpy as np
import pandas as pd

from pgm_tan import CITAN, NaiveBayes


def test_add_one_on_every_table_and_the_prior():
    model = NaiveBayes().fit(pd.DataFrame({"a": ["u", "u", "v", None]}), [0, 0, 1, 0])
    np.testing.assert_allclose(model.table("class"), [[4 / 6, 2 / 6]])
    np.testing.assert_allclose(model.table("a"), [[3 / 4, 1 / 4], [1 / 3, 2 / 3]])


def test_a_row_with_a_missing_parent_is_spread_over_its_states():
    X = pd.DataFrame({"p": ["u", "u", None, "v"], "x": ["s", "t", "s", "t"]})
    table = CITAN(root="p").fit(X, [0, 0, 0, 1]).table("x")
    # In class 0, P(p) is (3/4, 1/4), so the third row adds that much to x = s under u and v.
    np.testing.assert_allclose(table.loc[(0, "u")], np.array([2.75, 2]) / 4.75)
    np.testing.assert_allclose(table.loc[(0, "v")], np.array([1.25, 1]) / 2.25)
