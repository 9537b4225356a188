"""Run time with a cold and a warm JIT cache."""

from tempfile import TemporaryDirectory

from tests.benchmarks.harness import BNLEARN, format_markdown_table, time_process
from tests.support import SAMPLES

CASES = {
    "Categories": ["fit", SAMPLES / "asia.csv"],
    "Ratings and categories": ["fit", SAMPLES / "deliveries.csv"],
    "Numbers, ratings, categories and gaps": ["fit", SAMPLES / "export.csv"],
    "A query": ["query", SAMPLES / "asia.bif", "--target", "lung"],
}


def run_benchmark():
    rows = []
    for name, arguments in CASES.items():
        with TemporaryDirectory() as cache_directory:
            command = ["env", f"NUMBA_CACHE_DIR={cache_directory}", BNLEARN, *arguments]
            rows.append([name, *(f"{time_process(command)[1]:.1f}" for _ in range(2))])
    return format_markdown_table(["Seconds", "First", "Second"], rows)
