"""An invalid argument raises an error that names the parameter and the value."""

import inspect
import re
from annotationlib import Format, get_annotations

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

import bnlearn_cli as bn
from bnlearn_cli._runtime.workers import WorkerPool, count_cores
from bnlearn_cli.api.arguments import _VALIDATORS_BY_ANNOTATION
from bnlearn_cli.sklearn import NetworkClassifier
from tests.support import SAMPLES, assert_same_cpts, simulate_chain

NETWORK = bn.load(SAMPLES / "data.bif")
DATA = simulate_chain("ABC", 200)
REQUIRED = {
    "network": NETWORK, "reference": NETWORK, "result": NETWORK, "data": DATA, "x": "A", "y": "B",
    "target": "A", "targets": "A", "rows": 3, "path": "output.svg",
}  # fmt: skip
FUNCTIONS = [name for name in bn.__all__ if name.islower()]
ANY_OBJECT = {"data", "state", "baseline"}  # The reader or the variable validates these.


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("value", [-5000, float("nan"), [1], 1j])
def test_error_names_parameter_and_value(name, value):
    function = getattr(bn, name)
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    required = {
        key: REQUIRED[key] for key in parameters if parameters[key].default is inspect._empty
    }
    for key in parameters.keys() - ANY_OBJECT:
        pattern = rf"`{key}` must be .+, got {re.escape(repr(value))}"
        with pytest.raises(bn.BnlearnError, match=pattern):
            function(**required | {key: value})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: bn.sample(NETWORK, -5), "`rows` must be an integer from 0 to .+, got -5"),
        (lambda: bn.sample(NETWORK, 2.5), "`rows` must be an integer"),
        (lambda: bn.fit(DATA, seed=-1), "`seed` must be an integer from 0 to .+, got -1"),
        (lambda: bn.fit(DATA, jobs=0), "`jobs` must be .+ -1 for all cores, got 0"),
        (lambda: bn.fit(DATA, require=("A", "B")), "`require` must be a list of .+ pairs"),
        (lambda: bn.fit(DATA, knowledge="absent.toml"), "`knowledge` file absent.toml"),
        (lambda: bn.query(NETWORK, "A", level=95), "above 0 and below 1, got 95"),
        (lambda: bn.query(NETWORK, "A", {"B": {"yes": 0.99, "no": 0.01}}), "likelihood"),
        (lambda: bn.draw(NETWORK), "`path` must be given"),
        (lambda: bn.save(NETWORK, SAMPLES, "json"), "cannot write"),
    ],
)
def test_invalid_argument(call, message):
    with pytest.raises(bn.BnlearnError, match=message):
        call()


def test_numeric_types_are_converted():
    assert bn.sample(NETWORK, 1e2, seed=np.int8(1)).equals(bn.sample(NETWORK, 100, seed=1))


def test_negative_jobs_count_from_all_cores():
    assert [WorkerPool(jobs).thread_count for jobs in (-1, -1000)] == [count_cores(), 1]
    assert_same_cpts(bn.fit(DATA, jobs=-1), bn.fit(DATA, jobs=1))


def test_draw_writes_the_graph_of_a_network(tmp_path):
    bn.draw(NETWORK, tmp_path / "drawn.svg")
    bn.save(NETWORK, tmp_path / "saved.svg")
    assert (tmp_path / "drawn.svg").read_bytes() == (tmp_path / "saved.svg").read_bytes()


def test_structure_may_be_a_path():
    expected = bn.fit(SAMPLES / "data.csv", structure=NETWORK)
    for path in (SAMPLES / "data.bif", str(SAMPLES / "data.bif")):
        assert_same_cpts(bn.fit(SAMPLES / "data.csv", structure=path), expected)


def test_structure_may_be_a_networkx_graph():
    def fit_edges(graph):
        return list(map(str, bn.fit(DATA, structure=graph).edges))

    assert fit_edges(nx.DiGraph([("C", "A")])) == ["C → A"]
    assert fit_edges(nx.Graph([("A", "C")])) == ["A — C"]
    learned = bn.fit(DATA)
    assert fit_edges(learned.to_networkx()) == list(map(str, learned.edges))
    with pytest.raises(bn.BnlearnError, match="cycle"):
        fit_edges(nx.DiGraph(["AB", "BC", "CA"]))


@pytest.mark.parametrize(
    "convert",
    [
        lambda rows: pl.DataFrame(rows, ["x0", "x1"], orient="row"),
        lambda rows: np.array(rows, object),
        lambda rows: pd.DataFrame(rows).convert_dtypes().to_numpy(),
        list,
    ],
)
def test_classifier_accepts_text_with_missing_values(convert):
    rows = [[label, float(index % 7)] for index, label in enumerate(DATA.A)]
    rows[0][0] = rows[1][1] = None
    frame = pd.DataFrame(rows, columns=["x0", "x1"])
    expected = NetworkClassifier().fit(frame, DATA.B).predict_proba(frame)
    actual = NetworkClassifier().fit(convert(rows), DATA.B).predict_proba(convert(rows))
    np.testing.assert_allclose(actual, expected)


def test_every_validated_annotation_is_in_a_public_signature():
    annotations = {
        annotation.removesuffix(" | None")
        for name in FUNCTIONS
        for annotation in get_annotations(getattr(bn, name), format=Format.STRING).values()
    }
    assert annotations >= _VALIDATORS_BY_ANNOTATION.keys()
