"""Learners of one network: a subclass chooses parents, and the tables are filled here."""

from collections.abc import Sequence

from pgm_tan._core.counts import FamilyCounts
from pgm_tan._core.network import Parents
from pgm_tan._core.sample import Sample
from pgm_tan._data.training import Training
from pgm_tan._data.variables import Variable
from pgm_tan._formats.labelled import LabelledNetwork
from pgm_tan._learners.augmented import AugmentedBayes
from pgm_tan._learners.learner import Learner
from pgm_tan._parameters.discriminative import discriminative_network
from pgm_tan._parameters.smoothing import counted_network
from pgm_tan._support.options import require_choice


class SingleLearner(Learner, AugmentedBayes):
    """A learner of one augmented naive Bayes network."""

    parameters: str

    def _fill(self, parents: Parents, training: Training, by_name: bool) -> None:
        """Count the table for these parents, and become their network."""
        variables = (*training.variables, training.target)
        self._adopt(parents, training.count_families(parents), variables, training.sample, by_name)

    def _adopt(
        self,
        parents: Parents,
        counts: FamilyCounts,
        variables: Sequence[Variable],
        sample: Sample,
        by_name: bool,
    ) -> None:
        """Become the network with these parents, from counts already made."""
        if self.parameters == "discriminative":
            network = discriminative_network(parents, counts, sample, self.alpha)
        else:
            network = counted_network(parents, counts, self.alpha)
        self._remember(LabelledNetwork.of(network, variables), by_name)

    def _check_options(self) -> None:
        super()._check_options()
        require_choice("parameters", self.parameters, ("counts", "discriminative"))
