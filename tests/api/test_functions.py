"""Properties shared by all public functions."""

import inspect

import pytest

import bnlearn_cli as bn
from bnlearn_cli.report.writers import render_model
from tests.support import SAMPLES, build_dependent_pair

FUNCTIONS = [name for name in bn.__all__ if name.islower()]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_parameter_is_described(name):
    function = getattr(bn, name)
    assert all(
        f"  {parameter}: " in function.__doc__
        for parameter in inspect.signature(function).parameters
    )


@pytest.mark.parametrize(
    "line",
    [
        "fit data.csv",
        "dsep model.json --x A --y B",
        "cutset model.json --x A --y B",
        "explain model.json --x A --y B",
        "query model.json --target A",
        "predict model.json --data data.csv --target A",
        "sample model.json --rows 1",
        "update model.json --data data.csv",
        "check model.json --data data.csv",
        "compare model.json data.bif",
        "test data.csv --x A --y B",
        "entropy data.csv --x A",
        "inspect data.csv",
    ],
)
def test_each_command_calls_its_api_function(run, monkeypatch, line):
    def raise_error(*_, **__):
        raise bn.BnlearnError("the public function")

    monkeypatch.setitem(vars(bn), line.split()[0], raise_error)
    assert "the public function" in run(line, 1).stderr


def test_functions_propagate_reader_notes_and_reject_conflicting_options():
    data = build_dependent_pair().assign(A=lambda frame: frame.A.mask(frame.index == 0))
    assert "A 1" in bn.test(data, "A", "B").notes[0]
    assert "A 1" in bn.entropy(data, "A").notes[0]
    with pytest.raises(bn.BnlearnError, match="takes no `ess`"):
        bn.fit(data, pseudo_count=1, ess=1)


def test_table_is_reusable_and_binned_lazily():
    path = SAMPLES / "export.csv"
    table, network = bn.read(path), bn.fit(path)
    for bins in (2, 7):
        binned_network = bn.fit(table, structure=[], reading=bn.ReadOptions(bins=bins))
        assert binned_network.shape(["Distance"]) == (bins,)
    assert render_model(bn.fit(table), "json") == render_model(network, "json")
    assert bn.predict(network, table, "Late").equals(bn.predict(network, path, "Late"))
