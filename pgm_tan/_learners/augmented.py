"""A fitted augmented naive Bayes network: the model of every learner but `PgmpyClassifier`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_tan._core.arrays import Codes, Floats, Ints
from pgm_tan._core.explanation import weights_of_evidence
from pgm_tan._core.inference import log_joint
from pgm_tan._core.marginals import family_marginals
from pgm_tan._core.network import Network
from pgm_tan._data.columns import Column
from pgm_tan._data.encoding import Unseen, encode
from pgm_tan._data.frames import Table
from pgm_tan._data.variables import unused
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._learners.inspectable import Inspectable
from pgm_tan._support.messages import unknown


class AugmentedBayes(Inspectable):
    """A single network in which the class is a parent of every attribute."""

    _network: Network

    def explain(self, X: Table, *, label: Any = None, against: Any = None) -> pd.DataFrame:
        """Split each row's log odds of one class against another into weights of evidence.

        An attribute's term is the change in log odds on observing it after those before it,
        parents first. A gap's is 0.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, columns)
        label : class, optional
            By default each row's most probable class, other than ``against``.
        against : class, optional
            By default each row's most probable class other than ``label``.

        Returns
        -------
        DataFrame of shape (rows, 1 + columns)
            The column "prior", then the attributes, in nats. A row sums to
            ``log(P(label | row) / P(against | row))``.

        Examples
        --------
        >>> from pgm_tan import NaiveBayes
        >>> model = NaiveBayes().fit([["sun"], ["sun"], ["rain"]], ["go", "go", "stay"])
        >>> model.explain([["sun"], ["rain"]], label="go").round(3)
           prior     x0
        0  0.405  0.811
        1  0.405 -0.981
        """
        codes, index = self._encode(X)
        first, second = self._contrast(self._log_joint(codes), label, against)
        prior = np.log(self._network.prior[first] / self._network.prior[second])
        terms = np.vstack([prior, weights_of_evidence(self._network, codes, first, second)])
        columns = pd.Index([unused("prior", self._names), *self._names], tupleize_cols=False)
        return pd.DataFrame(terms.T, index=index, columns=columns)

    def _contrast(self, joint: Floats, label: Any, against: Any) -> tuple[Ints, Ints]:
        """Choose two classes for each row: those asked for, or else the most probable."""
        first, second = self._class_number(label), self._class_number(against)
        if first is not None and first == second:
            raise ValueError(f"label and against are both {label!r}. Name two different classes.")

        def best_but(excluded: Any) -> Ints:
            return np.where(np.arange(len(joint))[:, None] == excluded, -np.inf, joint).argmax(
                axis=0
            )

        firsts = best_but(second) if first is None else np.full(joint.shape[1], first)
        return firsts, best_but(firsts) if second is None else np.full(joint.shape[1], second)

    def _class_number(self, label: Any) -> int | None:
        number = None if label is None else self._target.find(label)
        if label is not None and number is None:
            raise unknown("class", label, self._target.states)
        return number

    def _class_scores(self, columns: Sequence[Column], threads: int) -> tuple[Floats, Unseen]:
        codes, unseen = encode(self._variables, columns, threads)
        return log_joint(self._network, codes, threads), unseen

    def _log_joint(self, codes: Codes) -> Floats:
        return log_joint(self._network, codes)

    def _family_joints(self) -> Sequence[Floats]:
        return family_marginals(self._network)

    def _remember(self, network: LabelledNetwork, by_name: bool) -> None:
        self._network = network.unlabelled()
        super()._remember(network, by_name)
