"""What a classifier offers when it is one network: a look inside, queries and exports."""

import os
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgm_tan._data.schema.encoding import warn_of_unseen
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.tables.frames import Table, is_partitioned
from pgm_tan._estimators.base import Classifier
from pgm_tan._formats.export import as_pgmpy, export
from pgm_tan._formats.safe_names import OriginalNames, with_safe_names
from pgm_tan._formats.schema_note import write_note
from pgm_tan._network.model import description, queries
from pgm_tan._network.model.drawn_table import drawn_table
from pgm_tan._network.model.evidence import read_evidence
from pgm_tan._network.model.imputation import impute
from pgm_tan._network.model.model import Model
from pgm_tan._support.kernels import count_threads

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class NetworkClassifier(Classifier):
    """A classifier that is a single Bayesian network.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The sorted labels.
    target_ : hashable
        The class node's name: that of ``y``, else "class", with "_" added if a column has it.
    arcs_ : list of (parent, child)
        The arcs between attributes.
    cut_points_ : dict of column to list of float
        The cuts of each numeric column.
    """

    def to_pgmpy(self, *, safe_names: bool = False) -> "DiscreteBayesianNetwork":
        """Build a fresh, fully parameterised pgmpy network that agrees with `predict_proba`.

        Parameters
        ----------
        safe_names : bool, default=False
            Use the identifiers that `export` writes, which `original_names` maps back.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["<=50K", ">50K"])
        >>> model.to_pgmpy(safe_names=True).states
        {'class': ['le_50K', 'gt_50K'], 'x0': ['rain', 'sun']}
        """
        note = write_note(self._fitted.schema, safe_names)
        return as_pgmpy(self._variables(safe_names), self._fitted.network.dag, note)

    def export(self, path: str | os.PathLike[str]) -> OriginalNames:
        """Write the network for other tools, renaming whatever their formats cannot hold.

        Parameters
        ----------
        path : str or path
            Ends in .xmlbif, .xml or .bifxml (XMLBIF); .bif (BIF); or .net (Hugin). For a
            `Scorecard`, .xlsx gives its rules to edit and formulas that score one applicant, and
            .pmml a PMML 4.4 Scorecard.

        Returns
        -------
        OriginalNames
            As from `original_names`.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["rain"]], ["<=50K", ">50K"])
        >>> with TemporaryDirectory() as folder:
        ...     model.export(f"{folder}/model.bif").states["class"]
        {'le_50K': '<=50K', 'gt_50K': '>50K'}
        """
        return export(self._fitted.network, path)

    def to_sql(self, table: str | Sequence[str], *, dialect: str = "duckdb") -> str:
        """Write one SELECT that adds ``p_<class>`` and ``predicted`` to a table in a database.

        It agrees with `predict_proba`, and sums NULLs and unseen values out exactly.

        Parameters
        ----------
        table : str or list of str
            A table or a view, without quotes: "customers", "sales.customers", or a list of the
            name's parts if one of them has a dot.
        dialect : {"duckdb", "postgres", "sqlite"}, default="duckdb"
            "sqlite" is for a `Scorecard` alone, whose query also adds ``points``.

        Examples
        --------
        >>> import duckdb
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([{"sky": "sun"}, {"sky": "rain"}], ["go", "stay"])
        >>> with duckdb.connect() as database:
        ...     _ = database.execute("CREATE TABLE days AS SELECT 'rain' AS sky")
        ...     database.execute(model.to_sql("days")).df().round(2)
            sky  p_go  p_stay predicted
        0  rain  0.33    0.67      stay
        """
        from pgm_tan._formats.sql.select import to_sql

        return to_sql(self._fitted.network, table, dialect)

    def original_names(self) -> OriginalNames:
        """Map the identifiers of `export` and of safe names back to your own.

        Returns
        -------
        OriginalNames
            A named tuple. ``variables[name]`` is a column, and ``states[name][state]`` a value.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> NaiveBayes().fit([[1], [2]], ["<=50K", ">50K"]).original_names().states
        {'x0': {'_1': 1, '_2': 2}, 'class': {'le_50K': '<=50K', 'gt_50K': '>50K'}}
        """
        return with_safe_names(self._fitted.schema.variables)[1]

    def evidence(
        self, values: Mapping[Any, Any] | pd.Series, *, safe_names: bool = False
    ) -> dict[Hashable, Any]:
        """Turn raw values into evidence for `to_pgmpy`, less what `predict_proba` sums out.

        Parameters
        ----------
        values : dict or Series
            A raw value for any of the variables.
        safe_names : bool, default=False
            Use the identifiers that `export` writes, to query the file in another tool.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([[0.5, "a"], [2.5, "b"]], ["no", "yes"])
        >>> model.evidence({"x0": 2, "x1": None})
        {'x0': '(1.5, inf)'}
        >>> model.evidence({"x0": 2}, safe_names=True)
        {'x0': 'gt_1p5'}
        """
        observed, unseen = read_evidence(self._fitted.schema, values)
        warn_of_unseen(unseen)
        variables = self._variables(safe_names)
        return {variables[node].name: variables[node].states[k] for node, k in observed.items()}

    def discretize(
        self, X: Table, *, safe_names: bool = False, bands: bool = False
    ) -> pd.DataFrame:
        """Turn the attributes into the network's states; what `predict_proba` sums out is missing.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        safe_names : bool, default=False
            Use the identifiers that `export` writes.
        bands : bool, default=False
            Add a boosted network's bands, so that every attribute of `to_pgmpy` has a column, as
            pgmpy's scores and estimators need.

        Returns
        -------
        DataFrame of shape (rows, columns)
            Categoricals, with the index of ``X``.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> NaiveBayes().fit([[0.5], [2.5]], ["no", "yes"]).discretize([[1], [None]])
                    x0
        0  (-inf, 1.5]
        1          NaN
        """
        return queries.discretize(self._fitted, X, self._variables(safe_names), bands)

    def query(
        self, variables: Any, evidence: Mapping[Any, Any] | pd.Series | None = None
    ) -> pd.Series:
        """Compute the exact posterior of the class or of any attributes.

        Parameters
        ----------
        variables : name or list of names
        evidence : dict or Series, optional
            Raw values of other variables, the class included. What is known only in part is a
            list (one of these values), a ``slice`` or ``pandas.Interval`` (a range of numbers or
            dates), or a dict of values' likelihoods, in which a value left out has 0.

        Returns
        -------
        Series of shape (states,)
            For several variables, their joint posterior under a MultiIndex.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.query("x0", {"class": "go"}).round(3).to_dict()
        {'rain': 0.25, 'sun': 0.75}
        >>> model.query("class", {"x0": {"sun": 0.9, "rain": 0.3}}).round(3).to_dict()
        {'go': 0.692, 'stay': 0.308}
        """
        return queries.query(self._fitted.network, variables, evidence)

    def most_probable(self, evidence: Mapping[Any, Any] | pd.Series | None = None) -> pd.Series:
        """Find the exact most probable joint state of the class and all unobserved columns.

        It can differ from each variable's own most probable state, which `query` gives.

        Parameters
        ----------
        evidence : dict or Series, optional
            In any form that `query` takes. A column that is known only in part gets a state too.

        Returns
        -------
        Series of shape (unobserved variables,)
            States as in `query`: a number's is its bin, and a date has one for each of its parts.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> X = [["sun", "warm"], ["sun", "warm"], ["rain", "cold"]]
        >>> NaiveBayes().fit(X, ["go", "go", "stay"]).most_probable({"x0": "sun"}).to_dict()
        {'x1': 'warm', 'class': 'go'}
        """
        return queries.most_probable(self._fitted.network, evidence)

    def impute(self, X: Table, *, use_class: bool = False) -> Any:
        """Fill each missing value from its exact posterior given the rest of its row.

        A number or a date gets its median, and a category its most probable state, which is never
        "missing". Missing values stay in the class, and in columns that the model left out.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)
        use_class : bool, default=False
            Take the column named ``target_`` as evidence too. The filled values then give the
            class away, so do not fit or evaluate a model on them.

        Returns
        -------
        DataFrame of shape (rows, columns)
            A copy with the same index, other cells and dtypes, unless a dtype cannot hold what is
            filled in. For a Dask DataFrame, a lazy one.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([{"sky": "sun"}, {"sky": "rain"}], ["go", "stay"])
        >>> days = [{"sky": None, "class": "go"}, {"sky": None, "class": "stay"}]
        >>> model.impute(days, use_class=True)
            sky class
        0   sun    go
        1  rain  stay
        """
        fill = partial(impute, self._fitted, use_class=use_class)
        if is_partitioned(X):
            return X.map_partitions(fill, meta=fill(X._meta))
        return fill(X, count_threads(self.n_jobs))

    def sample(
        self,
        n: int,
        evidence: Mapping[Any, Any] | pd.Series | None = None,
        *,
        random_state: int | np.random.RandomState | None = None,
    ) -> pd.DataFrame:
        """Draw rows exactly from the posterior, in raw values. They carry no promise of privacy.

        A number is drawn within its bin, by the training quantiles. The state "missing" is
        drawn as a missing value, and a column that the model left out has nothing but missing
        values.

        Parameters
        ----------
        n : int
            The number of rows.
        evidence : dict or Series, optional
            What holds for all of them, in any form that `query` takes.
        random_state : int or RandomState, optional

        Returns
        -------
        DataFrame of shape (n, columns + 1)
            The input columns, then the class.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([{"fee": 0.5}, {"fee": 2.5}], ["go", "stay"])
        >>> model.sample(2, {"fee": slice(2, None), "class": "stay"}, random_state=0)
           fee class
        0  2.4  stay
        1  2.5  stay
        """
        return drawn_table(self._fitted.network, n, evidence, random_state)

    def score_samples(self, X: Table) -> Any:
        """Compute each row's log probability, which is low where its values do not go together.

        The class is summed out, and so are missing values, even where "missing" is a state. A
        number counts as its bin. A category that training never had, or a number far outside its
        range, puts a row among the lowest. A row that the network rules out gets ``-inf``.

        Parameters
        ----------
        X : DataFrame, array or Dask DataFrame of shape (rows, columns)

        Returns
        -------
        ndarray of shape (rows,)
            In nats. For a Dask DataFrame, a lazy Series with the same index.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.score_samples([["sun"], ["rain"]]).round(3)
        array([-0.539, -0.875])
        """
        if is_partitioned(X):
            return self._lazily(queries.score_samples, X).rename("log_probability")
        return queries.score_samples(self._fitted, X, count_threads(self.n_jobs))

    def table(self, variable: Hashable) -> pd.DataFrame:
        """Give a node's probability table.

        Parameters
        ----------
        variable : name
            A column, or the class node.

        Returns
        -------
        DataFrame of shape (parents' joint states, states)
            Each row sums to 1.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.table("x0").round(2)
        x0     rain   sun
        class
        go     0.25  0.75
        stay   0.67  0.33
        """
        return description.probability_table(self._fitted.network, variable)

    def _variables(self, safe_names: bool) -> Sequence[Variable]:
        variables = self._fitted.schema.variables
        return with_safe_names(variables)[0] if safe_names else variables

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.arcs_, self.cut_points_ = model.arcs(), description.cut_points(model.schema.observed)
        if model.history:
            self.history_ = description.history_table(model)
