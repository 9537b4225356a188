"""python -m tests.benchmarks.outputs record|check [PATTERN]: compare outputs across a change.

`record` stores the output of each command line in the scratch directory, and `check` runs those
that match PATTERN again. Numbers may differ by rounding error, and messages in their wording.
"""

import json
import math
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from bnlearn_cli.cli.main import main
from tests.benchmarks.harness import SCRATCH_DIRECTORY
from tests.support import ROOT

DIRECTORY = SCRATCH_DIRECTORY / "outputs"
PROSE_KEYS = {"notes", "summary"}
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]?\d+)?")

MODELS = {
    "shop": "fit export.csv",
    "asia": "fit asia.csv --bootstrap 4 --jobs 1",
    "plain": "fit deliveries.csv --no-refine --ess 10",
    "pag": "fit deliveries.csv --hidden-causes",
    "women": "fit whickham.csv --weight Women --tier Age --tier Smoker --tier Died",
    "kiosk": "fit kiosk.csv --time Date --lags 2",
    "study": "fit study.csv --tier z,g,w --tier x,dose",
    "sparse": "fit sparse.csv",
    "survey": "fit sparse.csv --sampling-weight k",
    "panel": "fit panel.csv",
    "trial": "fit trial.csv --intervened set",
    "items": "fit items.csv --factors",
    "classifier": "fit sparse.csv --target b",
    "regressor": "fit study.csv --target y",
    "given": "fit data.csv --structure data.bif",
}
JSON_COMMANDS = """
show shop.json; show shop.json --node Late; show pag.json; show oil.toml; show sparse.json --node y
show panel.json --node y; inspect export.csv; inspect panel.csv; inspect sparse.csv
dsep shop.json --x Promotion --y Service --given Late; cutset shop.json --x Season --y Late
explain shop.json --x Packaging --y Damaged --data export.csv; explain pag.json --x Late --y Rating
explain study.json --x z --y m; compare shop.json deliveries.bif; compare pag.json plain.json
test sparse.csv --x x --y y --given z; test panel.csv --x x --y y
entropy data.csv --x A,B --given C; test sparse.csv --x x --y b --sampling-weight k
check shop.json --data export.csv; check data.bif --data data.csv
check sparse.json --data sparse.csv; check panel.json --data panel.csv
check kiosk.json --data kiosk.csv; check items.json --data items.csv; check asia.bif --data asia.csv
query shop.json --target Damaged --given Packaging=box
query shop.json --target Damaged --do Packaging=box; query asia.json --target dysp --do smoke=yes
query asia.json --target lung,tub --given xray=yes; query study.json --target y --given 'z>0.3'
query study.json --target y --do x=True; query sparse.json --target y --given x=True
query sparse.json --target y --do m=1; query survey.json --target b
query panel.json --target y --given x=True; query items.json --target q0
query trial.json --target y --do x=True; query asia.bif --target lung --given dysp=yes
query plain.json --target Reorder --do Late=no; influence asia.json --target lung --given smoke=yes
influence study.json --target y; influence shop.json --target Late; decide oil.toml
decide oil.toml --given Test=yes,Result=diffuse; decide choice.toml
effect women.json --x Smoker --y Died --data whickham.csv; effect asia.json --x smoke --y dysp
effect asia.json --x smoke --y dysp --data asia.csv; effect study.json --x x --y y
effect pag.json --x Packaging --y Damaged --data deliveries.csv
effect deliveries.bif --x Late --y Rating; effect study.json --x x --y y --data study.csv
effect study.json --x x --y b --data study.csv --among treated
effect study.json --x dose --y y --data study.csv
effect study.json --x x --y y --data study.csv --by g
effect study.json --x x --y y --data study.csv --through m
effect sparse.json --x x --y y --data sparse.csv; effect --x x --y y --data study.csv --instrument w
effect --x x --y y --data sparse.csv --adjust z,g
effect --x x --y y --data panel.csv --adjust site_id; effect --x x --y b --data panel.csv --adjust z
effect --x g --y b --data sparse.csv --adjust z --sampling-weight k --among overlap
evaluate sparse.csv --target b --folds 3; evaluate study.csv --target y --folds 2
evaluate panel.csv --target g --folds 2; forecast kiosk.json --data kiosk.csv --steps 4
"""
OTHER_COMMANDS = """
predict shop.json --data export.csv --target Late; predict sparse.json --data sparse.csv --target y
predict sparse.json --data sparse.csv --fill --log-probability
predict regressor.json --data sparse.csv; predict classifier.json --data sparse.csv --fill
predict items.json --data items.csv; sample study.json --rows 50 --numbers
sample asia.json --rows 50 --given xray=yes; update asia.json --data asia.csv
update sparse.json --data study.csv; update data.bif --data data.csv
update panel.json --data panel.csv; update items.json --data items.csv; export kiosk.json
export regressor.json; export study.json --format toml; export shop.json --format bif
export oil.toml --format xdsl; export asia.json --format net; export asia.json --format xmlbif
export pag.json --format dagitty; export shop.json --format edges; export women.json --format dot
export shop.json --format html; export study.json --format html; export oil.toml --format html
export kiosk.json --format html; export pag.json --format html; export classifier.json --format html
export version-1.json; export version-2.json; export version-3.json
query version-1.json --target Flu --given Age=70; query version-3.json --target Age --given Flu=yes
"""


def list_commands():
    def split_lines(text):
        return [line.strip() for line in re.split("[;\n]", text) if line.strip()]

    json_commands = (f"{line} --json" for line in split_lines(JSON_COMMANDS))
    return [*MODELS.values(), *json_commands, *split_lines(OTHER_COMMANDS)]


def write_inputs():
    shutil.copytree(ROOT / "sample_data", ".", dirs_exist_ok=True)
    for path in (ROOT / "tests/formats").glob("version-*.json"):
        shutil.copy(path, ".")
    rng, row_count = np.random.default_rng(0), 900
    z, w, noise = rng.normal(size=(3, row_count))
    x = z + w + rng.normal(size=row_count) > 0
    m = x + rng.normal(size=row_count)
    study = pd.DataFrame({"z": z, "w": w, "x": x, "m": m, "y": np.sin(z) + x + m + noise})
    study["g"], study["dose"] = rng.choice([*"abc"], row_count), rng.poisson(np.exp(z / 2))
    study["b"] = study.y + rng.normal(size=row_count) > 1
    study = study.round(2)
    study.to_csv("study.csv", index=False)
    is_missing = rng.random(study.shape) < np.where(z > 0, 0.2, 0.05)[:, None]
    is_missing[:, 1] = False
    sparse = study.mask(is_missing).assign(k=rng.integers(1, 5, row_count))
    sparse.to_csv("sparse.csv", index=False)
    study.assign(k=sparse.k).to_csv("study.csv", index=False)
    site = np.arange(row_count) // 20
    panel = study.assign(site_id=site, y=(study.y + rng.normal(size=45)[site]).round(2))
    panel.to_csv("panel.csv", index=False)
    trial = study[["x", "g", "y", "b"]].assign(set=np.where(site % 2, "x", ""))
    trial.to_csv("trial.csv", index=False)
    items = {
        f"q{i}": np.digitize([z, w][i // 4] + rng.normal(0, 0.7, row_count), [-1, 0, 1])
        for i in range(8)
    }
    pd.DataFrame(items).to_csv("items.csv", index=False)
    utility_toml = "[utilities.Harm]\nrows = [{ when = { dysp = 'yes' }, value = -1 }]\ndefault = 0"
    Path("choice.toml").write_text(f"base = 'asia.json'\n[decisions.smoke]\n{utility_toml}")


def run_command(line):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    return {"status": result.exit_code, "output": result.stdout}


def parse_output(line, text):
    """Parse JSON as is, HTML into its sorted numbers, and other text into template and numbers."""
    if text.startswith("{"):
        return json.loads(text)
    if "html" in line:
        text = re.sub(
            r"(?s)<style.*?</style>|<script(?![^>]*json).*?</script>|sha256-\S+", "", text
        )
        return sorted(map(float, NUMBER.findall(text)))
    return [NUMBER.sub("#", text), list(map(float, NUMBER.findall(text)))]


def iter_differences(expected, actual, path=""):
    if isinstance(expected, dict) and isinstance(actual, dict) and [*expected] == [*actual]:
        for key, value in expected.items():
            if key not in PROSE_KEYS:
                yield from iter_differences(value, actual[key], f"{path}.{key}")
            elif key == "notes" and len(value) != len(actual[key]):
                yield f"{path}.{key}: {len(value)} notes became {len(actual[key])}"
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, pair in enumerate(zip(expected, actual, strict=True)):
            yield from iter_differences(*pair, f"{path}[{index}]")
    elif isinstance(expected, float) and isinstance(actual, float):
        if not math.isclose(expected, actual, rel_tol=1e-5, abs_tol=1e-8):
            yield f"{path}: {expected} became {actual}"
    elif expected != actual:
        yield f"{path}: {str(expected)[:150]} became {str(actual)[:150]}"


def record_outputs():
    write_inputs()
    model_names = {line: name for name, line in MODELS.items()}
    outputs = {}
    for line in list_commands():
        outputs[line] = run_command(line)
        if outputs[line]["status"]:
            print(f"exit status {outputs[line]['status']}: {line}")
        if line in model_names:
            Path(f"{model_names[line]}.json").write_text(outputs[line]["output"])
    Path("outputs.json").write_text(json.dumps(outputs))


def check_outputs(pattern=""):
    outputs = json.loads(Path("outputs.json").read_text())
    lines, changed_count = [line for line in outputs if re.search(pattern, line)], 0
    for line in lines:
        expected, actual = (
            [result["status"], parse_output(line, result["output"])]
            for result in (outputs[line], run_command(line))
        )
        if differences := list(iter_differences(expected, actual)):
            changed_count += 1
            print(f"{line}: {len(differences)} differences", *differences[:3], sep="\n  ")
    print(f"{changed_count} of {len(lines)} outputs changed")
    sys.exit(changed_count > 0)


if __name__ == "__main__":
    DIRECTORY.mkdir(parents=True, exist_ok=True)
    os.chdir(DIRECTORY)
    {"record": record_outputs, "check": check_outputs}[sys.argv[1]](*sys.argv[2:])
