"""The drift of an evaluation, as the lines of a table."""

from typing import Any

from pgm_tan._evaluation.checks import DRIFTED_PSI
from pgm_tan._evaluation.record import Evaluation
from pgm_tan._views.captions import figure, visible

_MOVED_PSI = 0.1
_FULL_BAR = 2 * DRIFTED_PSI


def drift(result: Evaluation) -> dict[str, Any] | None:
    """Give the score's drift and each column's, the greatest first; None if none was measured."""
    if result.drift.empty:
        return None
    flagged = {check.column for check in result.checks if check.name == "drift"}
    table = result.drift.sort_values("psi", ascending=False, kind="stable")
    lines = [
        {
            "name": visible(name),
            "psi": figure(line.psi),
            "size": min(line.psi / _FULL_BAR, 1.0) if line.psi == line.psi else 0.0,
            "state": "drifted" if name in flagged else _state(line.psi, line.chance),
            "shares": list(map(_share, (line.gaps, line.training_gaps, line.unseen, line.outside))),
        }
        for name, line in zip(table.index, table.itertuples(), strict=True)
    ]
    return {
        "by_fold": result._split is not None,
        "score": figure(result.score_psi) if result.score_psi == result.score_psi else None,
        "moved": _MOVED_PSI,
        "drifted": DRIFTED_PSI,
        "lines": sorted(lines, key=lambda line: line["state"] != "drifted"),
    }


def _share(share: float) -> str:
    return "0%" if share == 0 else "<0.1%" if share < 0.0005 else figure(share, ".1%")


def _state(psi: float, chance: float) -> str:
    if psi != psi:
        return "unknown"
    if psi <= _MOVED_PSI:
        return "stable"
    return "moved" if psi > chance else "unclear"
