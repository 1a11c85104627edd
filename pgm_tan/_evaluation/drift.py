"""How far new rows are from the training rows, by the population stability index."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2

from pgm_tan._data.binning.cuts import group_states
from pgm_tan._data.schema.fields import Field, Profile
from pgm_tan._evaluation.row_counts import RowCounts
from pgm_tan._network.model.model import Model
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Floats, Ints

MOST_GROUPS = 20
RARE_CHANCE = 0.001
COLUMNS = ["kind", "psi", "chance", "gaps", "training_gaps", "unseen", "outside"]


class Shift(NamedTuple):
    """An index, and what sampling alone would exceed once in a thousand times."""

    psi: float = np.nan
    chance: float = np.nan


def stability(before: Floats | Ints, now: Floats | Ints) -> Shift:
    """Compare two sets of counts over the same groups."""
    if not before.any() or not now.any():
        return Shift()
    used = (before > 0) | (now > 0)
    old, new = before[used] / before.sum(), now[used] / now.sum()
    # An empty group counts as half a row, unless the other side leads one to expect even less.
    old = np.where(old > 0, old, np.minimum(0.5 / before.sum(), new))
    new = np.where(new > 0, new, np.minimum(0.5 / now.sum(), old))
    spread = chi2.isf(RARE_CHANCE, max(len(old) - 1, 1)) * (1 / before.sum() + 1 / now.sum())
    return Shift(float((new - old) @ np.log(new / old)), float(spread))


class Drift(NamedTuple):
    """How far some rows are from a model's training rows."""

    table: pd.DataFrame  # as `Evaluation.drift`
    score: Shift
    moves: dict[Hashable, str]  # for each column, what has moved most, in words
    changes: dict[Hashable, str]  # for the columns that seem to be recorded in another way
    has_counts: bool  # whether the model keeps counts of its training rows


def measure_drift(model: Model, counted: RowCounts, design_effect: float) -> Drift:
    """Compare each column that a model reads, and its scores, with training."""
    table, score = _drift_table(model, counted), _score_shift(model, counted)
    table["chance"] *= design_effect
    score = score._replace(chance=score.chance * design_effect)
    has_counts = all(each.profile for each in model.schema.needed)
    return Drift(table, score, _moves(model, counted), counted.changes, has_counts)


def no_drift() -> pd.DataFrame:
    """Give the table of drift without a line."""
    return _as_table([], [])


def _drift_table(model: Model, counted: RowCounts) -> pd.DataFrame:
    needed, n_rows = model.schema.needed, counted.classes.sum()
    implied = {} if all(each.profile for each in needed) else _implied_profiles(model)
    lines = [
        _line(each, each.profile or implied.get(each.name), model, counted)
        | {"outside": outside / n_rows if each.profile and each.profile.span else np.nan}
        for each, outside in zip(needed, counted.outside, strict=True)
    ]
    return _as_table(lines, model.schema.needed_names)


def _as_table(lines: list[dict[str, Any]], names: list[Hashable]) -> pd.DataFrame:
    index = pd.Index(names, name="column", tupleize_cols=False)
    return pd.DataFrame(lines, index, COLUMNS).astype(dict.fromkeys(COLUMNS[1:], float))


def _score_shift(model: Model, counted: RowCounts) -> Shift:
    """Compare each class's probability with its deciles in training, and give the largest shift."""
    pairs = zip(model.scores or (), counted.scores, strict=True)
    return max((stability(np.array(old.counts), new) for old, new in pairs), default=Shift())


def _moves(model: Model, counted: RowCounts) -> dict[Hashable, str]:
    """Say for each column what has moved most since training, and name values that are new."""
    found = {}
    for field in model.schema.needed:
        sentences = []
        if profile := field.profile:
            sentences.append(_largest_move(profile, counted.tables[profile.variable]))
        if new := counted.unseen.get(field.name):
            sentences.append(f"New values: {listing(new, 3)}.")
        found[field.name] = " ".join(filter(None, sentences))
    return found


def _largest_move(profile: Profile, table: Ints) -> str:
    """Find the category, or the range from some bin up, whose share of the values changed most."""
    variable, counts = profile.variable, np.array([profile.counts, table[:-2].sum(axis=1)])
    if not counts.any(axis=1).all():
        return ""
    shares, n_bins = counts / counts.sum(axis=1, keepdims=True), variable.n_ordered
    shares[:, :n_bins] = shares[:, :n_bins][:, ::-1].cumsum(axis=1)[:, ::-1]
    state = int(abs(shares[1] - shares[0]).round(9).argmax())
    (before, now), value = shares[:, state], variable.states[state]
    what = f"{value!r}"
    if state < n_bins and isinstance(value, str):
        what = f"Values {'after' if variable.dated else 'over'} {value[1:].split(', ')[0]}"
    elif state < n_bins:
        what = f"Values from {value} up"
    way = "rose" if now > before else "fell"
    return f"{what} {way} from {before:.0%} to {now:.0%}." * int(abs(now - before) >= 0.01)


def _line(
    field: Field, profile: Profile | None, model: Model, counted: RowCounts
) -> dict[str, Any]:
    schema = model.schema
    variable = profile.variable if profile else schema.nodes[schema.positions[field.name]]
    counts = counted.tables[variable].sum(axis=1)
    missing, unseen = counts[-2:] / counts.sum()
    line = {"kind": variable.kind, "gaps": missing, "unseen": unseen}
    if profile is None:
        return line
    before = np.r_[profile.counts, profile.n_missing, 0]
    now = counts * 1.0
    groups = _groups(profile)
    if np.isnan(profile.n_missing):  # not known, so only the rows that have a value can be compared
        before[-2] = now[-2] = 0
    # Training counts a word among numbers as a missing value.
    missing_group = groups.max(initial=-1) + 1
    groups = np.r_[groups, missing_group, missing_group + (variable.cuts is None)]
    shift = stability(np.bincount(groups, before), np.bincount(groups, now))
    return line | shift._asdict() | {"training_gaps": profile.n_missing / before.sum()}


def _groups(profile: Profile) -> np.ndarray:
    """Merge many states into groups of equal weight, since the index grows with their number.

    Bins join their neighbours, and categories join those that are about as frequent.
    """
    counts, n_bins = np.array(profile.counts), profile.variable.n_ordered
    groups = np.arange(len(counts))
    order = groups[:n_bins].copy() if n_bins else np.argsort(-counts, kind="stable")
    if len(order) > MOST_GROUPS and counts[order].any():
        groups[order] = group_states(counts[order], len(order), MOST_GROUPS, counts[order].sum())
    return groups


def _implied_profiles(model: Model) -> dict[Hashable, Profile]:
    """Stand in for the training counts with the network's own distribution of each column."""
    if model.options.get("parameters") == "discriminative":
        return {}  # such tables are fitted to predict the class, not to match the columns
    network, many_rows, profiles = model.networks[0], 1e9, {}
    for variable, joint in zip(network.schema.observed, network.dag.family_joints(), strict=False):
        counts = joint.reshape(-1, joint.shape[-1]).sum(axis=0) * many_rows
        missing = counts[-1] if variable.missing_state else np.nan
        profiles[variable.name] = Profile(
            variable, tuple(counts[: variable.code_of_missing]), missing, None
        )
    return profiles
