"""Classifiers that pool several networks."""

from typing import TYPE_CHECKING, Any

from pgm_tan._estimators.base import Classifier, Unavailable, adopted
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._network.model.model import Model


class Member(NetworkClassifier):
    """One network of an ensemble. It predicts, explains, exports and saves like any other."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "Member":
        """Refuse: a member is learned only with its ensemble."""
        raise TypeError("A member cannot be fitted on its own. Fit its ensemble instead.")


class PooledClassifier(Classifier):
    """A classifier of several networks.

    Attributes
    ----------
    members_ : list
        The networks, each with the methods of a fitted single network.
    """

    def _adopt(self, model: Model) -> None:
        if not model.is_pooled:
            raise ValueError(f"{type(self).__name__} needs a pooling")
        super()._adopt(model)
        self.members_ = [adopted(Member(), model.member(n)) for n in range(len(model.networks))]

    if not TYPE_CHECKING:  # which would otherwise take every misspelt attribute for granted

        def __getattr__(self, name: str) -> Any:
            if name == "arcs_" or (not name.startswith("_") and name in vars(NetworkClassifier)):
                raise Unavailable(
                    f"{type(self).__name__} pools several networks, so it has no {name} of its "
                    f"own. Each of its members_ does: use model.members_[0].{name}."
                )
            return object.__getattribute__(self, name)
