"""Inspection of inferred column types, and schemas that override them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from tests.support import SAMPLES, SPECIAL_CHARACTER_NAMES, assert_same_cpts, simulate_chain

DATA = pd.DataFrame(
    {
        "Age": [*range(10, 89), -999.0] * 2,
        "Mood": ["low", "High", "medium", "-9"] * 40,
        "Note": ["a", "b"] * 80,
    }
)
SCHEMA = {
    "Age": {"cuts": [18, 45, 65], "missing": ["-999"]},
    "Mood": {"type": "ordered", "states": ["low", "medium", "high"], "missing": [-9]},
    "Note": {"type": "skip"},
}


def test_schema_overrides_inference_and_is_stored_in_model(tmp_path):
    bn.save(bn.fit(DATA, structure=[], reading=bn.ReadOptions(schema=SCHEMA)), tmp_path / "m.json")
    model = bn.load(tmp_path / "m.json")
    age, mood = model.variables
    assert (age.bins, mood.states, mood.ordered) == ((18, 45, 65), ("low", "medium", "high"), True)
    assert model.origin.left_out == {"Note": "as asked"}
    updated = bn.update(model, DATA.astype(str))
    assert updated.variables == model.variables
    assert "Age 2, Mood 40" in updated.notes[-2]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[columns.age]", "did you mean 'Age'"),
        ("[Age]", r"\[columns.Age\]"),
        ("[columns.Age]\ncut = [1]", "unknown key 'cut'"),
        ("[columns.Age]\ncuts = [5, 1]", "that rise"),
        ('[columns.Age]\ntype = "numeric"', "numeric"),
        ('[columns.Age]\ntype = "category"\ncuts = [1]', "cuts need"),
        ('[columns.Mood]\nstates = ["low"]', "has -9, High, medium, which its states lack"),
        ('[columns.Note]\ntype = "number"', "no numbers"),
        ("[columns.Age", "schema.toml"),
    ],
)
def test_invalid_schema_error_names_the_cause(tmp_path, toml, message):
    (tmp_path / "schema.toml").write_text(toml)
    with pytest.raises(bn.BnlearnError, match=message):
        bn.fit(DATA, reading=bn.ReadOptions(schema=tmp_path / "schema.toml"))


def test_schema_written_by_inspect_reproduces_default_fit(run, working_directory):
    shutil.copy(SAMPLES / "export.csv", ".")
    simulate_chain(SPECIAL_CHARACTER_NAMES).to_csv("names.csv", index=False)
    for data in ("export.csv", "names.csv"):
        run(f"inspect {data} -o schema.toml")
        text = run(f"fit {data} --schema {working_directory}/schema.toml").stdout
        Path("again.json").write_text(text, "utf-8")
        assert_same_cpts(bn.load("again.json"), bn.fit(data))
        assert str(working_directory) not in text
    columns = json.loads(run("inspect export.csv --bins Distance=5,50 --json").stdout)["columns"]
    assert (columns[0]["type"], columns[0]["reason"]) == ("skip", "identifiers or free text")
    assert [column["cuts"] for column in columns if column["type"] == "number"] == [[5, 50]]


def test_missing_value_token_matches_by_value_in_every_command():
    options = bn.ReadOptions(missing="-999")
    data = DATA.astype(str).assign(
        Note=np.random.default_rng(0).permutation(["a", "b", "NA", "b"] * 40)
    )
    model = bn.fit(data, reading=options)
    for notes in (
        model.notes,
        bn.update(model, data).notes[len(model.notes) :],
        bn.predict(model, data, "Mood").attrs["notes"],
        bn.check(model, data).notes,
        bn.test(data, "Age", "Note", reading=options).notes,
    ):
        assert "Missing values: Age 2, Note 40. No row is dropped." in notes


def test_notes_and_errors_concern_only_the_columns_used():
    data = simulate_chain("AB", 100).assign(
        ID=range(100), Pay=[f"{n:,}" for n in range(500, 4500, 40)], X=np.nan
    )
    assert bn.test(data, "A", "B").notes == bn.entropy(data, "A").notes == []
    assert "`decimal=" in bn.inspect(data).columns[3].reason


def test_predict_outputs_one_row_per_input_row(run):
    rows = ["(yes or no),(yes or no)", *["yes,no", "no,no"] * 9, ",", "A,B", "yes,yes", ","]
    Path("cases.csv").write_text("\n".join(["A,B", *rows[1:]]))
    predictions = run("predict model.json --data cases.csv --target C").stdout.splitlines()[1:]
    assert len(predictions) == len(rows) - 1
    assert predictions[-2].startswith("yes")
    Path("cases.csv").write_text("\n".join(["A,B", *rows]))
    assert len(
        run("predict model.json --data cases.csv --target C").stdout.splitlines()[1:]
    ) == len(rows)
