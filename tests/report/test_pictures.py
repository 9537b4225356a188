"""Graphviz lays out every graph, and its failures never terminate the process."""

import re
import sys
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bnlearn_cli as bn
from bnlearn_cli.formats import graphviz
from bnlearn_cli.report.writers import render_model
from tests.report.random_models import generate_model
from tests.support import SAMPLES

# With each tier as one rank, Graphviz 14.1 aborts on the last five.
SEEDS = [*range(5), 5, 88, 90, 151, 239]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph_has_all_edges_and_ordered_tiers(seed):
    network, render_options = generate_model(seed)
    source = render_model(network, "dot", render_options).decode()
    svg = ElementTree.fromstring(graphviz.render_dot(source, "svg"))
    groups = {group.get("id"): group for group in svg.iterfind(".//{*}g")}
    for edge_id in re.findall(r"\[id=(e\d+)", source):
        assert groups[edge_id].find("{*}path") is not None

    axis = 0 if "rankdir=LR" in source else 1
    tier_positions = {}
    for index, name in enumerate(() if render_options.focus else network.nodes):
        if (tier := network.structure.knowledge.tier_index.get(name)) is not None:
            group = groups[f"n{index}"]
            outline = next(filter(None, (part.get("d") or part.get("points") for part in group)))
            values = [float(point[axis]) for point in re.findall(r"([-\d.]+),([-\d.]+)", outline)]
            tier_positions.setdefault(tier, []).append((min(values) + max(values)) / 2)
    for earlier, later in pairwise(sorted(tier_positions)):
        assert max(tier_positions[earlier]) < min(tier_positions[later])


def test_name_longer_than_the_scanner_buffer_is_drawn():
    graph = bn.Structure.from_causal_dag({"z" * 20_000: []})
    svg = ElementTree.fromstring(render_model(graph, "svg"))
    assert "".join(text.text for text in svg.iterfind(".//{*}text")) == "z" * 20_000


@pytest.fixture
def replace_graphviz(tmp_path, monkeypatch):
    """Make the child process import a pygraphviz with the given source."""

    def install_stub(source):
        (tmp_path / "stub").mkdir()
        (tmp_path / "stub/pygraphviz.py").write_text(source)
        monkeypatch.setattr(sys, "path", [str(tmp_path / "stub"), *sys.path])

    return install_stub


CRASH = "import os, signal; os.kill(os.getpid(), signal.SIGKILL)"


@pytest.mark.parametrize("format", ["svg", "png", "pdf", "html"])
def test_graphviz_crash_is_an_error(replace_graphviz, format):
    replace_graphviz(CRASH)
    with pytest.raises(bn.BnlearnError, match="Graphviz failed with exit status -9"):
        render_model(bn.load(SAMPLES / "data.bif"), format)


def test_graphviz_hang_is_an_error(replace_graphviz, monkeypatch):
    replace_graphviz("import time; time.sleep(60)")
    monkeypatch.setattr(graphviz, "BASE_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(graphviz, "TIMEOUT_SECONDS_PER_LINE", 0)
    with pytest.raises(bn.BnlearnError, match="timed out"):
        render_model(bn.load(SAMPLES / "data.bif"), "svg")


def test_model_is_saved_when_rendering_fails(run, replace_graphviz):
    replace_graphviz(CRASH)
    assert "a.svg: cannot draw" in run("fit data.csv -o a.svg -o a.json", 1).stderr
    assert Path("a.json").read_bytes() == Path("model.json").read_bytes()
    assert not Path("a.svg").exists()


def test_dot_reader_applies_default_attributes(tmp_path):
    path = tmp_path / "graph.dot"
    path.write_text("digraph { edge [dir=none]; a -> b; { node [class=latent]; u } }")
    graph = bn.load(path)
    assert (list(map(str, graph.edges)), graph.unobserved) == (["a — b"], ["u"])
