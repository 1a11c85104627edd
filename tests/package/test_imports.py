"""Any module can be read after those that it imports."""

import grimp
import networkx as nx


def test_there_is_no_import_circle():
    """Imports inside functions and under TYPE_CHECKING count too."""
    found = grimp.build_graph("pgm_tan", cache_dir=None)
    graph = nx.DiGraph({m: list(found.find_modules_directly_imported_by(m)) for m in found.modules})
    assert graph.has_edge("pgm_tan", "pgm_tan._report.page")  # only under TYPE_CHECKING
    assert [sorted(c) for c in nx.strongly_connected_components(graph) if len(c) > 1] == []
