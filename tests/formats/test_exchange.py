import gzip
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import bnlearn_cli as bn
from bnlearn_cli.formats.registry import RenderOptions
from bnlearn_cli.graph.dag import find_markov_blanket, sort_topologically
from bnlearn_cli.graph.structure import collect_edge_marks
from bnlearn_cli.network.network import Network
from bnlearn_cli.report.writers import render_model
from tests.support import (
    SAMPLES,
    SPECIAL_CHARACTER_NAMES,
    assert_same_cpts,
    generate_random_network,
    simulate_chain,
)

READABLE = ["json", "bif", "xmlbif", "net", "xdsl"]
DATA = bn.load(SAMPLES / "data.bif")


@pytest.fixture(scope="module")
def awkward():
    return bn.fit(simulate_chain(SPECIAL_CHARACTER_NAMES).assign(lone="k"))


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "model").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return bn.load(tmp_path / "model")

    return load


@pytest.mark.parametrize("format", READABLE)
def test_networks_and_names_round_trip(load, awkward, format):
    assert {variable.name: set(variable.states) for variable in awkward.variables[:-1]} == {
        name: set(states) for name, states in SPECIAL_CHARACTER_NAMES.items()
    }
    for network in (awkward, generate_random_network(np.random.default_rng(0), 9, 0.4)):
        if format == "xdsl":  # XDSL lists parents before children.
            network = Network.of([network.nodes[name] for name in sort_topologically(network.dag)])
        for content in (
            render_model(network, format),
            gzip.compress(render_model(network, format)),
        ):
            assert_same_cpts(load(content), network)


def test_json_round_trip_is_lossless(load):
    text = render_model(
        bn.fit(SAMPLES / "asia.csv", bootstrap=3, jobs=1, forbid=[("xray", "either")], ess=2.0),
        "json",
    )
    assert render_model(load(text), "json") == text
    assert str(SAMPLES).encode() not in text


def test_json_preserves_learned_prior_and_imputations(load):
    data = simulate_chain("ABC").mask(np.random.default_rng(0).random((2000, 3)) < 0.3)
    model = bn.fit(data, structure=["AC", "BC"])
    assert render_model(loaded := load(render_model(model, "json")), "json") == render_model(
        model, "json"
    )
    assert (bn.query(loaded, "C").intervals == bn.query(model, "C").intervals).all()


@pytest.mark.parametrize("format", ["bif", "net"])
def test_identifiers_are_sanitized_with_note(awkward, format, tmp_path):
    text = re.sub(r'(?m)^  label = "[^"\\;%(){}=|]*";$', "", render_model(awkward, format).decode())
    assert re.fullmatch(r'[\w\s(){}\[\]|,;.="/%-]*', text, re.ASCII)
    assert "a:b as a_b" in bn.save(awkward, tmp_path / f"model.{format}")[0]
    assert not bn.save(DATA, tmp_path / f"plain.{format}")


@pytest.mark.parametrize(
    ("format", "label"), [("net", 'label = "性别"'), ("xdsl", "<name>性别</name>")]
)
def test_format_with_labels_preserves_names(awkward, format, label):
    assert label in render_model(awkward, format).decode()


BINARY_VARIABLE_XML = "<VARIABLE><NAME>{}</NAME><VALUE>n</VALUE><VALUE>y</VALUE></VARIABLE>"
VARIABLES = "".join(map(BINARY_VARIABLE_XML.format, "AB"))
NODES = 'node A { states = ("n" "y"); } node B { states = ("n" "y"); }'
STATES = '<state id="n"/><state id="y"/>'
THIRD_PARTY_FILES = {
    "XMLBIF 0.2": f"""<BIF><NETWORK>{VARIABLES}
        <PROBABILITY><FOR>A</FOR><TABLE>.5 .5</TABLE></PROBABILITY>
        <PROBABILITY><FOR>B</FOR><GIVEN>A</GIVEN><TABLE>0 0 1 1</TABLE></PROBABILITY>
        </NETWORK></BIF>""",
    "a namespace": f"""<BIF VERSION="0.3" xmlns="urn:x"><NETWORK>{VARIABLES}
        <DEFINITION><FOR>A</FOR><TABLE>.5 .5</TABLE></DEFINITION>
        <DEFINITION><FOR>B</FOR><GIVEN>A</GIVEN><TABLE>0 1 0 1</TABLE></DEFINITION>
        </NETWORK></BIF>""",
    "a class in Latin-1, unscaled": f"""% Zoë
        class c {{ inputs = (); {NODES} potential (A) {{ data = (3 3); }}
        potential (B | A) {{ data = ((0 5)(0 9)); }} }}""".encode("latin-1"),
    "prose in a BIF": """This network has a variable or two.
        network n {}
        variable A { type discrete [2] {n, y}; } with a probability each
        variable B { type discrete [2] {n, y}; }
        probability (A) { table .5 /* n */ .5; }
        probability (B | A) { table 0 0 // n
        1 1; }""",
    "a deterministic node": f"""<smile><nodes>
        <cpt id="A">{STATES}<probabilities>.5 .5</probabilities></cpt>
        <deterministic id="B">{STATES}<parents>A</parents><resultingstates>y y</resultingstates>
        </deterministic></nodes></smile>""",
}


@pytest.mark.parametrize("kind", THIRD_PARTY_FILES)
def test_third_party_files_load(load, kind):
    cpts = [node.cpt.tolist() for node in load(THIRD_PARTY_FILES[kind]).nodes.values()]
    assert cpts == [[[0.5, 0.5]], [[0, 1], [0, 1]]]


@pytest.mark.parametrize(("writer", "expected"), [("GeNIe 4.1", 0.2), ("aGrUM 3.3.1", 0.3)])
def test_xdsl_row_order_depends_on_writing_tool(load, writer, expected):
    roots = "".join(
        f'<cpt id="{name}">{STATES}<probabilities>.5 .5</probabilities></cpt>' for name in "AB"
    )
    network = load(f"""<smile><nodes>{roots}<cpt id="C">{STATES}<parents>A B</parents>
        <probabilities>.9 .1 .8 .2 .7 .3 .6 .4</probabilities></cpt></nodes>
        <extensions><genie app="{writer}"/></extensions></smile>""")
    assert bn.query(network, "C", {"A": "n", "B": "y"}).probabilities[1] == pytest.approx(expected)


def test_net_escape_sequences_are_decoded(load):
    network = load(
        r'net {} node A { states = ("a\nb" "c:\\new"); } potential (A) { data = (1 1); }'
    )
    assert network.nodes["A"].states == ("a\nb", "c:\\new")


def get_nodes_and_edge_marks(graph):
    edges = getattr(graph, "structure", graph).display_edges
    return set(graph.nodes), collect_edge_marks(edges)


@pytest.mark.parametrize("format", ["edges", "dagitty", "dot"])
def test_graphs_round_trip_with_edge_marks(load, awkward, deliveries, format):
    confounded = bn.fit(bn.sample(deliveries, 8000).drop(columns="Late"), hidden_causes=True)
    for network in (awkward, deliveries, confounded):
        assert get_nodes_and_edge_marks(
            load(render_model(network, format))
        ) == get_nodes_and_edge_marks(network)


GRAPHS = {
    "dagitty": 'dag { bb="0,0,1,1"\nU [latent,pos="0,1"]; X [exposure] U -> {X Y}; Z <- Y <- X }',
    "a bidirected edge": "dag{ X <-> Y ; X -> Y -> Z }",
    "Tetrad": "Graph Nodes:\n(U);X;Y;Z\n\nGraph Edges:\n"
    "1. U --> X\n2. U --> Y dd nl\n3. X --> Y\n4. Z <-- Y\n"
    "\nGraph Attributes:\nBIC: 1",
}


@pytest.mark.parametrize("kind", GRAPHS)
def test_latent_variables_are_not_adjusted_for(load, kind):
    graph = load(GRAPHS[kind])
    assert not bn.effect(graph, "X", "Y").identified
    assert bn.effect(graph, "Y", "Z").adjustment_sets == [[]]


def test_third_party_dot_import(load):
    graph = load(
        '// mine\ndigraph { a [label="Age"]; a -> b -> c; d -> c [dir=back]; b -> e [dir=none] }'
    )
    assert set(map(str, graph.edges)) == {"Age → b", "b → c", "c → d", "b — e"}
    for text in (
        "digraph { a -> }",
        "digraph { a -> b -> a }",
        "dag { a -> }",
        "Graph Nodes:\na\nGraph Edges:\n1. a --> b",
    ):
        with pytest.raises(bn.BnlearnError):
            load(text)


def test_tetrad_knowledge_import(tmp_path):
    (tmp_path / "known.txt").write_text(
        "/knowledge\naddtemporal\n\n1*- A B\n2 C\n3 D\n\nforbiddirect\nC D\n\nrequiredirect\nA C\n"
    )
    assert bn.Knowledge.from_file(tmp_path / "known.txt") == bn.Knowledge(
        [("A", "C")], [("C", "D"), ("A", "D"), ("B", "D")], [["A", "B"], ["C"], ["D"]], [1]
    )


def get_label_positions(network, **render_options):
    """Return the (x, y) center of each node's label in the SVG."""
    svg = ElementTree.fromstring(render_model(network, "svg", RenderOptions(**render_options)))
    texts = (group.find("{*}text") for group in svg.iter() if group.get("class") == "node")
    return {text.text: (float(text.get("x")), float(text.get("y"))) for text in texts}


def test_rendering_supports_focus_bars_signs_and_tiers(deliveries):
    assert set(get_label_positions(deliveries, focus="Weather")) == {
        "Weather",
        "Season",
        *find_markov_blanket(deliveries.dag, "Weather"),
    }
    assert (
        "5.5%"
        in render_model(bn.load(SAMPLES / "asia.bif"), "dot", RenderOptions(bars=True)).decode()
    )
    assert 'label=" +"' in render_model(bn.fit(simulate_chain("AB")), "dot").decode()
    tiered = get_label_positions(
        bn.fit(simulate_chain("ABCD"), knowledge=bn.Knowledge(tiers=[["D", "A"], ["B", "C"]]))
    )
    assert tiered["A"][1] == tiered["D"][1] < tiered["B"][1] == tiered["C"][1]


def test_isolated_nodes_are_packed_in_grid():
    positions = get_label_positions(
        bn.Structure.from_causal_dag({f"v{index}": [] for index in range(100)})
    )
    assert len({y for _, y in positions.values()}) == 10


def test_error_names_missing_font(awkward, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    with pytest.raises(bn.BnlearnError, match="install Noto Sans CJK"):
        render_model(awkward, "png")


def test_rendered_graphs_show_names_literally(awkward):
    svg = ElementTree.fromstring(render_model(awkward, "svg"))
    nodes = [group for group in svg.iter() if group.get("class") == "node"]
    labels = {" ".join(text.text for text in group.iterfind("{*}text")) for group in nodes}
    assert labels == set(awkward.nodes)
    latin = bn.fit(
        simulate_chain(
            {name: states for name, states in SPECIAL_CHARACTER_NAMES.items() if name.isascii()}
        )
    )
    assert render_model(latin, "png", RenderOptions(bars=True)).startswith(b"\x89PNG")
    assert render_model(latin, "pdf").startswith(b"%PDF")


def test_edges_encode_cmi_and_direction(deliveries):
    lines = [line for line in render_model(deliveries, "dot").decode().splitlines() if "->" in line]
    assert ["dir=none" not in line for line in lines] == [
        edge.directed for edge in deliveries.edges
    ]
    widths = [float(re.search(r"penwidth=([\d.]+)", line)[1]) for line in lines]
    assert (
        np.diff(np.array(widths)[np.argsort([edge.cmi for edge in deliveries.edges])]) >= 0
    ).all()


BIF = """/* by another tool */ network "a b" { property x "y; z"; }
variable A { type discrete[2] { very low, <5 }; property p = (1, 2); }
variable "B" { type discrete [ 3 ] { "x" "y" "z" }; }
probability ( A ) { table .25 7.5e-1; } // the root
probability ( "B" "A" ) { %s }
"""


@pytest.mark.parametrize(
    "body",
    [
        "(<5) .1, .2, .7; (very low) .5, .5, 0;",
        "table .5 .1 .5 .2 0 .7;",
        "(<5) .1, .2, .7; default .5, .5, 0;",
    ],
)
def test_bif_rows_match_by_label_and_child_varies_slowest_in_flat_cpt(load, body):
    network = load(BIF % body)
    assert network.nodes["A"].states == ("very low", "<5")
    assert network.nodes["B"].cpt.tolist() == [[0.5, 0.5, 0], [0.1, 0.2, 0.7]]


def test_net_with_comments_and_other_fields(load):
    network = load(
        "% hello\nnet { node_size = (80 40); }\n"
        'node A { label = "50%; a"; states = ("a b" "c"); }\n'
        'node B { states = ("n" "y"); }\npotential (A |) { data = (0.25 0.75); }\n'
        "potential (B | A) { data = % rows\n (( 0.5 0.5 ) % A=a\n ( 0.1 0.9 )); }"
    )
    assert network.cpt("B").to_dict("index") == {
        "a b": {"n": 0.5, "y": 0.5},
        "c": {"n": 0.1, "y": 0.9},
    }


def test_edge_list_loads_as_graph_without_cpts(load):
    network = load('from,to\nA,"B, b"\nC,\n')
    assert network.dag == {"A": (), "B, b": ("A",), "C": ()}
    assert isinstance(network, bn.Structure)
    assert all(render_model(network, format) for format in ("dot", "html"))
    with pytest.raises(bn.BnlearnError, match="`structure`"):
        bn.query(network, "A")


@pytest.mark.parametrize("format", READABLE)
def test_truncated_file_error_has_line_number(load, format):
    content = render_model(DATA, format)
    for end in range(10, len(content) - 2, 7):
        with pytest.raises(bn.BnlearnError, match=r"line \d+"):
            load(content[:end])


@pytest.mark.parametrize("format", READABLE)
def test_corrupt_file_raises_only_bnlearn_error(load, awkward, format):
    rng, rejection_count = np.random.default_rng(0), 0
    for content in [render_model(DATA, format), render_model(awkward, format)] * 300:
        offset, patch_offset = rng.integers(len(content), size=2)
        patch = (
            content[patch_offset : patch_offset + rng.integers(12)]
            if rng.random() < 0.7
            else rng.bytes(1)
        )
        try:
            network = load(content[:offset] + patch + content[offset + rng.integers(12) :])
            assert all(np.allclose(node.cpt.sum(axis=1), 1) for node in network.nodes.values())
        except bn.BnlearnError:
            rejection_count += 1
    assert rejection_count > 300


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda model: model.update(version=5), "version 5, newer"),
        (lambda model: model.update(format="other"), "no model"),
        (lambda model: model["nodes"][0].pop("cpt"), "cpt"),
        (lambda model: model["nodes"][0].update(cpt=[[0.5, 0.6]] * 2), "sum to 1"),
        (lambda model: model["nodes"][0].update(counts=[[1, -1]] * 2), "impossible number"),
        (lambda model: model["nodes"][0].update(parents=["Z"]), "'Z' is not declared"),
        (lambda model: model["nodes"][2].update(parents=["A"], cpt=[[1, 0]] * 2), "cycle"),
        (lambda model: model["edges"].pop(), "edges"),
    ],
)
def test_invalid_model_error_names_the_cause(load, corrupt, message):
    model = json.loads(render_model(DATA, "json"))
    corrupt(model)
    with pytest.raises(bn.BnlearnError, match=message):
        load(json.dumps(model))


def test_xml_entities_are_not_expanded(load, tmp_path):
    (tmp_path / "secret").write_text("hidden")
    body = render_model(DATA, "xmlbif").decode().partition("\n")[2].replace(">yes<", ">&e;<")
    for entity in ('"yes"', f'SYSTEM "{(tmp_path / "secret").as_uri()}"'):
        with pytest.raises(bn.BnlearnError, match="entities are not expanded"):
            load(f"<!DOCTYPE BIF [<!ENTITY e {entity}>]>\n{body}")


@pytest.mark.parametrize("extension", ["csv", "dot", "dagitty"])
def test_latent_variable_round_trips(tmp_path, extension):
    source, copy = tmp_path / "source.dagitty", tmp_path / f"copy.{extension}"
    source.write_text('dag { U [latent,pos="0,1"] X [pos="1,1"] U -> X U -> Y X -> Y }')
    bn.save(bn.load(source), copy)
    assert list(bn.load(copy).unobserved) == ["U"]


def test_report_marginalizes_other_parents(tmp_path):
    (tmp_path / "or.bif").write_text(
        "network or {}\n"
        + "".join(f"variable {name} {{ type discrete [ 2 ] {{ no, yes }}; }}\n" for name in "aby")
        + "probability ( a ) { table 0.5, 0.5; }\nprobability ( b ) { table 0.9, 0.1; }\n"
        "probability ( y | a, b ) { (no, no) 1, 0; (no, yes) 0, 1; "
        "(yes, no) 0, 1; (yes, yes) 0, 1; }\n"
    )
    page = render_model(bn.load(tmp_path / "or.bif"), "html").decode()
    assert "Where a is no, the chance that y is yes is 10%." in page
