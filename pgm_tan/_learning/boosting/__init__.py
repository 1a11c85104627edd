"""Boosting within one chordal graph, on integer codes. `stages` joins the parts."""
