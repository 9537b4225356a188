"""Notes keep their kind, and errors name keywords in Python and options in the CLI."""

import ast
import pickle
import re

import click
import numpy as np
import pytest

import bnlearn_cli as bn
from bnlearn_cli.cli.keywords import replace_keywords_with_options
from bnlearn_cli.cli.main import main
from bnlearn_cli.formats.stored_notes import restore_notes
from bnlearn_cli.notes import NoteKind
from tests.support import ROOT, build_dependent_pair, simulate_chain


@pytest.fixture
def click_context():
    with click.Context(main):
        yield


def test_note_kind_survives_serialization(tmp_path):
    network = bn.fit(build_dependent_pair().assign(K="k", ID=range(100)))
    bn.save(network, tmp_path / "model.json")
    for notes in (
        bn.load(tmp_path / "model.json").notes,
        pickle.loads(pickle.dumps(network.notes)),
    ):
        assert list(notes) == list(network.notes)
        assert [note.kind for note in notes] == [NoteKind.EXCLUDED_COLUMNS, NoteKind.CONSTANTS]


def test_note_identifiers_are_unique():
    assert len({kind.identifier for kind in NoteKind}) == len(NoteKind)


@pytest.mark.usefixtures("click_context")
def test_note_templates_name_keywords_that_map_to_options():
    texts = [f"{kind.template} {kind.advice}" for kind in NoteKind]
    assert [text for text in texts if re.search(r"--[a-z]", text)] == []
    assert [text for text in texts if "`" in replace_keywords_with_options(text)] == []


@pytest.mark.parametrize(
    "text",
    [
        "Read the text as cp1252. `encoding` overrides that.",
        "Read the text as cp1252 (--encoding overrides).",
    ],
)
def test_restore_notes_separates_current_and_legacy_advice(text):
    [note] = restore_notes([text], ["encoding"])
    assert (note, note.kind, note.statement) == (
        text,
        NoteKind.ENCODING,
        "Read the text as cp1252.",
    )


@pytest.mark.usefixtures("click_context")
def test_errors_name_keywords_in_api_and_options_in_cli(run):
    with pytest.raises(
        bn.BnlearnError, match="`pseudo_count` sets the prior, so it takes no `ess`"
    ):
        bn.fit(build_dependent_pair(), pseudo_count=1, ess=1)
    assert "takes no --ess" in run("fit data.csv --pseudo-count 1 --ess 1", 2).stderr
    assert (
        replace_keywords_with_options("`header=False`, `weight='n'` or `odd`")
        == "--no-header, --weight n or `odd`"
    )


@pytest.mark.usefixtures("click_context")
def test_library_errors_name_keywords_that_map_to_options():
    texts = [
        node.value
        for path in (ROOT / "bnlearn_cli").rglob("*.py")
        if path.parent.name != "cli"
        for call in ast.walk(ast.parse(path.read_text()))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "").endswith("Error")
        for node in ast.walk(call)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(texts) > 100
    assert [text for text in texts if re.search(r"--[a-z]", text)] == []
    assert [
        text for text in texts if re.search(r"`\w+`", replace_keywords_with_options(text))
    ] == []


def test_em_nonconvergence_adds_note(monkeypatch):
    data = simulate_chain("ABC", rows=20_000)
    data = data.mask(np.random.default_rng(0).random(data.shape) < 0.9)
    assert NoteKind.EM_NOT_CONVERGED not in [
        note.kind for note in bn.fit(data, structure=["AB", "BC"]).notes
    ]
    monkeypatch.setattr("bnlearn_cli.parameters.em._CYCLE_COUNT_BOUNDS", (1, 1))
    assert NoteKind.EM_NOT_CONVERGED in [
        note.kind for note in bn.fit(data, structure=["AB", "BC"]).notes
    ]
