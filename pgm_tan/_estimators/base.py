"""What every classifier shares: scikit-learn's protocol around one `Model`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pgm_tan._data.binning.binning import Binning
from pgm_tan._data.files.sheet import Options
from pgm_tan._data.schema.variables import Variable, as_classes
from pgm_tan._data.tables.frames import Table, is_partitioned, require_same_order
from pgm_tan._estimators.discretizer import Discretizer, name_columns
from pgm_tan._estimators.fitting import check_shared_options, fit_model
from pgm_tan._estimators.prediction import file_columns, scored_table, sources
from pgm_tan._estimators.prediction.costs import cost_matrix
from pgm_tan._estimators.saved_options import write_option
from pgm_tan._formats.model_file import write_model
from pgm_tan._formats.writers import WRITERS
from pgm_tan._learning.training.counts import count_singles
from pgm_tan._learning.training.sample import Sample
from pgm_tan._learning.training.training import Tally, Training
from pgm_tan._network.model import description, queries, reasons
from pgm_tan._network.model.effects import importances
from pgm_tan._network.model.model import Model
from pgm_tan._network.model.prior import with_prior
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.types import Floats

Fitted = TypeVar("Fitted", bound="Classifier")


class Unavailable(AttributeError, ValueError):
    """A method that this model cannot offer. ``hasattr`` is false, and the message says why."""


class Classifier(ClassifierMixin, BaseEstimator):
    """Holds options, and hands every question to its model. A subclass supplies `_learn`."""

    # What a learner has that does not offer these as options.
    alpha: float = 1.0
    parameters: str = "counts"
    discretizer: Discretizer | None = None
    missing: str = "marginalize"
    weights: str | None = None
    n_jobs: int | None = -1
    verbose: int = 0

    _samples_arcs = False  # whether its arcs come from that sample, and not from counts

    __metadata_request__fit = {"groups": True}  # noqa: RUF012 (as a group splitter asks for them)

    _model: Model
    _counts: Tally | None = None  # kept by the learners that have ``partial_fit``
    _singles: dict[Variable, Floats]  # after a fit: each attribute's counts with the class

    @property
    def _holds_rows_out(self) -> bool:
        """Whether this learner judges its steps on rows that it leaves out."""
        return self.parameters == "discriminative"

    @property
    def _finds_units(self) -> bool:
        """Whether it searches for the rows of one entity. The published algorithms do not."""
        return self.parameters == "discriminative"

    @property
    def _from_a_sample(self) -> str:
        """What this learner takes from the sample of a partitioned table."""
        weights = ", and the shapes of the trees" * (self.parameters == "discriminative")
        return f"the cuts{' and arcs' * self._samples_arcs}{weights}"

    def _learn(self, training: Training) -> Model:
        """Learn from a prepared table, changing nothing."""
        raise NotImplementedError

    def _check_options(self) -> None:
        """Refuse bad options before any row is read."""
        check_shared_options(self)

    def _binning(self, chosen: Binning) -> Binning:
        """Add this learner's own way of making states to what the user chose."""
        return chosen

    @staticmethod
    def _count(sample: Sample, threads: int) -> Tally:
        """Make the counts that `_learn` finds in ``training.counts``, added up over all rows."""
        return count_singles(sample, threads)

    def fit(
        self: Fitted,
        X: Table,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | Literal[False] | None = None,
    ) -> Fitted:
        """Learn from a table of text, numbers and missing values.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)
        y : array of shape (rows,)
            Labels of any type, matched to the rows by position. Its name names the class node.
            An index that is that of ``X`` in another order is an error.
        sample_weight : array of shape (rows,), optional
            Frequencies: a weight of 2 is the same as the row twice. See the option ``weights``.
        groups : array of shape (rows,) or False, optional
            Wherever the learner holds rows out, those of one group, such as a patient's visits,
            stay together. By default such units are sought in the table; False declares the rows
            independent.

        Returns
        -------
        self

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> NaiveBayes().fit([["sun", 21.5], ["rain", None]], ["go", "stay"]).classes_.tolist()
        ['go', 'stay']
        """
        fit_model(self, X, y, sample_weight, groups)
        return self

    def predict_proba(self, X: Table) -> Any:
        """Compute each class's probability. Missing and unseen values are summed out exactly.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)
            A DataFrame's columns are found by name, and any others are ignored.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of ``classes_``. For a Dask DataFrame, a lazy one with the same index.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.predict_proba([["sun"], [None]]).round(3)
        array([[0.771, 0.229],
               [0.6  , 0.4  ]])
        """
        if is_partitioned(X):
            return self._lazily(Model.predict_proba, X)
        return self._fitted.predict_proba(X, count_threads(self.n_jobs))

    def predict_log_proba(self, X: Table) -> Any:
        """Compute the logarithm of `predict_proba`, shape (rows, classes), without underflow.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> model.predict_log_proba([["sun"]]).round(3)
        array([[-0.405, -1.099]])
        """
        if is_partitioned(X):
            return self._lazily(Model.predict_log_proba, X)
        return self._fitted.predict_log_proba(X, count_threads(self.n_jobs))

    def predict(self, X: Table) -> Any:
        """Give each row's most probable class, shape (rows,); the earlier class wins a tie.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> model.predict([["rain"], [None]]).tolist()
        ['stay', 'go']
        """
        if is_partitioned(X):
            return self._lazily(Model.predict, X)
        return self._fitted.predict(X, count_threads(self.n_jobs))

    def predict_one(self, row: Mapping[Any, Any] | pd.Series) -> dict[Any, float]:
        """Compute `predict_proba` for one row, in microseconds. It is safe from many threads.

        Parameters
        ----------
        row : dict or Series
            Raw values by column. An absent key is summed out, as in ``query``, and None is a
            missing value. Other keys are ignored.

        Returns
        -------
        dict of class to float
            In the order of ``classes_``.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([{"sky": "sun"}, {"sky": "rain"}], ["go", "stay"])
        >>> round(model.predict_one({"sky": "sun"})["go"], 3)
        0.667
        """
        return self._fitted.predict_one(row if type(row) is dict else _as_dict(row))

    def predict_table(
        self,
        data: Table | str | os.PathLike[str],
        *,
        top: float | None = None,
        top_rows: int | None = None,
        positive: Any = None,
        costs: Any = None,
        reasons: int | None = None,
    ) -> pd.DataFrame:
        """Add ``p_<class>`` and ``predicted`` to a table, as ``pgm-tan predict`` does.

        Parameters
        ----------
        data : DataFrame of shape (rows, columns), or the path of a file
            Its columns come back as they are. For a file that needs options, use `read_table`.
        top, top_rows : float or int, optional
            Keep this share, such as 0.1, or this number of the rows likeliest to be ``positive``,
            best first, and add their ``rank``. Among ties, earlier rows are kept.
        positive : class, optional
            The class to rank by and to give reasons for. For classes 0 and 1, a ranking is by 1.
        costs : dict, DataFrame, array or path, optional
            As for `pgm_tan.decisions.decide`. Adds ``decision`` and ``expected_cost``.
        reasons : int, optional
            Add ``reason_1`` and so on: the values, such as ``housing = rent``, whose Shapley values
            most favour ``positive``; without it, for the decision if there are ``costs``, and
            else for the predicted class. A `Scorecard` names the columns on which the row fell
            furthest below the best points, and adds ``points`` too.

        Returns
        -------
        DataFrame of shape (rows kept, columns + added)

        Examples
        --------
        >>> import pandas as pd
        >>> from pgm_tan import NaiveBayes
        >>> days = pd.DataFrame({"sky": ["sun", "rain"]})
        >>> model = NaiveBayes().fit(days, ["go", "stay"])
        >>> model.predict_table(days, top_rows=1, positive="stay").round(2)
            sky  p_go  p_stay predicted  rank
        1  rain  0.33    0.67      stay     1
        """
        source = sources.open_source(model_of(self), data, threads=count_threads(self.n_jobs))
        return scored_table.whole(
            source, scored_table.Request(top, top_rows, positive, costs, reasons)
        )

    def read_table(self, path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
        r"""Read a file as this model knows its columns, so that a state ``007`` stays one.

        Parameters
        ----------
        path : str or path
        **options
            Those of `pgm_tan.read_table`, but for ``kinds``.

        Returns
        -------
        DataFrame of shape (rows, columns)
            The model's columns under the model's names, and the others as they were typed.

        Examples
        --------
        >>> import pathlib, tempfile
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([{"fee": 0.5}, {"fee": 2.5}], ["go", "stay"])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "new.csv").write_text("id;FEE\n007;1,5\n")
        ...     model.read_table(f"{folder}/new.csv")
            id  fee
        0  007  1.5
        """
        return file_columns.read_for(self._fitted, path, Options(**options))

    def score(self, X: Table, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Give the share of rows whose class is predicted, with a warning of unknown labels.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"]).score([["sun"]], ["go"])
        1.0
        """
        y = as_classes(y, self._fitted.classes)
        require_same_order(X=X, y=y, sample_weight=sample_weight)
        return super().score(X, y, sample_weight)

    def explain(
        self, X: Table, *, label: Any = None, against: Any = None, method: str = "shapley"
    ) -> pd.DataFrame:
        """Split each row's log odds of one class against another among its columns.

        `AODE` averages probabilities, so only its members can do this.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        label : class, optional
            By default each row's most probable class, other than ``against``.
        against : class, optional
            By default each row's most probable class other than ``label``.
        method : {"shapley", "sequential"}, default="shapley"
            "shapley" gives exact Shapley values, which no order of the columns decides.
            "sequential" gives the change on observing each column after those before it,
            parents first. Under both, a missing value that is summed out gets 0.

        Returns
        -------
        DataFrame of shape (rows, terms)
            In nats: "baseline", the columns and "gaps", or for "sequential" "prior" and the
            columns. A row sums to ``log(P(label | row) / P(against | row))``.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.explain([["sun"], ["rain"]], label="go").round(3)
           baseline     x0  gaps
        0      0.47  0.747   0.0
        1      0.47 -1.045   0.0
        """
        return reasons.explain(self._fitted, X, label, against, method, count_threads(self.n_jobs))

    def next_questions(
        self, evidence: Mapping[Any, Any] | pd.Series | None = None, costs: Any = None
    ) -> pd.DataFrame:
        """Rank the unknown columns by what finding out one of them is worth.

        Parameters
        ----------
        evidence : dict or Series, optional
            What is known so far, in any form that ``query`` takes. A missing value is unknown.
        costs : dict, DataFrame, array or path, optional
            What each action costs for each true class, as for `pgm_tan.decisions.decide`.

        Returns
        -------
        DataFrame of shape (unknown columns, 1 or 2)
            Indexed by column, the best first. "information" is the expected fall in the class's
            entropy, in nats. With ``costs``, the order is by "saving", the expected fall in the
            cost of the best action.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> days = [{"sky": "sun", "wind": "low"}, {"sky": "rain", "wind": "low"}]
        >>> NaiveBayes().fit(days, ["go", "stay"]).next_questions({}).round(3)
                information
        column
        sky           0.057
        wind          0.000
        """
        matrix = None if costs is None else cost_matrix(costs, self._fitted)
        return queries.next_questions(self._fitted, evidence, matrix)

    def with_prior(self: Fitted, prior: Mapping[Any, float] | pd.Series) -> Fitted:
        """Make a copy for a population with other shares of the classes than training had.

        Only P(class) changes, so every row's odds change by the same factor. Fitting the copy
        again starts afresh, without this prior.

        Parameters
        ----------
        prior : dict or Series
            A share for every class, summing to 1.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> balanced = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> balanced.with_prior({"go": 0.9, "stay": 0.1}).predict_proba([["rain"]]).round(3)
        array([[0.818, 0.182]])
        """
        return adopted(clone(self), with_prior(self._fitted, prior))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each input column's share of the mean size of the Shapley values, shape (columns,).

        The rows are drawn from the model itself, with a fixed seed. The shares sum to 1, unless
        no column matters at all.
        """
        return importances(self._fitted).to_numpy(copy=True)

    def summary(self) -> str:
        """Describe the classes, the variables' states, the columns' importance and the arcs.

        An arc's strength is the mutual information, under the network, of its two ends given the
        child's other parents. An ensemble shows its first member's states, and no arcs.

        Examples
        --------
        >>> from pgm_tan import CITAN
        >>> print(CITAN().fit([["a", 0.5], ["b", 2.5]], ["no", "yes"]).summary())
        CITAN for class: 2 attributes, 7 free parameters
        Classes: no | yes
        Attributes:
          x0  categorical  a | b
          x1  numeric      (-inf, 1.5] | (1.5, inf)
        Columns by importance:
          x0   64.7%
          x1   35.3%
        Arcs besides those from the class: 1, with conditional mutual information in nats
          x0 -> x1  0.0129
        """
        return description.summary(self._fitted)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole classifier as JSON, which `pgm_tan.load` reads back.

        Parameters
        ----------
        path : str or path
            If writing fails, an earlier file there is left whole.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["go", "stay"])
        >>> with TemporaryDirectory() as folder:
        ...     model.save(f"{folder}/model.json")
        """
        model = model_of(self)
        if Path(path).suffix.lower() in WRITERS:
            raise ValueError(f"save writes JSON, which {path} would hide. Use .json, or export().")
        write_model(replace(model, learner=_own_class(self).__name__), path)

    @property
    def _fitted(self) -> Model:
        if "_model" not in self.__dict__:  # scikit-learn's check takes longer than a row does
            check_is_fitted(self)
        return self._model

    def _adopt(self, model: Model) -> None:
        """Become a model's classifier, with the attributes that scikit-learn expects."""
        self._model = model
        name_columns(self, model.schema.names, model.schema.by_name)
        self.target_, self.classes_ = model.schema.target.name, model.classes.copy()

    def _lazily(self, method: Any, X: Any) -> Any:
        meta = _predict_partition(X._meta, self._fitted, method)
        return X.map_partitions(_predict_partition, self._fitted, method, meta=meta)

    @property
    def _repr_html_(self) -> Any:
        """In a notebook, a fitted model shows its summary and network in place of its options."""
        from pgm_tan._network.views.templating import notebook_view

        options = super()._repr_html_  # which is absent if scikit-learn is set to show text
        return (lambda: notebook_view(self._model)) if self.__sklearn_is_fitted__() else options

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        page = getattr(self, "_repr_html_", None)
        return {"text/plain": repr(self)} | ({"text/html": page()} if page else {})

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def model_of(classifier: Any) -> Model:
    """Give all that a fitted classifier knows, with its options as the model file has them."""
    if isinstance(classifier, Model):
        return classifier
    if not isinstance(classifier, Classifier):
        raise TypeError(f"Give a fitted pgm_tan classifier, not a {type(classifier).__name__}.")
    names = _own_class(classifier)._get_param_names()
    options = {
        name: write_option(getattr(classifier, name)) for name in names if hasattr(classifier, name)
    }
    return replace(classifier._fitted, options=options)


def fit_in_groups(learner: Any, X: Table, y: Any, groups: Any) -> Any:
    """Fit any learner. One of ours that holds rows out is told their groups, if they have any."""
    told = groups is not None and isinstance(learner, Classifier)
    told = told and (groups is False or learner._holds_rows_out)
    return learner.fit(X, y, groups=groups) if told else learner.fit(X, y)


def adopted(classifier: Fitted, model: Model) -> Fitted:
    """Make a classifier fitted, with a model that was made elsewhere."""
    classifier._adopt(model)
    return classifier


def _own_class(classifier: Classifier) -> type[Classifier]:
    """The nearest class that a model file can name: a user's subclass loads as its parent."""
    return next(k for k in type(classifier).__mro__ if k.__module__.startswith("pgm_tan."))


def _as_dict(row: Any) -> dict[Any, Any]:
    if not isinstance(row, Mapping | pd.Series):
        raise TypeError(
            f"row must be a dict of columns' values, not a {type(row).__name__}. "
            "For a table, use predict_proba."
        )
    return dict(row.items())


def _predict_partition(part: pd.DataFrame, model: Model, method: Any) -> Any:
    result: np.ndarray = method(model, part)
    if result.ndim == 1:
        return pd.Series(result, part.index, result.dtype, model.schema.target.name)
    return pd.DataFrame(result, index=part.index, columns=model.classes)
