"""python -m tests.benchmarks [PART...]: run benchmarks and update docs/benchmarks.md."""

import re
import sys
from importlib import import_module

from tests.benchmarks.harness import describe_hardware
from tests.support import ROOT

PARTS = (
    "arrows",
    "inspection",
    "peers",
    "first_run",
    "startup",
    "commands",
    "robustness",
    "prediction",
    "effects",
    "questions",
    "series",
    "factors",
    "decisions",
    "strength",
)
PAGE = ROOT / "docs/benchmarks.md"

for part in sys.argv[1:] or PARTS:
    if part not in PARTS:
        sys.exit(f"unknown part {part!r}; choose from {', '.join(PARTS)}")
    results = import_module(f"tests.benchmarks.{part}").run_benchmark()
    print(results)
    for name, text in ((part, results), ("hardware", describe_hardware())):
        before, _, after = re.split(
            rf"(?s)(<!-- {name} -->.*?<!-- end -->)", PAGE.read_text("utf-8")
        )
        PAGE.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- end -->{after}", "utf-8")
