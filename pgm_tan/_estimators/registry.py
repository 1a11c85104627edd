"""Making a classifier from a short name or from a model file."""

import os
from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from pgm_tan._data.tables.frames import Table, split_target
from pgm_tan._estimators.base import adopted
from pgm_tan._estimators.pgmpy_classifier import from_nodes
from pgm_tan._estimators.pooled import Member, PooledClassifier
from pgm_tan._estimators.saved_options import read_option
from pgm_tan._estimators.short_names import LEARNERS
from pgm_tan._estimators.single import NetworkClassifier
from pgm_tan._formats.model_file import read_model, reporting_damage
from pgm_tan._formats.readers import read_nodes
from pgm_tan._support.kernels import count_threads
from pgm_tan._support.messages import unknown

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def make_learner(learner: Any, **options: Any) -> Any:
    """Make an unfitted classifier from a short name or from another classifier."""
    if isinstance(learner, str):
        if learner not in LEARNERS:
            raise unknown("learner", learner, LEARNERS)
        model = LEARNERS[learner]()
    elif hasattr(learner, "fit") and not isinstance(learner, type):
        model = clone(learner)
    else:
        raise TypeError(f"learner must be a short name or a classifier object, not {learner!r}.")
    for option in options:
        if option not in model.get_params():
            raise unknown(
                f"option of {type(model).__name__}:", option, model.get_params(deep=False)
            )
    return model.set_params(**options)


def make_network_learner(learner: Any, **options: Any) -> NetworkClassifier:
    """Make an unfitted classifier that learns a single network."""
    model = make_learner(learner, **options)
    if not isinstance(model, NetworkClassifier):
        pooled = isinstance(model, PooledClassifier)
        remedy = "fit it and use its members_" if pooled else "choose another"
        raise ValueError(f"{type(model).__name__} does not learn a single network: {remedy}.")
    return model


def learn_network(
    data: Table, target: Hashable, *, learner: Any = "boosted", **options: Any
) -> "DiscreteBayesianNetwork":
    """Learn a pgmpy network from a raw table in one call.

    Parameters
    ----------
    data : DataFrame of shape (rows, columns)
        The attributes and the class.
    target : column
        The class.
    learner : str or classifier, default="boosted"
        A learner of one network: "nb", "ci-tan", "sp", "auc-sp", "hc-tan", "kdb", "boosted",
        "scorecard", "pgmpy-tan", "pgmpy-chow-liu", "pgmpy-hc" or "pgmpy-pc", or such a classifier.
    **options
        Options of that learner.

    Returns
    -------
    DiscreteBayesianNetwork
        Fully parameterised. The states of a numeric column show their bounds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from pgm_tan import learn_network
    >>> network = learn_network(load_iris(as_frame=True).frame, "target", learner="ci-tan")
    >>> network.states["petal width (cm)"]
    ['(-inf, 0.8]', '(0.8, 1.75]', '(1.75, inf)']
    """
    return make_network_learner(learner, **options).fit(*split_target(data, target)).to_pgmpy()


def load(path: str | os.PathLike[str], target: Hashable | None = None) -> Any:
    """Read a classifier that ``save`` wrote, or any discrete network. Nothing in the file is run.

    Parameters
    ----------
    path : str or path
        A model file; or a network in .bif (BIF), .xmlbif, .xml or .bifxml (XMLBIF) or .net (Hugin).
    target : str, optional
        For a network, the variable that is the class: in an export of ours, by either name.

    Returns
    -------
    classifier
        Fitted, with predictions identical to those of the one saved. For a network, as from
        `from_pgmpy`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from pgm_tan import NaiveBayes, load
    >>> with TemporaryDirectory() as folder:
    ...     NaiveBayes(alpha=0.5).fit([[1], [2]], ["no", "yes"]).save(f"{folder}/model.json")
    ...     load(f"{folder}/model.json")
    NaiveBayes(alpha=0.5)
    """
    if target is not None:
        return from_nodes(*read_nodes(path), target)
    model = read_model(path)
    classes: list[Any] = [Member, *(type(make()) for make in LEARNERS.values())]
    kinds = {kind.__name__: kind for kind in classes} | {NetworkClassifier.__name__: Member}
    with reporting_damage(path):
        if model.learner not in kinds:
            raise ValueError(f"its learner {model.learner!r} is unknown")
        options = {name: read_option(value) for name, value in model.options.items()}
        classifier = kinds[model.learner](**options)
        count_threads(classifier.n_jobs)  # the one option that predictions depend on
        return adopted(classifier, replace(model, learner=type(classifier).__name__))
