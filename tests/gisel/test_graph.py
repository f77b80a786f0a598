"""`gisel graph`."""

import re
from xml.etree import ElementTree

import pytest

from tests.support import gisel

NAME = '<b>"]; x -> y \\N &lt;\\'
TEXT = f"""\
name: '{NAME}'
body: |
  bb.0:
    %0:_(s32) = COPY $vgpr0
    %1:_(s32) = G_FCANONICALIZE %0
    %2:_(s32) = G_CONSTANT i32 7
  bb.1:
    %3:_(s32) = G_UITOFP %2
    %4:_(s32) = G_FMINNUM_IEEE %1, %3
    $vgpr0 = COPY %4
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.mir").write_text(TEXT)
    return tmp_path / "a.mir"


def _nodes_and_edges(dot):
    nodes = re.findall(r'(n\d+) \[label="([%$]\w+)(.*)', dot)
    names = {node: name for node, name, _ in nodes}
    edges = {(names[a], names[b]) for a, b in re.findall(r"(n\d+) -> (n\d+);", dot)}
    return {name: rest for _, name, rest in nodes}, edges


def test_blocks_edges_colours_and_marks(file):
    dot = gisel("graph", file).out
    nodes, edges = _nodes_and_edges(dot)
    assert edges == {("%0", "%1"), ("%1", "%4"), ("%2", "%3"), ("%3", "%4"), ("%4", "$vgpr0")}
    fills = [re.search(r'fillcolor="(.*?)"', nodes[f"%{n}"])[1] for n in range(5)]
    assert (len(set(fills)), fills[3]) == (4, fills[4])
    assert [name for name, rest in nodes.items() if "penwidth" in rest] == ["%1"]
    assert dot.index("bb.0") < dot.index("%2:") < dot.index("bb.1") < dot.index("%3:")


def test_only_what_feeds_a_register(file):
    assert _nodes_and_edges(gisel("graph", file, "--feeding", "%3").out)[1] == {("%2", "%3")}
    assert gisel("graph", file, "--feeding", "%9").status == 2


@pytest.mark.parametrize(
    ("flags", "drawn", "cut"),
    [
        ("--feeding %4 --depth 1", "%1 %3 %4", "%1 %3"),
        ("--feeding %4 --depth 2", "%0 %1 %2 %3 %4", ""),
        ("--depth 1", "%4 $vgpr0", "%4"),
        ("--depth 2 --labels brief", "%1 %3 %4 $vgpr0", "%1"),
    ],
)
def test_depth_cuts_the_graph_and_marks_where(file, flags, drawn, cut):
    nodes, _ = _nodes_and_edges(gisel("graph", file, *flags.split()).out)
    assert list(nodes) == drawn.split()
    assert [name for name, rest in nodes.items() if "dashed" in rest] == cut.split()


def test_brief_labels_keep_the_order_of_operands(file):
    lines = [
        "%5:_(s32) = G_SUB %2, %0",
        "%6:_(s32) = G_AND %0, %2",
        "%7:_(s32) = G_ADD %no(s32), %0",
    ]
    file.write_text(TEXT + "".join(f"    {line}\n" for line in lines))
    dot = gisel("graph", file, "--labels=brief").out
    assert re.findall(r'\[label="(%[^01].*?)"', dot) == [
        "%no\\nno definition",
        "%3 uitofp 7 : = 7.0",
        "%4 fminnum_ieee : <= 7.0",
        "%5 sub 7 _",
        "%6 and 7 : [0, 7]",
        "%7 add",
    ]


@pytest.mark.needs("dot")
@pytest.mark.parametrize("chains", [1, 5])
def test_130_instructions_fit_a_screen_and_each_operand_can_be_found(file, chains):
    lines = [f"%{n}:_(s32) = COPY $vgpr{n}" for n in range(chains)]
    lines += [f"%{n}:_(s32) = G_FNEG %{n - chains}" for n in range(chains, 130)]
    file.write_text("\n".join(lines) + "\n")
    svg = ElementTree.fromstring(gisel("graph", file, "--format=svg").out)
    width, height = (int(svg.get(side).removesuffix("pt")) * 4 / 3 for side in ("width", "height"))
    assert width <= 1920 and height <= 1080 and svg[0].get("transform").startswith("scale(1 1)")
    nodes, edges = _nodes_and_edges(gisel("graph", file).out)
    named = {(a, b) for b, rest in nodes.items() for a in re.findall(r'^ fneg (%\d+)"', rest)}
    assert edges | named == {(f"%{n - chains}", f"%{n}") for n in range(chains, 130)}
    assert len(named) == (3 if chains == 1 else 0)


@pytest.mark.needs("dot")
def test_a_tooltip_stays_text(file):
    file.write_text(TEXT + '    %5:_(p0) = G_GLOBAL_VALUE @"<a>&amp;\\22\\5CN"\n')
    svg = ElementTree.fromstring(gisel("graph", file, "--labels=brief", "--format=svg").out)
    titles = [each.get("{http://www.w3.org/1999/xlink}title", "") for each in svg.iter()]
    assert any('G_GLOBAL_VALUE @"<a>&' in title for title in titles)


@pytest.mark.needs("dot")
def test_names_stay_text_in_svg(file, tmp_path):
    assert gisel("graph", file, "-o", tmp_path / "a.svg") == (0, "", "")
    assert NAME in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()


def test_without_graphviz(file, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    status, _, err = gisel("graph", file, "-o", tmp_path / "a.svg")
    assert (status, "install Graphviz" in err) == (2, True)
    assert not (tmp_path / "a.svg").exists()
    assert gisel("graph", file, "-o", tmp_path / "a.dot").status == 0
    assert gisel("graph", file, "-o", tmp_path / "a.png").status == 2


def test_a_bad_file_does_not_stop_the_others(file, tmp_path):
    status, out, err = gisel("graph", tmp_path / "absent.mir", file)
    assert (status, "G_UITOFP" in out, "cannot read" in err) == (2, True, True)
    assert gisel("graph", tmp_path / "absent.mir").out == ""
