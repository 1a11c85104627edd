"""Other tools' files. Each text below is the same network."""

import numpy as np
import pyagrum
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pgm_tan import NaiveBayes, load

BIF = """// as JavaBayes and bnlearn write it
network "a {lawn}" { property note "one; two" ; }
variable sky { type discrete [ 3 ] { clear, light rain, >=storm }; property position = (1, 2) ; }
variable "tap" { /* quoted */ type discrete[2] { "on" "off // really" }; }
variable wet { type discrete [ 2 ] { yes, no }; }
probability ( wet | sky, tap ) {
  (clear, "off // really") 0.0, 1.0;
  default 0.9 0.1;
  (light rain, "off // really") 6e-1, .4;
}
probability ( "tap" "sky" ) { table 0.4 0.1 0.0 0.6 0.9 1.0 ; }
probability(sky){table 0.5, 0.3, 0.2;}"""
NET = """% as Hugin writes it
net { node_size = (80 40); }
node sky { label = "states = (a); 100%"; states = ("clear" "light rain" ">=storm"); }
discrete node tap
{ states = ("on" "off // really"); position = (1 2); }
node wet{ states = ("yes" "no"); }
potential (wet | sky tap)
{ data = (((0.9 0.1)   % clear, on
           (0 1)) ((0.9 0.1) (0.6 0.4)) ((0.9 0.1) (0.9 0.1)));
  experience = ((1 1) (1 1) (1 1)); }
potential (tap | sky) { data = ((0.4 0.6) (0.1 0.9) (0 1)); }
potential (sky |) { data = (0.5 0.3 0.2); }
"""
XML = """<?xml version="1.0"?>
<!DOCTYPE BIF [<!ELEMENT BIF ( NETWORK )*>]>
<BIF VERSION="0.3"><NETWORK><NAME>lawn</NAME>
<VARIABLE TYPE="nature"><NAME>sky</NAME><PROPERTY />
  <OUTCOME>clear</OUTCOME><OUTCOME> light rain </OUTCOME><OUTCOME>&gt;=storm</OUTCOME></VARIABLE>
<VARIABLE><NAME>tap</NAME><OUTCOME>on</OUTCOME><OUTCOME>off // really</OUTCOME></VARIABLE>
<VARIABLE><NAME>wet</NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME></VARIABLE>
<DEFINITION><FOR>wet</FOR><GIVEN>sky</GIVEN><GIVEN>tap</GIVEN>
  <TABLE>0.9 0.1 0 1 0.9 0.1 0.6 0.4 0.9 0.1 0.9 0.1</TABLE></DEFINITION>
<DEFINITION><FOR>tap</FOR><GIVEN>sky</GIVEN><TABLE>0.4 0.6 0.1 0.9 0 1</TABLE></DEFINITION>
<DEFINITION><FOR>sky</FOR><TABLE>0.5 0.3 0.2</TABLE></DEFINITION>
</NETWORK></BIF>"""
TEXTS = {".bif": BIF, ".net": NET, ".xml": XML}


def loaded(folder, extension, text, target="sky", encoding="utf-8"):
    (folder / f"lawn{extension}").write_bytes(text.encode(encoding))
    return load(folder / f"lawn{extension}", target=target)


@pytest.mark.parametrize(
    ("extension", "text"),
    [*TEXTS.items(), (".BIF", XML), (".xml", BIF), (".net", "\ufeff" + NET.replace("\n", "\r\n"))],
    ids=lambda value: value[:4],
)
def test_each_dialect_gives_the_posteriors_found_by_hand(extension, text, tmp_path):
    model = loaded(tmp_path, extension, text)
    assert model.classes_.tolist() == [">=storm", "clear", "light rain"]
    rows = [{"tap": "off // really", "wet": "yes"}, {"tap": None, "wet": "no"}]
    joint = np.array([[0.2 * 0.9, 0, 0.3 * 0.9 * 0.6], [0.2 * 0.1, 0.5 * 0.64, 0.3 * 0.37]])
    np.testing.assert_allclose(model.predict_proba(rows), joint / joint.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("extension", [".bif", ".net", ".bifxml"])
def test_pyagrums_files(extension, tmp_path):
    pyagrum.initRandom(1)
    network = pyagrum.fastBN("a{p|q|r}->b{s|t}<-c{u|v|w|x};c->d{y|z}<-b;a->d")
    pyagrum.saveBN(network, str(path := tmp_path / f"theirs{extension}"))
    expected = pyagrum.getPosterior(network, target="c", evs={"a": "r", "d": "y"}).tolist()
    found = load(path, target="c").predict_one({"a": "r", "d": "y"})
    assert list(found.values()) == pytest.approx(expected, abs=1e-5)


def test_rounded_rows_are_mended_and_old_encodings_read(tmp_path):
    text = BIF.replace("0.5, 0.3, 0.2", "0.33, 0.33, 0.33").replace("clear", "dégagé")
    prior = loaded(tmp_path, ".bif", text, encoding="latin-1").predict_one({})
    assert prior == pytest.approx(dict.fromkeys([">=storm", "dégagé", "light rain"], 1 / 3))


@pytest.mark.parametrize(
    ("extension", "old", "new", "message"),
    [
        (".bif", "0.3, 0.2;}", "0.3, 0.2;", "'probability.sky.* is no whole part"),
        (".bif", "0.3, 0.2", "0.3", "'sky' has 2 numbers where it needs 3"),
        (".bif", "0.3, 0.2", "0.3, half", "'sky' holds more than numbers.*half"),
        (".bif", "6e-1", "0.7", "'wet' given {'sky': 'light rain', 'tap': 'off.*0.7, 0.4"),
        (".bif", "0.0, 1.0", "-0.5, 1.5", "between 0 and 1"),
        (".bif", "default 0.9 0.1;", "", "'wet' given {'sky': 'clear', 'tap': 'on'}"),
        (".bif", "(clear,", "(cloud,", "row for .'cloud'"),
        (".bif", "(light rain,", "(clear,", "two rows for .'clear'"),
        (".bif", "[ 3 ]", "[ 4 ]", "declares 4 states, but lists 3"),
        (".bif", "yes, no", "yes, yes", "'wet' needs distinct states"),
        (".bif", "| sky, tap", "| sky, hose", "names 'hose', which is no variable"),
        (".bif", "variable wet", "variable sky", "declares 'sky' twice"),
        (".bif", "probability(sky)", "probability(tap)", "one table for 'sky', 'tap'"),
        (".net", "(sky |) { data = (", "(sky | wet) { data = (1 0 0 ", "form a cycle"),
        (".net", "discrete node", "continuous node", "'continuous node tap'"),
        (".net", "node wet", "decision wet", "'decision wet'"),
        (".net", "data = (0.5", "model_data = (0.5", "'sky' has no data"),
        (".net", NET, "", "no variables"),
        (".xml", "nature", "utility", "'sky' is a utility node"),
        (".xml", "</BIF>", "", "not whole XML"),
        (".xml", "<FOR>sky</FOR>", "", "needs one FOR"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(extension, old, new, message, tmp_path):
    with pytest.raises(ValueError, match=f"lawn{extension}: .*{message}"):
        loaded(tmp_path, extension, TEXTS[extension].replace(old, new))


@given(st.sampled_from(list(TEXTS)), st.integers(0, 900), st.integers(0, 9), st.text('{}();"|,<1'))
@settings(max_examples=150)
def test_any_damage_is_read_or_named(tmp_path_factory, extension, start, length, put):
    text = TEXTS[extension][:start] + put[:2] + TEXTS[extension][start + length :]
    try:
        model = loaded(tmp_path_factory.getbasetemp(), extension, text)
    except ValueError as error:
        assert str(error).startswith("Cannot read the network")
    else:
        assert sum(model.predict_one({}).values()) == pytest.approx(1)


def test_a_huge_table_is_refused_before_it_is_made(tmp_path):
    names = [f"v{number}" for number in range(40)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    text += "".join(f"probability ({name}) {{ table 1 0; }}" for name in names[1:])
    with pytest.raises(ValueError, match="1,099,511,627,854 cells.*give 'v0' fewer parents"):
        loaded(tmp_path, ".bif", f"{text} probability ({' '.join(names)}) {{ default 1 0; }}")


def test_a_network_needs_a_target_and_a_model_file_takes_none(tmp_path):
    with pytest.raises(ValueError, match=r"target=.*pgm-tan load"):
        loaded(tmp_path, ".bif", BIF, target=None)
    with pytest.raises(ValueError, match="Unknown target 'skye'. Did you mean 'sky'"):
        loaded(tmp_path, ".bif", BIF, target="skye")
    NaiveBayes().fit([["a"], ["b"]], [0, 1]).save(tmp_path / "model.json")
    with pytest.raises(ValueError, match="leave the target out"):
        load(tmp_path / "model.json", target="class")
