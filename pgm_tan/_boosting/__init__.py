"""Boosting within one chordal graph, on integer codes. `learning` joins the parts."""
