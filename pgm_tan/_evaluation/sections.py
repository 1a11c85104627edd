"""An `Evaluation`'s answers to a lender's questions in words, for the terminal and the page."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import pandas as pd

from pgm_tan._network.views.captions import figure, visible
from pgm_tan._support.messages import printable

_SIGNIFICANT = 0.05
_METRICS = {
    "auc": "AUC",
    "log_loss": "Log loss",
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "realised_cost": "Realised cost",
}


class Section(NamedTuple):
    """A question, its answer in words, and the table behind that."""

    key: str
    title: str
    text: str
    table: pd.DataFrame


def sections(result: Any) -> Iterator[Section]:
    """Give those that were asked for, and the table of cut-offs."""
    if "realised_cost" in result.metrics:
        yield _earnings(result)
    if not result.cutoffs.empty:
        yield _cutoffs(result)
    if not result.groups.empty:
        yield _groups(result)
    if not result.challenge.empty:
        yield _challenge(result)


def _earnings(result: Any) -> Section:
    m, single = result.metrics, visible(result._actions["single"])
    saved = m["single_action_cost"] - m["realised_cost"]
    text = (
        f"Its decisions would have done {_amount(abs(saved))} "
        f"{'better' if saved >= 0 else 'worse'} than the best single action for all rows, "
        f"{single}. A negative cost is a gain."
    )
    totals = {
        "The model's decisions": m["realised_cost"],
        "What it expected of them": m["expected_cost"],
        f"Always {single}": m["single_action_cost"],
    }
    table = pd.DataFrame(
        {"Decisions": list(totals), "Total cost": list(map(_amount, totals.values()))}
    )
    return Section("earnings", "What it would have earned", text, table)


def _cutoffs(result: Any) -> Section:
    label, in_points = visible(result.positive), result.cutoffs.index.name == "points"
    rule = "at least so many points" if in_points else f"a probability of {label} under the cut-off"
    text = f"A row is accepted if it has {rule}. The rates are those of {label}."
    if "cost" in result.cutoffs:
        accept, reject = (visible(result._actions[role]) for role in ("accept", "reject"))
        text += f" The cost is that of {accept} for accepted rows, and {reject} for the others."
    headings = {"accepted": "Accepted", "share": "Share", "rate_accepted": "Rate if accepted"}
    headings |= {"rate_rejected": "Rate if not", "cost": "Total cost"}
    cutoffs = [str(c) if in_points else f"{100 * c:.12g}%" for c in result.cutoffs.index]
    return Section(
        "cutoffs", "Where to cut", text, _as_text(result.cutoffs, "Cut-off", cutoffs, headings)
    )


def _groups(result: Any) -> Section:
    groups, label = result.groups, visible(result.positive)
    text = (
        f"The rates are those of {label}. A row is selected if its decision is "
        f"{visible(result._actions['reject'])}, and the errors are of that selection."
    )
    ends = zip(groups["auc"], groups["auc_low"], groups["auc_high"], strict=True)
    aucs = [
        f"{auc:.3f} ({low:.2f} to {high:.2f})" if auc == auc else figure(auc)
        for auc, low, high in ends
    ]
    headings = {"rows": "Rows", "observed": "Observed", "predicted": "Predicted", "auc": "AUC"}
    headings |= {"selected": "Selected", "false_positive_rate": "False positive"}
    headings |= {"false_negative_rate": "False negative"}
    names = list(map(visible, groups.index))
    table = _as_text(groups.assign(auc=aucs), printable(groups.index.name), names, headings)
    return Section("groups", "For whom it holds", text, table)


def _challenge(result: Any) -> Section:
    table, m = result.challenge, result.metrics
    better = (
        table["difference"].where(table.index.isin(["auc", "accuracy"]), -table["difference"]) > 0
    )
    sure, claims = table["p_value"] < _SIGNIFICANT, []
    for word, rows in (("better", sure & better), ("worse", sure & ~better)):
        if names := [
            _METRICS[name].lower().replace("auc", "AUC").replace("brier", "Brier")
            for name in table.index[rows]
        ]:
            claims.append(f"{word} than the other in {', '.join(names)}")
    text = (
        f"This model is {'; and '.join(claims)}." if claims else "No difference is beyond chance."
    )
    text += f" {m['decisions_changed']:,} of {result.class_counts.sum():,} decisions would change."
    lines = [
        [
            _METRICS[name],
            *(_amount(v) if "cost" in name else figure(v, ".4f") for v in values),
            "<0.001" if p < 0.001 else figure(p),
        ]
        for name, *values, p in table.itertuples()
    ]
    headings = ["Measure", "This model", "The other", "Difference", "p-value"]
    return Section("challenge", "Whether to switch", text, pd.DataFrame(lines, columns=headings))


def _as_text(
    table: pd.DataFrame, corner: str, names: list[str], headings: Mapping[str, str]
) -> pd.DataFrame:
    def cell(value: Any, column: str) -> str:
        if column in ("rows", "accepted", "cost"):
            return _amount(value)
        return (
            value if isinstance(value, str) else figure(value, ".2%" if 0 < value < 0.01 else ".1%")
        )

    shown = [column for column in headings if column in table]
    cells = [names, *([cell(value, column) for value in table[column]] for column in shown)]
    return pd.DataFrame(cells, [corner, *map(headings.__getitem__, shown)]).T


def _amount(value: float) -> str:
    return f"{value + 0:,.0f}" if abs(value) >= 100 or value % 1 == 0 else f"{value:.3g}"
