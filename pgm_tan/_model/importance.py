"""How much each column matters, read from the model alone."""

import numpy as np
import pandas as pd

from pgm_tan._inference.sampling import draw_rows, family_shares
from pgm_tan._inference.shapley import add_shapley_values, shapley_tables
from pgm_tan._model.labelled import LabelledNetwork
from pgm_tan._model.model import Model
from pgm_tan._schema.schema import Schema
from pgm_tan._schema.variables import count_states
from pgm_tan._support.arrays import Codes, Floats

_ROWS = 10_000  # drawn from all the networks together
_FEWEST_ROWS = 200  # from each of them
_ROUNDING = 1e-12


def importances(model: Model) -> pd.Series:
    """Give each input column's share of the mean size of the Shapley values, in column order.

    The rows are drawn from the networks, with a fixed seed. If no column matters, all are 0.
    """
    rng, n_rows = np.random.default_rng(0), max(_FEWEST_ROWS, _ROWS // len(model.networks))
    sizes = np.mean([_mean_sizes(network, n_rows, rng) for network in model.networks], axis=0)
    sizes[sizes < _ROUNDING] = 0.0
    columns = pd.Index(model.schema.names, name="column", tupleize_cols=False)
    return pd.Series(sizes / (sizes.sum() or 1.0), columns, name="importance")


def ranked_importances(model: Model) -> pd.Series:
    """Give `importances` of the columns that have a node, the greatest first."""
    used = importances(model).iloc[sorted(set(model.schema.owners))]
    return used.sort_values(ascending=False, kind="stable")


def _mean_sizes(network: LabelledNetwork, n_rows: int, rng: np.random.Generator) -> Floats:
    """Average over rows, each with its own class against another at random."""
    dag, schema = network.dag, network.schema
    codes, n_classes = draw_rows(dag.parents, dag.tables, n_rows, rng), dag.n_states[-1]
    own = codes[-1].astype(np.int64)
    rival = (own + rng.integers(1, max(2, n_classes), n_rows)) % n_classes
    if dag.is_augmented:
        tables = network.shapley_tables
    else:  # exact marginals may take seconds, and these rows are a sample anyway
        shares = family_shares(codes, dag.parents, dag.n_states)
        tables = shapley_tables(dag, schema.owners, shares)
    _hide_as_in_training(codes, schema, rng)
    values = np.zeros((len(schema.fields), n_rows))
    add_shapley_values(values, tables, codes[:-1], own, rival)
    return np.abs(values, out=values).mean(axis=1)


def _hide_as_in_training(codes: Codes, schema: Schema, rng: np.random.Generator) -> None:
    """Put gaps in at their training rates, since a column that is mostly missing matters less."""
    owners, n_states = np.array(schema.owners), count_states(schema.nodes)
    for column, profile in enumerate(field.profile for field in schema.fields):
        if profile and profile.n_missing and not profile.variable.missing_state:
            share = profile.n_missing / (profile.n_missing + sum(profile.counts))
            rows = np.flatnonzero(rng.random(codes.shape[1]) < share)
            nodes = np.flatnonzero(owners == column)
            codes[np.ix_(nodes, rows)] = n_states[nodes, None]
