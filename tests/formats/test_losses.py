"""An export stores each feature of a model, or a note names it."""

from dataclasses import replace

import numpy as np
import pytest

import bnlearn_cli as bn
from bnlearn_cli.data.variable import Applicability, Variable
from bnlearn_cli.formats.features import ModelFeature, find_features
from bnlearn_cli.formats.registry import FORMATS
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from tests.diagrams import generate_random_diagram
from tests.support import SAMPLES, build_binary_node, simulate_chain

READABLE = [
    name for name, format in FORMATS.items() if format.extensions and format.signature_pattern
]
DECISION = """
base = "base.json"
[decisions.B]
[utilities."Net gain"]
rows = [{ when = { C = "y" }, value = 1 }]
default = 0
"""


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    rng = np.random.default_rng(0)
    data = simulate_chain("ABC", 400)
    numeric = data.assign(X=(data.A == "y") * 3 + rng.normal(size=400))
    bn.save(bn.fit(data), directory / "base.json")
    (directory / "decision.toml").write_text(DECISION)
    (directory / "latent.dagitty").write_text("dag { U [latent] U -> {A B C} }")
    (directory / "selected.dagitty").write_text("dag { S [selected] A -> S B -> S }")
    return {
        "learned": bn.fit(data),
        "binned": bn.fit(numeric, reading=bn.ReadOptions(missing=["-"])),
        "classifier": bn.fit(numeric, target="X"),
        "dynamic": bn.fit(SAMPLES / "kiosk.csv", lags=1),
        "latent": bn.fit(data, structure=directory / "latent.dagitty"),
        "pag": bn.fit(data, hidden_causes=True),
        "knowledge": bn.fit(data, tiers=["A", "B,C"]),
        "decision": bn.load(directory / "decision.toml"),
        "diagram": bn.load(SAMPLES / "oil.toml"),
        "foreign": bn.load(SAMPLES / "asia.bif"),
        "whitespace": Network.of([build_binary_node(" two\nlines", [], 0.5)]),
        "graph": bn.load(directory / "selected.dagitty"),
    }


def get_loss_note(notes):
    return next((note for note in notes if note.kind is NoteKind.LOST_ON_EXPORT), "")


def test_models_cover_every_feature(models):
    covered = {feature for model in models.values() for feature in find_features(model)}
    assert covered == set(ModelFeature)


@pytest.mark.parametrize("format", READABLE)
def test_formats_store_what_they_declare_and_note_the_rest(models, tmp_path, format):
    stored_features = FORMATS[format].stored_features
    for kind, model in models.items():
        if kind == "graph" and ModelFeature.PROBABILITIES in stored_features:
            continue
        if kind == "diagram" and format in ("bif", "net", "xmlbif"):
            with pytest.raises(bn.BnlearnError, match="these are decisions"):
                bn.save(model, tmp_path / "model", format)
            continue
        features = set(find_features(model))
        note = get_loss_note(bn.save(model, tmp_path / "model", format))
        assert bool(note) == (not features <= stored_features), kind
        if (kind, format) == ("dynamic", "dot"):  # Merged lags are self-loops.
            assert ModelFeature.DYNAMICS in note
            continue
        restored = set(find_features(bn.load(tmp_path / "model")))
        assert features & stored_features <= restored, kind


@pytest.mark.parametrize(
    ("kind", "extension", "feature"),
    [
        ("dynamic", "toml", ModelFeature.DYNAMICS),
        ("learned", "toml", ModelFeature.LEARNED_GRAPH),
        ("binned", "toml", ModelFeature.BIN_MOMENTS),
        ("classifier", "toml", ModelFeature.REGRESSOR),
        ("binned", "bif", ModelFeature.ENCODING),
        ("learned", "net", ModelFeature.UNDIRECTED_EDGES),
        ("latent", "xmlbif", ModelFeature.LATENT),
        ("decision", "xdsl", ModelFeature.DECISION_TABLES),
        ("decision", "bif", ModelFeature.DIAGRAM),
        ("knowledge", "dagitty", ModelFeature.KNOWLEDGE),
        ("foreign", "csv", ModelFeature.PROBABILITIES),
    ],
)
def test_note_names_the_lost_feature(models, tmp_path, kind, extension, feature):
    assert feature in get_loss_note(bn.save(models[kind], tmp_path / f"model.{extension}"))


def test_command_prints_the_note(run):
    assert "TOML does not store" in run("export model.json -o model.toml").stderr


@pytest.mark.parametrize(
    "applicability",
    [Applicability("A", ("n",)), Applicability("A", minimum=0.0, maximum=2.5)],
)
def test_toml_stores_applicability(tmp_path, applicability):
    variable = Variable("B", ("n", "y"), gap_state="n", applicability=applicability)
    nodes = [
        build_binary_node("A", [], 0.5),
        replace(build_binary_node("B", [], 0.5), variable=variable),
    ]
    bn.save(Network.of(nodes), tmp_path / "model.toml")
    assert bn.load(tmp_path / "model.toml").nodes["B"].variable == variable


def test_xdsl_stores_the_order_of_decisions(tmp_path):
    for seed in range(20):
        network = generate_random_diagram(np.random.default_rng(seed), 7, 3, 3)
        decisions = dict(reversed(network.diagram.decisions.items()))
        network = replace(network, diagram=replace(network.diagram, decisions=decisions))
        bn.save(network, tmp_path / "model.xdsl")
        expected, actual = bn.decide(network), bn.decide(bn.load(tmp_path / "model.xdsl"))
        assert list(actual.policy) == list(expected.policy)
        assert actual.expected_utility == pytest.approx(expected.expected_utility)
        assert actual.value_of_information == pytest.approx(expected.value_of_information)


def test_xdsl_restores_the_names_of_utilities(models, tmp_path):
    bn.save(models["decision"], tmp_path / "model.xdsl")
    assert list(bn.load(tmp_path / "model.xdsl").diagram.utilities) == ["Net gain"]


CPT = '<state id="n"/><state id="y"/><probabilities>.5 .5</probabilities></cpt>'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f'<smile><nodes><cpt id="A">{CPT}</nodes><dynamic numslices="3"/></smile>',
            "dynamic Bayesian networks in XDSL",
        ),
        (
            f'<smile><nodes><cpt id="A" dynamic="plate">{CPT}</nodes></smile>',
            "dynamic Bayesian networks in XDSL",
        ),
        ('net { }\ndecision D\n{ states = ("a" "b"); }', "line 2: decision nodes"),
        ('discrete decision D { states = ("a" "b"); }', "decision nodes"),
        ("class C { utility U { } }", "utility nodes"),
        ("net { } continuous node X { }", "continuous nodes"),
        ("// ~->[DNET-1]->~\n// a network\nbnet N { node A { kind = NATURE; }; };", "Netica"),
        ("bnet N {\n};", "Netica"),
    ],
)
def test_import_error_names_the_unsupported_feature(tmp_path, text, message):
    (tmp_path / "model").write_text(text)
    with pytest.raises(bn.BnlearnError, match=message):
        bn.load(tmp_path / "model")


def test_net_keywords_are_allowed_in_names_and_text(tmp_path):
    (tmp_path / "model").write_text(
        'net { } % decision D {\nnode decision { label = "utility U {"; states = ("a" "b"); }\n'
        "potential (decision) { data = (1 1); }"
    )
    assert list(bn.load(tmp_path / "model").nodes) == ["decision"]
