"""How far new rows are from the training rows, by the population stability index."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import chi2

from pgm_tan._data.binning.cuts import group_states
from pgm_tan._data.schema.fields import Field, Profile
from pgm_tan._data.schema.schema import group_label
from pgm_tan._data.schema.variables import Variable
from pgm_tan._evaluation.row_counts import RowCounts
from pgm_tan._network.model.card_text import percent
from pgm_tan._network.model.model import Model
from pgm_tan._network.views.captions import quantity
from pgm_tan._support.messages import listing
from pgm_tan._support.types import Floats, Ints

MOST_GROUPS = 20
RARE_CHANCE = 0.001
_NOTICEABLE = 0.01  # of the rows
_MOST_NAMED, _FEWEST_ROWS = 3, 5  # new values, and their rows; a rarer one might show a row
# For a change of spread, each end of a range must have this share of the other's change, and of the
# values.
_TWO_SIDED, _CLEAR_CHANGE = 0.4, 0.05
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
    are_training_rows: bool  # whether these are as many, with the same counts


def training_rows(model: Model) -> float | None:
    """Give the training rows' total weight, unless the model keeps no counts of them."""
    profile = model.schema.needed[0].profile
    return None if profile is None else sum(profile.counts) + profile.n_missing


def measure_drift(model: Model, counted: RowCounts, design_effect: float) -> Drift:
    """Compare each column that a model reads, and its scores, with training."""
    table, score = _drift_table(model, counted), _score_shift(model, counted)
    table["chance"] *= design_effect
    score = score._replace(chance=score.chance * design_effect)
    has_counts = all(each.profile for each in model.schema.needed)
    same = training_rows(model) == counted.classes.sum() and (table["psi"] < 1e-9).all()
    moves = _moves(model, counted, table)
    return Drift(table, score, moves, counted.changes, has_counts, bool(same))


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


def _moves(model: Model, counted: RowCounts, table: pd.DataFrame) -> dict[Hashable, str]:
    """Say for each column what has moved since training. Every share is of all the rows."""
    found = {}
    for field, line in zip(model.schema.needed, table.itertuples(), strict=True):
        profile, before, now = field.profile, line.training_gaps, line.gaps
        sentences = [
            _largest_move(profile, counted.tables[profile.variable]) if profile else "",
            _went("Missing values", before, now),
            _new_values(counted.unseen.get(field.name), line.unseen),
            f"{percent(line.outside)} lie outside the range of training."
            * (line.outside >= _NOTICEABLE),
        ]
        found[field.name] = " ".join(filter(None, sentences))
    return found


def _went(what: str, before: float, now: float, remark: str = "") -> str:
    if not abs(now - before) >= _NOTICEABLE:
        return ""
    return f"{what} {'rose' if now > before else 'fell'} from {before:.0%} to {now:.0%}{remark}."


def _new_values(rows: Counter[Any] | None, share: float) -> str:
    if not rows:
        return ""
    commonest = sorted(rows, key=lambda value: (-rows[value], str(value)))[:_MOST_NAMED]
    named = [value for value in commonest if rows[value] >= _FEWEST_ROWS]
    names = f"{':' if len(named) == len(rows) else ', such as'} {listing(named)}" * bool(named)
    return f"{percent(share)} of the rows have {quantity(len(rows), 'new value')}{names}."


def _largest_move(profile: Profile, table: Ints) -> str:
    """Find the category or the range whose share changed most."""
    variable, n_bins = profile.variable, profile.variable.n_ordered
    totals = np.array([[sum(profile.counts) + profile.n_missing], [table.sum()]])
    shares = np.array([profile.counts, table[:-2].sum(axis=1)]) / totals
    if not shares.any(axis=1).all():
        return ""
    moves: list[Any] = [
        (repr(variable.states[k]), *shares[:, k], "") for k in range(n_bins, shares.shape[1])
    ]
    if n_bins > 1 and shares[:, :n_bins].any(axis=1).all():
        moves.append(_moved_range(variable, shares[:, :n_bins]))
    return _went(*max(moves, key=lambda move: round(abs(move[2] - move[1]), 9))) if moves else ""


def _moved_range(variable: Variable, shares: Floats) -> tuple[str, float, float, str]:
    """Compare the two distribution functions. If they cross, the spread has changed."""
    below = (shares.cumsum(axis=1) / shares.sum(axis=1, keepdims=True))[:, :-1]
    differences = (below[1] - below[0]).round(9)
    low, high = sorted([int(differences.argmin()), int(differences.argmax())])
    sizes = abs(differences[[low, high]])
    is_spread = sizes.min() > max(_TWO_SIDED * sizes.max(), _CLEAR_CHANGE)
    if is_spread and differences[low] * differences[high] < 0:
        bins = list(range(low + 1, high + 1))
        remark = f": they are {'less' if differences[low] < 0 else 'more'} spread out"
    else:
        bins, remark = list(range(int(abs(differences).argmax()) + 1, shares.shape[1])), ""
    # A range's share also moves with the missing values, which have a sentence of their own.
    before, now = shares[:, bins].sum(axis=1)
    within = np.diff(shares[:, bins].sum(axis=1) / shares.sum(axis=1)).item()
    before, now = (
        (before, now)
        if abs(within) > abs(now - before) / 2 and within * (now - before) > 0
        else (0.0, 0.0)
    )
    first = variable.states[bins[0]]
    if remark:
        what = f"Values {'in' if variable.has_intervals else 'of'} {group_label(variable, bins)}"
    elif variable.has_intervals:
        what = f"Values {'after' if variable.dated else 'over'} {first[1:].split(', ')[0]}"
    else:
        what = f"Values from {first} up"
    return what, before, now, remark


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
