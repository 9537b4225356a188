"""Missing-value codes, third-party file formats and frequency tables."""

import bz2
import gzip
import json
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest

import bnlearn_cli as bn
from bnlearn_cli.data import numbers
from bnlearn_cli.formats.registry import parse_model
from bnlearn_cli.report.writers import render_model
from tests.support import read_dataset

RNG = np.random.default_rng(0)
AGES = RNG.integers(18, 96, 300).astype(float)


def read_with_options(source, **options):
    return read_dataset(source, bn.ReadOptions(**options))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGES, [-999]),
        (AGES, [998, 999]),
        (AGES * 1000, [-99]),
        (AGES % 5 + 1, [99]),
        (AGES % 5, [-9]),
        (AGES / 7, [8888]),
    ],
)
def test_conventional_outlying_code_is_missing(values, codes):
    frame = pd.DataFrame({"x": [*values, *codes]})
    data = read_with_options(frame)
    assert np.nanmean(data.get_numeric_values("x")) == pytest.approx(values.mean())
    assert any("Treated as missing values" in note for note in data.notes)
    assert not read_with_options(frame, not_missing=codes).has_missing
    updated = bn.update(bn.fit(frame), frame)
    assert bn.query(updated, "x").mean == pytest.approx(values.mean(), rel=0.01)


def test_other_outlier_is_kept_with_note_and_inlying_code_is_valid():
    with_outlier = read_with_options(pd.DataFrame({"x": [*AGES, 5230]}))
    assert not with_outlier.has_missing
    assert any("extreme outlier" in note for note in with_outlier.notes)
    assert not read_with_options(pd.DataFrame({"x": [*AGES, 99]})).notes


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_labelled_codes_and_scales(tmp_path, write):
    frame = pd.DataFrame(
        {"age": [*AGES, 99], "sat": [*(AGES % 7 + 1), 9], "agree": [*(AGES % 2), -1]}
    ).astype(int)
    labels = {
        "age": {99: "Refused"},
        "sat": {1: "Low", 7: "High", 9: "Don't know"},
        "agree": {0: "no", 1: "yes", -1: "Not asked"},
    }
    write(frame, tmp_path / "d", variable_value_labels=labels)
    data = read_with_options(tmp_path / "d")
    assert data.get_complete_mask().tolist() == [True] * 300 + [False]
    assert np.nanmean(data.get_numeric_values("age")) == pytest.approx(AGES.mean())
    assert np.nanmean(data.get_numeric_values("sat")) == pytest.approx(np.mean(AGES % 7 + 1))
    assert data.variables[2].states == ("no", "yes")


def test_nominal_measurement_level_is_unordered(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"region": AGES % 12}), tmp_path / "d", variable_measure={"region": "nominal"}
    )
    assert not read_with_options(tmp_path / "d").variables[0].ordered


def test_single_precision_values_and_out_of_range_dates(tmp_path):
    frame = pd.DataFrame(
        {"dose": np.float32([0.1, 0.2, 0.3] * 9), "day": np.int32([0, 366, 4_000_000] * 9)}
    )
    frame[["dose"]].to_stata(tmp_path / "single.dta", write_index=False)
    assert read_with_options(tmp_path / "single.dta").variables[0].states == ("0.1", "0.2", "0.3")
    pyreadstat.write_dta(frame[["day"]], tmp_path / "far.dta", variable_format={"day": "%td"})
    assert set(read_with_options(tmp_path / "far.dta").variables[0].states) > {
        "1960-01-01",
        "1961-01-01",
    }
    assert (
        "1971-01-02"
        in read_with_options(pa.table({"day": pa.array(frame.day, pa.date32())}))
        .variables[0]
        .states
    )


@pytest.mark.parametrize(
    "write", [pyreadstat.write_xport, pyreadstat.write_por, pd.DataFrame.to_feather]
)
def test_sas_portable_and_arrow_files(tmp_path, write):
    frame = pd.DataFrame({"AGE": AGES, "ARM": ["a", "b"] * 150})
    write(frame, tmp_path / "d")
    assert (
        read_with_options(tmp_path / "d").compute_digest()
        == read_with_options(frame).compute_digest()
    )


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1", mtime=0), ".rds"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3", mtime=0), ".rda"),
        (bz2.compress(b"A,B\n1,2\n"), "bzip2"),
        (pickle.dumps([1]), "pickle"),
        (b'[{"A": 1, "B": 2}]', "JSON"),
        (b"SQLite format 3\0", "SQLite"),
    ],
)
def test_error_names_unsupported_format(tmp_path, content, name):
    (tmp_path / "d").write_bytes(content)
    with pytest.raises(bn.BnlearnError, match=name):
        read_with_options(tmp_path / "d")


@pytest.mark.parametrize(
    "rows", ["x,1,{2}\ny,2", "x\t1 % one\nx 1\ny,2,", "{0 x, 1 1}, {2}\n'y', 2"]
)
def test_arff_syntax_variants_accepted_by_weka(tmp_path, rows):
    (tmp_path / "d").write_text(
        f"@relation r\n@attribute a {{x,y}} % two\n@attribute b real [0, 9]\n@data\n{rows}\n"
    )
    assert sorted(read_with_options(tmp_path / "d").codes.T.tolist()) == [[0, 0], [0, 0], [1, 1]]


@pytest.mark.parametrize("name_template", ["reg{}", "reg.{}", "regR{}"])
def test_indicators_are_merged_for_any_name_template(name_template):
    frame = pd.DataFrame(
        {name_template.format(level): 1 * (level == AGES % 4) for level in range(4)}
    )
    (variable,) = read_with_options(frame).variables
    assert (len(variable.states), variable.ordered) == (4, False)


@pytest.mark.parametrize(
    "command",
    [
        "fit {} --bootstrap 2 --jobs 1",
        "fit {} --target t",
        "evaluate {} --target t --folds 2 --json",
        "test {} --x t --y y --given z --json",
        "effect --data {} --x t --y y --adjust z --json",
        "check lines.json --data {} --json",
        "update lines.json --data {}",
    ],
)
def test_frequency_table_matches_expanded_rows(run, command):
    rng = np.random.default_rng(1)
    frequency_table = pd.DataFrame(
        {
            "z": rng.normal(size=80).round(2),
            "t": rng.choice([*"ab"], 80),
            "score": rng.integers(40, size=80),
        }
    )
    frequency_table["y"] = (
        frequency_table.z + (frequency_table.t == "a") + rng.normal(size=80)
    ).round(2)
    frequency_table = frequency_table.mask(rng.random(frequency_table.shape) < 0.1).assign(
        n=rng.integers(5, size=80)
    )
    frequency_table.to_csv("lines.csv", index=False)
    frequency_table.loc[frequency_table.index.repeat(frequency_table.n)].drop(columns="n").to_csv(
        "rows.csv", index=False
    )
    bn.save(bn.fit("rows.csv"), "lines.json")
    results = [
        json.loads(run(command.format(data)).stdout)
        for data in ("lines.csv --weight n", "rows.csv")
    ]
    for result in results:
        assert "clustered by" not in str(result)
        result.pop("origin", None)
        result.pop("notes", None)
    assert results[0] == results[1]


def test_predict_uses_weights_and_accepts_its_output_as_input(run):
    pd.DataFrame({"x": [*"aabb"], "y": [*"nyny"], "n": [90, 10, 10, 90]}).to_csv(
        "lines.csv", index=False
    )
    run("fit lines.csv --weight n -o lines.json")
    command = "predict lines.json --target y --keep --data"
    assert "200 rows: accuracy 0.900" in run(f"{command} lines.csv --weight n -o once.csv").stderr
    assert run(f"{command} once.csv").stdout.splitlines()[0] == "x,y,n,predicted y,P(y=n),P(y=y)"
    run(f"{command} lines.csv --weight absent", status=2)


@pytest.mark.parametrize(
    "text",
    [
        "dag { S [selected]; X -> S; Y -> S; X -> Y }",
        "dag { S [selected]; A [latent]; B [latent]; A -> X; A -> S; B -> S; B -> Y; X -> Y }",
        'dag { U [latent="1"]; U -> X; U -> Y; X -> Y }',
        "pag { U [latent]; U -> X; U -> Y; X -> Y; A @-> U; B @-> X }",
        "mag { X -> Y }",
        "Graph Nodes:\nX;Y;[S]\n\nGraph Edges:\n1. X --> Y\n2. X --> S\n3. Y --> S",
        'digraph "a: b" { U [observed=no]; U -> X; U -> Y; X -> Y }',
    ],
)
def test_imported_latent_and_selection_attributes_block_identification_and_round_trip(text):
    graph = parse_model(text.encode(), bn.load)
    assert not bn.effect(graph, "X", "Y").identified
    for format in ("dagitty", "dot", "edges") if "mag" not in text else ("dagitty",):
        restored = parse_model(render_model(graph, format), bn.load)
        assert (list(restored.selected), list(restored.unobserved)) == (
            list(graph.selected),
            list(graph.unobserved),
        )
        assert not bn.effect(restored, "X", "Y").identified


def test_adjustment_blocks_path_opened_by_selection():
    graph = parse_model(
        b"dag { S [selected]; B [latent]; A -> X; A -> S; B -> S; B -> Y; X -> Y }", bn.load
    )
    assert bn.effect(graph, "X", "Y").adjustment_sets == [["A"]]


def test_tetrad_forbidden_edge_groups(tmp_path):
    (tmp_path / "k.txt").write_text("/knowledge\nforbiddengroup\na b\nc\n")
    assert bn.Knowledge.from_file(tmp_path / "k.txt").forbidden == [("a", "c"), ("b", "c")]


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [("9.50-", ".", -9.5), ("1.200,5-", ",", -1200.5), ("(90)", ".", -90)],
)
def test_accounting_notation_parses_as_negative(text, decimal, expected):
    assert numbers.parse_number(text, decimal) == expected
