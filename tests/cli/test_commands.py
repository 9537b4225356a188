import csv
import io
import json
import shutil
from pathlib import Path

import pytest

import bnlearn_cli as bn
from bnlearn_cli.cli.main import COMMANDS
from tests.support import ROOT, SPECIAL_CHARACTER_NAMES, build_frequency_frame, simulate_chain


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dsep model.json --x A --y B --given C", {"separated": True, "path": None}),
        ("dsep data.bif --x A --y B", {"separated": False, "path": ["A", "C", "B"]}),
        ("cutset model.json --x A --y B", {"cutset": ["C"]}),
        ("cutset model.json --x A,C --y B", {"cutset": None}),
        ("test data.csv --x A --y B --given C", {"verdict": "independent", "df": 2, "rows": 1000}),
        ("entropy data.csv --x A,B --x C", {"entropy": pytest.approx(1.6546, abs=0.05)}),
        ("compare model.json data.bif", {"shd": 0, "missing": [], "extra": [], "turned": []}),
        ("check data.bif --data data.csv", {"i_map": True, "minimal": True, "parameters": 5}),
        ("explain model.json --x A --y B", {"kind": "conditionally independent", "cutset": ["C"]}),
        ("show data.bif --node C", {"children": ["A", "B"], "cpt": [[0.4, 0.6]], "counts": None}),
        ("show model.json", {"nodes": ["A", "B", "C"], "rows": 1000}),
        ("predict model.json --data data.csv --target A", {"states": ["no", "yes"]}),
    ],
)
def test_json_output_has_expected_fields(run, line, expected):
    answer = json.loads(run(f"{line} --json").stdout)
    assert {key: answer[key] for key in expected} == expected


def test_query_json_output_has_distribution(run):
    answer = json.loads(run("query data.bif --target B --given A=no --do C=yes --json").stdout)
    assert answer["distribution"][0] == {"states": {"B": "yes"}, "probability": pytest.approx(0.7)}


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("fit nowhere.csv", 1, "nowhere.csv: No such file"),
        ("fit .", 1, "directory"),
        ("fit data.csv -o data.csv", 2, "is an input"),
        ("fit data.csv -o edges.txt", 2, "names no format"),
        ("export model.json -o model.jsno", 2, "names no format"),
        ("export model.json -o model.json --format bif", 2, "is an input"),
        ("update model.json --data data.csv -o model.json --format dot", 2, "is an input"),
        ("sample model.json --rows 1 -o rows.xlsx", 2, "should end in .csv"),
        ("fit data.csv --bins A=one", 2, "Age=18,45,65"),
        ("fit data.csv -o no/model.json", 1, "no such directory"),
        ("fit data.csv --ess 1 --pseudo-count 1", 2, "takes no --ess"),
        ("fit data.csv --pseudo-count nan", 2, "--pseudo-count"),
        ("fit data.csv --encoding klingon", 2, "unknown encoding"),
        ("fit data.csv --require A c", 2, "did you mean 'C'"),
        ("fit data.csv --knowledge nowhere.toml", 1, "nowhere.toml"),
        ("dsep model.json --x A --y b", 2, "did you mean 'B'"),
        ("dsep model.json --x A --y B --given A", 2, "'A' is in both x and given"),
        ("dsep data.csv --x A --y B", 1, "use bnlearn fit"),
        ("dsep --x A --y B", 2, "bnlearn fit"),
        ("test data.csv --x A --y A", 2, "'A' is in both"),
        ("query model.json --target A --given B=yess", 2, "did you mean 'yes'"),
        ("query model.json --target A --given B", 2, "needs a state"),
        ("query model.json --target A --do B=yes,B=no", 2, "two states"),
        ("query model.json --target A --given B=yes --do B=no", 2, "in both"),
        ("predict model.json --data data.csv --target A -o data.csv", 2, "is an input"),
        ("fit data.csv --structure data.bif -o data.bif", 2, "is an input"),
        ("test data.csv --x A --y B --epsilon -1", 2, "--epsilon must be"),
        ("update - --data -", 2, "cannot both"),
    ],
)
def test_invalid_input_prints_one_line_error(run, line, status, message):
    result = run(line, status)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_query_prints_parsed_evidence(run):
    Path("ages.csv").write_text(
        "Age,Job,Old\n" + "".join(f"{n / 4},{'abc'[n % 3]},{n >= 200}\n" for n in range(400))
    )
    run("fit ages.csv --bins 4 -o ages.json")
    output = run(
        "query ages.json --target Old --given 'Age>=25,Job=a,Job=c' --given 'Age < 75'"
    ).stdout
    assert output.startswith("Given Age = 25 to <50 or 50 to <75, Job = a or c\n")
    rows = run("sample ages.json --rows 50 --given 'Age>=75,Job=b'").stdout.splitlines()
    assert {row.rpartition(",")[0] for row in rows[1:]} == {">=75,b"}
    assert (
        run("sample ages.json --rows 1 --given 'Age=>75' --numbers")
        .stdout.splitlines()[1]
        .startswith("87.375,")
    )
    assert "Mean 74." in run("query ages.json --target Age --given Old=True,Job=a,b").stdout


def test_only_model_in_working_directory_is_default(run):
    shutil.copy("model.json", "one.bn.json")
    assert run("dsep --x A --y B --given C").stderr == "Using one.bn.json\n"
    assert "is an input" in run("sample --rows 1 -o one.bn.json", 2).stderr
    shutil.copy("model.json", "two.bn.json")
    assert "one.bn.json, two.bn.json" in run("dsep --x A --y B", 2).stderr


def test_stdin_is_read_and_quiet_still_prints_notes(run):
    text = (
        build_frequency_frame("AB", {"nn": 30, "yy": 30}).assign(ID=range(60)).to_csv(index=False)
    )
    result = run("fit - --quiet", stdin=text)
    assert "Excluded ID" in result.stderr
    assert run("dsep - --x A --y B", stdin=result.stdout).stdout.startswith("connected")


def test_interrupted_write_preserves_existing_file(run, working_directory, monkeypatch):
    def interrupt_write(file, *_):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("bnlearn_cli.cli.sample.write_csv", interrupt_write)
    before = {path: path.read_bytes() for path in working_directory.iterdir()}
    run("sample model.json --rows 5 -o data.csv", 130)
    run("fit data.bif -o model.json", 1)
    assert {path: path.read_bytes() for path in working_directory.iterdir()} == before


def test_special_character_names_are_parsed_and_printed_verbatim(run):
    bn.save(bn.fit(simulate_chain(SPECIAL_CHARACTER_NAMES)), "names.json")
    output = run("show names.json").stdout
    assert all(name in output for name in SPECIAL_CHARACTER_NAMES)
    answer = run(
        ["query", "names.json", "--target", "[red]x", "--given", "p, q=a=b,a:b=(0, 5],=NOW()==1+1"]
    )
    assert "[bold]" in answer.stdout
    assert (
        run(["dsep", "names.json", "--x", "p, q", "--y", "node,a:b", "--given", "%1"]).stdout
        == "separated\n"
    )


def test_control_characters_in_names_are_escaped(run):
    Path("odd.json").write_text(Path("model.json").read_text().replace('"A"', '"\\u001b[2JA"'))
    assert "\\x1b[2JA" in run("show odd.json").stdout


def test_csv_output_escapes_formulas_and_round_trips(run):
    model = bn.fit(simulate_chain(SPECIAL_CHARACTER_NAMES))
    bn.save(model, "names.json")
    run("sample names.json --rows 200 -o drawn.csv")
    predicted = run("predict names.json --data drawn.csv --target =NOW()").stdout
    for text in (Path("drawn.csv").read_text("utf-8"), predicted):
        assert not any(cell[0] in "=+-@" for row in csv.reader(io.StringIO(text)) for cell in row)
    assert bn.fit("drawn.csv").variables == model.variables


@pytest.mark.parametrize("text", ["A,B\nyes,yes\n,\nno,no\n", "A\nyes\n\nno\n\n"])
def test_predictions_stay_aligned_with_all_missing_rows(run, text):
    result = run("predict data.bif --data - --target C", stdin=text)
    assert [line.split(",")[0] for line in result.stdout.splitlines()] == ["C", "yes", "no", "no"]


MODEL_COMMANDS = {
    "show": "--node Age",
    "export": "--format html",
    "dsep": "--x Age --y Flu",
    "cutset": "--x Age --y Cough",
    "explain": "--x Flu --y Cough --data rows.csv",
    "query": "--target Flu --given Age=70 --do Jab=x",
    "predict": "--data rows.csv --target Flu",
    "sample": "--rows 3",
    "update": "--data rows.csv",
    "check": "--data rows.csv",
    "compare": "old.json",
    "influence": "--target Flu",
    "effect": "--x Flu --y Cough",
}


@pytest.mark.parametrize(
    "command",
    sorted(set(COMMANDS) - {"fit", "test", "entropy", "inspect", "evaluate", "forecast", "decide"}),
)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_command_loads_earlier_format_versions(run, command, version):
    shutil.copy(ROOT / f"tests/formats/version-{version}.json", "old.json")
    Path("rows.csv").write_text("Age,Jab,Flu,Cough\n34,x,no,no\n71,,yes,-\n")
    assert run(f"{command} old.json {MODEL_COMMANDS[command]}").stdout


@pytest.mark.parametrize("version", [1, 2, 3])
def test_diagram_can_extend_earlier_format_versions(run, version):
    shutil.copy(ROOT / f"tests/formats/version-{version}.json", "old.json")
    utility_toml = (
        "[utilities.Harm]\nrows = [{ when = { Cough = 'yes' }, value = -1 }]\ndefault = 0"
    )
    Path("more.toml").write_text(f"base = 'old.json'\n[decisions.Flu]\n{utility_toml}")
    assert "optimal" in run("decide more.toml").stdout


@pytest.mark.parametrize(("version", "release"), [(1, "0.1.0"), (2, "0.2.0"), (3, "0.3.0")])
def test_format_migration_is_lossless(run, version, release):
    old_path = ROOT / f"tests/formats/version-{version}.json"
    migrated = json.loads(run(["export", str(old_path)]).stdout)
    assert contains_json(migrated, json.loads(old_path.read_text("utf-8")) | {"version": 4})
    assert migrated["origin"]["learned_with"] == release
    assert "gaps" in migrated["origin"]["note_kinds"]
    assert bn.load("model.json").origin.learned_with == bn.__version__


def contains_json(actual, expected):
    """Return whether `actual` recursively contains every key and value of `expected`."""
    if isinstance(expected, dict):
        return all(contains_json(actual[key], expected[key]) for key in expected)
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(
            map(contains_json, actual, expected, strict=True)
        )
    return actual == expected


@pytest.mark.parametrize(
    "line",
    [
        "show edges.csv --node A",
        "show edges.csv --node A --json",
        "export edges.csv --format svg",
        "dsep edges.csv --x A --y B",
        "explain edges.csv --x A --y C --data data.csv",
        "check edges.csv --data data.csv",
        "compare edges.csv model.json",
    ],
)
def test_graph_only_commands_accept_edge_list(run, line):
    Path("edges.csv").write_text("from,to\nC,A\nC,B\n")
    assert run(line).stdout
