import shutil
import subprocess
from pathlib import Path

import pytest
from support import messy_table

from pgm_tan import CITAN

WEKA = Path("/usr/share/java/weka.jar")  # where Debian's package puts it


@pytest.mark.slow
@pytest.mark.skipif(not (WEKA.exists() and shutil.which("java")), reason="needs Debian's weka")
def test_weka_opens_an_export_with_all_its_arcs(tmp_path):
    model = CITAN().fit(*messy_table())
    model.export(tmp_path / "model.xml")
    command = ["java", "-cp", WEKA, "weka.classifiers.bayes.net.BIFReader", tmp_path / "model.xml"]
    result = subprocess.run(command, capture_output=True, text=True)
    families = [line.split() for line in result.stdout.splitlines() if "): " in line]
    arcs = {(parent, child.split("(")[0]) for child, *parents in families for parent in parents}
    assert "Exception" not in result.stderr and arcs == set(model.to_pgmpy().edges)
