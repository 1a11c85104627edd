"""Which column holds the classes, and which class is sought."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from pgm_tan._model.model import Model
from pgm_tan._model.reasons import class_number
from pgm_tan._schema.variables import Variable
from pgm_tan._support.messages import listing

ONE_IS_POSITIVE = ((0, 1), (-1, 1))


def with_target(model: Model, name: Hashable) -> Model:
    """Have a model look for its class under another name, if one is given."""
    if name is None:
        return model
    if name in model.schema.names:
        raise ValueError(f"target is {name!r}, which the model reads. Name the column of classes.")
    return model.with_schemas(lambda s: replace(s, target=replace(s.target, name=name)))


def positive_class(target: Variable, positive: Any) -> int:
    """Find the class that is sought, which need not be named if it is a 1."""
    if (number := class_number(target, positive)) is not None:
        return number
    if target.states not in ONE_IS_POSITIVE:
        raise ValueError(
            f"Say which class is sought with --positive (positive=): {listing(target.states)}."
        )
    return 1


def positive_or_rarest(model: Model, positive: Any) -> int:
    """Find the class sought, or else the rarest in training, so that new rows never change it."""
    target, dag = model.schema.target, model.networks[0].dag
    if positive is None and model.card:
        return model.card.scale.positive
    if positive is not None or target.states in ONE_IS_POSITIVE:
        return positive_class(target, positive)
    return int(dag.log_marginal([dag.target], {}).argmin())
