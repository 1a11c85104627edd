"""Classifiers that pool several networks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from sklearn.utils.validation import check_is_fitted

from pgm_tan._core.arrays import Floats
from pgm_tan._core.inference import log_joint
from pgm_tan._data.columns import Column
from pgm_tan._data.encoding import Unseen, encode
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._formats.model_file import SavedModel
from pgm_tan._formats.report import ensemble_summary
from pgm_tan._learners.augmented import AugmentedBayes
from pgm_tan._learners.base import Unavailable
from pgm_tan._learners.learner import Learner


class Member(AugmentedBayes):
    """One network of an ensemble. It predicts, explains, exports and saves like any other."""

    @classmethod
    def _of(cls, network: LabelledNetwork, by_name: bool) -> "Member":
        member = cls()
        member._remember(network, by_name)
        return member

    def fit(self, X: Any, y: Any) -> "Member":
        """Refuse: a member is learned only with its ensemble."""
        raise TypeError("A member cannot be fitted on its own. Fit its ensemble instead.")


class Mixture(Learner):
    """A learner of several networks. A subclass supplies `_pool`.

    Attributes
    ----------
    members_ : list
        The networks, each with the methods of a fitted single network.
    """

    def _pool(self, joints: Iterator[Floats]) -> Floats:
        """Combine the members' log joints into class scores, all of shape (classes, rows)."""
        raise NotImplementedError

    def summary(self) -> str:
        """Describe the classes, the columns and the size of the ensemble.

        Examples
        --------
        >>> from pgm_tan import AODE
        >>> print(AODE().fit([["a", 1], ["b", 2]], ["no", "yes"]).summary())
        AODE for class: 2 networks of 2 attributes, 14 free parameters
        Classes: no | yes
        ...
        """
        check_is_fitted(self)
        return ensemble_summary(type(self).__name__, self._networks())

    def _class_scores(self, columns: Sequence[Column], threads: int) -> tuple[Floats, Unseen]:
        codes, unseen = encode(self._variables, columns, threads)

        def joint(member: Member) -> Floats:
            shared = member._variables == self._variables
            own = codes if shared else encode(member._variables, columns, threads)[0]
            return log_joint(member._network, own, threads)

        return self._pool(map(joint, self.members_)), unseen

    def _adopt(self, networks: Iterable[LabelledNetwork], by_name: bool) -> None:
        """Become the ensemble of these networks."""
        self.members_ = [Member._of(network, by_name) for network in networks]
        self._remember(self.members_[0]._labelled, by_name)

    def _networks(self) -> tuple[LabelledNetwork, ...]:
        return tuple(member._labelled for member in self.members_)

    def _restore(self, saved: SavedModel) -> None:
        self._adopt(saved.networks, saved.columns_by_name)

    if not TYPE_CHECKING:  # which would otherwise take every misspelt attribute for granted

        def __getattr__(self, name: str) -> Any:
            if name == "arcs_" or (not name.startswith("_") and name in dir(Member)):
                raise Unavailable(
                    f"{type(self).__name__} pools several networks, so it has no {name} of its "
                    f"own. Each of its members_ does: use model.members_[0].{name}."
                )
            return object.__getattribute__(self, name)
