"""Subprocess tests: terminals, pipes, signals, imports and caches."""

import os
import pty
import select
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support import SAMPLES

pytestmark = pytest.mark.usefixtures("working_directory")
ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "TERM": "xterm",
}


def run_shell(line):
    return subprocess.run(
        line, shell=True, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def start_in_terminal(*arguments):
    master_fd, slave_fd = pty.openpty()
    process = subprocess.Popen(
        arguments,
        env=ENVIRONMENT,
        stdin=slave_fd,
        stdout=slave_fd,
        stderr=slave_fd,
        start_new_session=True,
    )
    os.close(slave_fd)
    return process, master_fd


def read_terminal(master_fd, until=None):
    output = b""
    with suppress(OSError):  # The slave side of the pty has closed.
        while (
            not (until and until in output)
            and select.select([master_fd], [], [], 60)[0]
            and (chunk := os.read(master_fd, 4096))
        ):
            output += chunk
    return output.decode(errors="replace")


def run_in_terminal(line):
    process, master_fd = start_in_terminal(*line.split())
    text = read_terminal(master_fd)
    os.close(master_fd)
    return process.wait(), text


def test_fit_and_dsep_use_default_model_path_in_terminal():
    for _ in range(2):  # The second run replaces the first one's model.
        status, text = run_in_terminal("bnlearn fit data.csv")
        assert status == 0
        assert "3 variables and 2 edges" in text
        assert "Saved the model as data.bn.json" in text
    assert run_in_terminal("bnlearn dsep --x A --y B --given C") == (
        0,
        "Using data.bn.json\r\nseparated\r\n",
    )


def test_default_output_never_overwrites_unrelated_file():
    Path("data.bn.json").write_text("{}")
    assert run_in_terminal("bnlearn fit data.csv")[0] == 1
    assert Path("data.bn.json").read_text() == "{}"


def test_default_output_never_overwrites_updated_model():
    run_shell("cp model.json data.bn.json; bnlearn update --data data.csv -o data.bn.json")
    status, text = run_in_terminal("bnlearn fit data.csv")
    assert (status, "was updated with additional data" in text) == (1, True)
    assert '"rows": 2000' in Path("data.bn.json").read_text()


def test_commands_work_in_pipelines():
    assert (
        run_shell("bnlearn fit data.csv | bnlearn dsep --x A --y B --given C").stdout
        == "separated\n"
    )
    assert run_shell("bnlearn dsep --x A --y B < model.json").stdout.startswith("connected")
    assert "empty" in run_shell("true | bnlearn show").stderr
    broken_pipe = run_shell("bnlearn sample model.json --rows 1000000 | head -1")
    assert (broken_pipe.stdout, broken_pipe.stderr) == ("A,B,C\n", "")


def test_output_is_independent_of_hash_seed_and_jobs():
    outputs = {
        run_shell(f"PYTHONHASHSEED={n} bnlearn fit {SAMPLES}/deliveries.csv --jobs {n}").stdout
        for n in (1, 2, 3)
    }
    assert len(outputs) == 1
    assert "Reorder" in outputs.pop()


@pytest.mark.parametrize(
    ("line", "forbidden_modules"),
    [
        ("--help", {"numpy", "numba", "pandas", "pyarrow", "scipy"}),
        ("dsep model.json --x A --y B", {"numba", "pandas", "pyarrow"}),
        ("predict model.json --data data.csv --target A", {"pandas", "numba.np.arraymath"}),
        ("fit data.csv", {"pandas", "networkx", "scipy.linalg", "numba.np.arraymath"}),
    ],
)
def test_commands_import_only_required_modules(line, forbidden_modules):
    run_shell(f"bnlearn {line}")  # Warm the JIT cache, because compilation imports more modules.
    log = run_shell(f"PYTHONPROFILEIMPORTTIME=1 bnlearn {line}").stderr
    loaded = {entry.rpartition("|")[2].strip() for entry in log.splitlines()}
    assert "click" in loaded
    assert not loaded & forbidden_modules


def test_first_run_logs_compilation_and_corrupt_cache_is_rebuilt():
    Path("own_kernels.py").write_text(
        "import logging\nfrom bnlearn_cli._runtime.compiled import jit_kernel\n"
        "logging.basicConfig(level='INFO')\n"
        "@jit_kernel\ndef twice(x): return 2 * x\n@jit_kernel\ndef thrice(x): return 3 * x\n"
        "print(twice(thrice(7)))"
    )

    def detect_compilation():
        result = run_shell("NUMBA_CACHE_DIR=cache python own_kernels.py")
        assert result.stdout == "42\n", result.stderr
        return "Compiling" in result.stderr

    assert [detect_compilation(), detect_compilation()] == [True, False]
    index_paths, data_paths = (
        sorted(Path("cache").rglob(f"*.{extension}")) for extension in ("nbi", "nbc")
    )
    index_paths[0].write_bytes(b"")
    data_paths[1].write_bytes(
        data_paths[1].read_bytes()[:500] + bytes(999) + data_paths[1].read_bytes()[1499:]
    )
    assert [detect_compilation(), detect_compilation()] == [True, False]
    for path in (index_paths[0], data_paths[1]):  # Even root cannot open a directory for writing.
        path.unlink()
        path.mkdir()
    assert detect_compilation()


def test_interrupted_cache_write_never_runs_stale_code():
    def run_kernel(factor):
        Path("scale_kernels.py").write_text(
            "from bnlearn_cli._runtime.compiled import jit_kernel\n"
            f"@jit_kernel\ndef scale(x): return {factor} * x\nprint(scale(7))"
        )
        return run_shell("NUMBA_CACHE_DIR=cache python scale_kernels.py").stdout

    assert run_kernel(2) == "14\n"
    (data_path,) = Path("cache").rglob("*.nbc")
    stale_code = data_path.read_bytes()
    assert run_kernel(3) == "21\n"
    data_path.write_bytes(stale_code)  # The new index was written, but not the new data.
    assert run_kernel(3) == "21\n"


def test_command_logs_compilation_and_handles_sigterm_during_it():
    environment = {**ENVIRONMENT, "NUMBA_CACHE_DIR": "cache"}
    arguments = ["bnlearn", "fit", "data.csv", "-o", "new.json"]
    with subprocess.Popen(arguments, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("Compiling")
        process.terminate()
        assert (process.stderr.read(), process.wait()) == ("Error: interrupted\n", 130)


def test_user_numba_kernels_are_unaffected():
    Path("own.py").write_text(
        "import numba, bnlearn_cli\nbnlearn_cli.fit('data.csv')\nspace = {}\n"
        "exec('def twice(x): return 2 * x', space)\nspace['twice'].__module__ = None\n"
        "print(numba.njit(space['twice'])(21))"
    )
    assert run_shell("python own.py").stdout == "42\n"


def test_sigint_terminates_bootstrap_and_workers():
    before = Path("model.json").read_bytes()
    process, master_fd = start_in_terminal(
        *["bnlearn", "fit", "data.csv", "--bootstrap", "20000", "--jobs", "2", "-o", "model.json"]
    )
    assert "Bootstrap" in read_terminal(master_fd, until=b"  1%")
    workers = psutil.Process(process.pid).children(recursive=True)
    os.killpg(process.pid, signal.SIGINT)
    text = read_terminal(master_fd)
    os.close(master_fd)
    assert (process.wait(), len(workers) >= 2) == (130, True)
    assert "Traceback" not in text
    assert "Warning" not in text
    assert all(
        worker.status() == psutil.STATUS_ZOMBIE for worker in psutil.wait_procs(workers, 2)[1]
    )
    assert Path("model.json").read_bytes() == before


def test_tables_fall_back_to_ascii_in_legacy_encoding():
    run_shell("PYTHONIOENCODING=cp1252 bnlearn show model.json > shown.txt")
    text = Path("shown.txt").read_text("cp1252")
    assert "----" in text
    assert "\\u" not in text


def test_escape_sequences_in_cells_never_reach_terminal():
    Path("odd.csv").write_text("A,B,note\nyes,no,\x1b]0;title\x07\n")
    status, text = run_in_terminal("bnlearn predict model.json --data odd.csv --target C --keep -q")
    assert status == 0
    assert "\x1b]0" not in text
