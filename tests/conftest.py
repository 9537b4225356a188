import gc
import shlex
import shutil

import pytest
from click.testing import CliRunner

import bnlearn_cli
from bnlearn_cli.cli.main import main
from tests.support import SAMPLES


def pytest_collection_finish():
    """Exclude the modules loaded during collection from later garbage collections."""
    gc.freeze()


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """Change to a temporary directory with data.csv, its true network and a fitted model."""
    monkeypatch.chdir(tmp_path)
    for name in ("data.csv", "data.bif"):
        shutil.copy(SAMPLES / name, tmp_path)
    bnlearn_cli.save(bnlearn_cli.fit("data.csv"), "model.json")
    return tmp_path


@pytest.fixture
def run(working_directory):
    """Return a function that runs a command in that directory and asserts its exit status."""

    def run_command(line, status=0, stdin=None):
        arguments = shlex.split(line) if isinstance(line, str) else line
        result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run_command


@pytest.fixture(scope="session")
def deliveries():
    return bnlearn_cli.fit(SAMPLES / "deliveries.csv")
