"""What a classifier offers when it is one network: a look inside, queries and exports."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from sklearn.utils.validation import check_is_fitted

from pgm_tan._core.arrays import Codes, Floats
from pgm_tan._core.marginals import parent_information
from pgm_tan._data.columns import read_columns
from pgm_tan._data.discretizer import cut_points
from pgm_tan._data.encoding import decode, encode, warn_of_unseen
from pgm_tan._data.frames import Table
from pgm_tan._data.variables import count_states
from pgm_tan._formats import queries, report
from pgm_tan._formats.export import export
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._formats.model_file import SavedModel
from pgm_tan._formats.names import OriginalNames, with_safe_names
from pgm_tan._learners.base import Classifier

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


class Inspectable(Classifier):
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

    _labelled: LabelledNetwork

    def _log_joint(self, codes: Codes) -> Floats:
        """Compute log P(class, observed attributes), shape (classes, rows)."""
        raise NotImplementedError

    def _family_joints(self) -> Sequence[Floats]:
        """Compute the joint probability of each node and its parents, shaped like its table."""
        raise NotImplementedError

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
        return self._named(safe_names).to_pgmpy()

    def export(self, path: str | os.PathLike[str]) -> OriginalNames:
        """Write the network for other tools, renaming whatever their formats cannot hold.

        Parameters
        ----------
        path : str or path
            Ends in .bif (BIF); .xmlbif, .xml or .bifxml (XMLBIF); or .net (Hugin).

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
        return export(self._fitted, path)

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
        return with_safe_names(self._fitted)[1]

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
        observed, unseen = queries.read_evidence(self._fitted, values)
        warn_of_unseen(unseen)
        return self._named(safe_names).in_states(observed)

    def discretize(self, X: Table) -> pd.DataFrame:
        """Turn the attributes into the network's states; what `predict_proba` sums out is missing.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)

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
        codes, index = self._encode(X)
        states = {v.name: decode(v, line) for v, line in zip(self._variables, codes, strict=True)}
        return pd.DataFrame(states, index=index)

    def query(
        self, variables: Any, evidence: Mapping[Any, Any] | pd.Series | None = None
    ) -> pd.Series:
        """Ask pgmpy for the posterior of the class or of any attributes.

        Parameters
        ----------
        variables : name or list of names
        evidence : dict or Series, optional
            Raw values of other variables, the class included.

        Returns
        -------
        Series of shape (states,)
            For several variables, their joint posterior under a MultiIndex.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.query("x0", {"class": "go"}).to_dict()
        {'rain': 0.25, 'sun': 0.75}
        """
        network = self._fitted
        several = pd.api.types.is_list_like(variables)
        several = several and not (isinstance(variables, tuple) and variables in network.names)
        asked = [network.position(name) for name in (variables if several else [variables])]
        observed, unseen = queries.read_evidence(network, {} if evidence is None else evidence)
        queries.require_known_states(network, unseen)
        warn_of_unseen(unseen)
        return queries.posterior(network, asked, observed, self._log_evidence(observed))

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
        return report.probability_table(self._fitted, self._labelled.position(variable))

    def summary(self) -> str:
        """Describe the classes, the variables' states, the arcs and the number of parameters.

        An arc's strength is the mutual information, under the network, of its two ends given the
        child's other parents.

        Examples
        --------
        >>> from pgm_tan import CITAN
        >>> print(CITAN().fit([["a", 0.5], ["b", 2.5]], ["no", "yes"]).summary())
        CITAN for class: 2 attributes, 7 free parameters
        Classes: no | yes
        Attributes:
          x0  categorical  a | b
          x1  numeric      (-inf, 1.5] | (1.5, inf)
        Arcs besides those from the class: 1, with conditional mutual information in nats
          x0 -> x1  0.0129
        """
        return report.summary(type(self).__name__, self._fitted, self._strengths())

    @property
    def _fitted(self) -> LabelledNetwork:
        check_is_fitted(self)
        return self._labelled

    def _named(self, safe_names: bool) -> LabelledNetwork:
        return with_safe_names(self._fitted)[0] if safe_names else self._fitted

    def _strengths(self) -> dict[tuple[Hashable, Hashable], float]:
        """Measure every arc, those at the class too."""
        names, joints = self._fitted.names, self._family_joints()
        return {
            (names[parent], names[child]): parent_information(joints[child], axis)
            for child, group in enumerate(self._labelled.parents)
            for axis, parent in enumerate(group)
        }

    def _encode(self, X: Table) -> tuple[Codes, pd.Index]:
        frame = self._select(X)
        codes, unseen = encode(self._variables, read_columns(frame))
        warn_of_unseen(unseen)
        return codes, frame.index

    def _log_evidence(self, observed: Mapping[int, int]) -> float:
        gaps = count_states(self._variables)
        codes = [[observed.get(node, gap)] for node, gap in enumerate(gaps)]
        joint = self._log_joint(np.array(codes, np.min_scalar_type(gaps.max())))[:, 0]
        return float(logsumexp(joint[observed.get(len(gaps), slice(None))]))

    def _remember(self, network: LabelledNetwork, by_name: bool) -> None:
        super()._remember(network, by_name)
        self._labelled, names = network, network.names
        self.arcs_ = [(names[a], names[b]) for a, b in network.arcs if network.target not in (a, b)]
        self.cut_points_ = cut_points(self._variables)

    def _networks(self) -> tuple[LabelledNetwork, ...]:
        return (self._labelled,)

    def _restore(self, saved: SavedModel) -> None:
        if len(saved.networks) != 1:
            raise ValueError(f"a {saved.learner} is one network, not {len(saved.networks)}")
        self._remember(saved.networks[0], saved.columns_by_name)
