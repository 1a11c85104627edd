"""The public transformer that bins numeric columns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pgm_tan._data.binning.binning import SUPERVISED, resolve_binning
from pgm_tan._data.binning.roles import role_of, with_numeric_text
from pgm_tan._data.schema.encoding import UnseenValues, decode, encode, warn_of_unseen
from pgm_tan._data.tables.columns import read_column, with_decimal_comma
from pgm_tan._data.tables.frames import Table, as_frame, require_same_order, select_columns
from pgm_tan._learning.training.training import read_training_rows
from pgm_tan._network.model.description import cut_points


def name_columns(estimator: Any, names: Sequence[Hashable], by_name: bool) -> None:
    """Set the attributes by which scikit-learn knows a fitted estimator's columns."""
    estimator.n_features_in_ = len(names)
    vars(estimator).pop("feature_names_in_", None)
    if by_name and all(isinstance(name, str) for name in names):
        estimator.feature_names_in_ = np.array(names, object)


class Discretizer(TransformerMixin, BaseEstimator):
    """Bin numeric columns, alone or as a classifier's ``discretizer``.

    A column of numbers is binned unless it is a pandas categorical, or holds at most 10 distinct
    values that are all whole. A value equal to a cut falls in the lower bin, and the end bins
    reach to infinity. Dates pass through unchanged, for a classifier to take apart.

    Parameters
    ----------
    method : {"mdl", "auc", "frequency", "width"}, default="mdl"
        Fayyad and Irani's method; a decision tree grown by AUC; bins of equal frequency; or bins
        of equal width. The first two look at the classes, and may leave a column in one bin.
    n_bins : int, default=5
        The most bins that "frequency" and "width" make.
    cuts : dict of column to list of float, optional
        Your own cuts for some columns, which are then numeric whatever they hold.
    kinds : dict of column to {"numeric", "categorical"}, optional
        Overrides how some columns are read, and keeps one that looks like an identifier.
    special : dict of column to list of float, optional
        Numbers that are codes, such as -7 for "never". Each is a state of its own, and the other
        numbers are cut without them.
    date_order : {"dmy", "mdy"}, optional
        Whether the day or the month comes first, where a column's dates do not show it.

    Attributes
    ----------
    cut_points_ : dict of column to list of float
        The cuts of each numeric column. An array's columns are named x0, x1 and so on.

    Examples
    --------
    >>> import pandas as pd
    >>> from pgm_tan import Discretizer
    >>> X = pd.DataFrame({"height": [1.5, 1.6, 1.8, 1.9], "pet": ["cat", "dog", "cat", "dog"]})
    >>> discretizer = Discretizer().fit(X, ["no", "no", "yes", "yes"])
    >>> discretizer.transform(X.iloc[[0, 3]])
            height  pet
    0  (-inf, 1.7]  cat
    3   (1.7, inf)  dog
    """

    def __init__(
        self,
        *,
        method: str = "mdl",
        n_bins: int = 5,
        cuts: Mapping[Any, Sequence[float]] | None = None,
        kinds: Mapping[Any, str] | None = None,
        special: Mapping[Any, Sequence[float]] | None = None,
        date_order: str | None = None,
    ) -> None:
        self.method = method
        self.n_bins = n_bins
        self.cuts = cuts
        self.kinds = kinds
        self.special = special
        self.date_order = date_order

    def fit(
        self, X: Table, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Discretizer:
        """Learn the cuts.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        y : array of shape (rows,), optional
            The classes, which only "mdl" and "auc" need.
        sample_weight : array of shape (rows,), optional
            Frequencies: a weight of 2 is the same as the row twice.

        Returns
        -------
        self

        Examples
        --------
        >>> from pgm_tan import Discretizer
        >>> Discretizer().fit([[0.5], [2.5]], ["no", "yes"]).cut_points_
        {'x0': [1.5]}
        """
        frame, by_name = as_frame(X)
        binning = resolve_binning(list(frame.columns), **self.get_params())
        supervised = self.method in SUPERVISED and (y is not None or not binning.cuts)
        rows = read_training_rows(
            frame, y if supervised else np.zeros(len(frame)), sample_weight, 1
        )
        require_same_order(X=X, y=y, sample_weight=sample_weight)
        roles = {c.name: role_of(c, binning.kinds.get(c.name)) for c in rows.columns}
        binning = with_numeric_text(binning, roles, rows.columns)
        commas = {name for name, role in roles.items() if role == "comma text"}
        columns = [column for column in rows.columns if roles[column.name] != "dates"]
        columns = [with_decimal_comma(c) if c.name in commas else c for c in columns]
        surveys = binning.survey(columns)
        uncut = [s.name for s in surveys if s.seen is None and s.name not in binning.cuts]
        if self.method in SUPERVISED and not supervised and uncut:
            raise ValueError(
                f"Cutting {uncut[0]!r} by {self.method.upper()} requires y. Pass y, or give its "
                "cuts."
            )
        weights = rows.weights_for_cuts(binning, surveys) if supervised else rows.weights
        variables = binning.variables(surveys, columns, rows.labels.codes, weights)
        self._binned = {v.name: v for v in variables if v.cuts is not None}
        self._names, self._by_name, self._kinds = list(frame.columns), by_name, binning.kinds
        self._commas = commas
        name_columns(self, self._names, by_name)
        self.cut_points_ = cut_points(variables)
        return self

    def transform(self, X: Table) -> pd.DataFrame | np.ndarray:
        """Replace numbers by their bins. Missing values and other columns keep their values.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)

        Returns
        -------
        DataFrame or array of shape (rows, columns)
            A DataFrame's bins are ordered categoricals that show their bounds. An array's are
            numbered from 0.

        Examples
        --------
        >>> from pgm_tan import Discretizer
        >>> Discretizer(cuts={"x0": [1, 2]}).fit_transform([[0.5], [2.5]]).tolist()
        [[0.0], [2.0]]
        """
        check_is_fitted(self)
        names, labelled, unseen = self._names, as_frame(X)[1], list[UnseenValues]()
        frame = select_columns(X, names, names, self._by_name, type(self).__name__).copy()
        for j, name in enumerate(names):
            if name in self._binned:
                column = read_column(name, frame.iloc[:, j])
                column = with_decimal_comma(column) if name in self._commas else column
                codes, new = encode([self._binned[name]], [column])
                bins, unseen = decode(self._binned[name], codes[0]), unseen + new
                frame.isetitem(j, bins if labelled else np.where(bins.isna(), np.nan, bins.codes))
            elif self._kinds.get(name) == "categorical" and labelled:
                frame.isetitem(j, frame.iloc[:, j].astype("category"))
        warn_of_unseen(unseen)
        return frame if labelled else frame.to_numpy()

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Name the output's columns, shape (columns,), which are the input's.

        Examples
        --------
        >>> from pgm_tan import Discretizer
        >>> Discretizer(method="width").fit([[0.5, 1.5]]).get_feature_names_out().tolist()
        ['x0', 'x1']
        """
        check_is_fitted(self)
        names: Any = self._names if input_features is None else input_features
        return np.fromiter(names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.target_tags.required = self.method in SUPERVISED
        return tags
