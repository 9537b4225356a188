"""The jobs that precompile the kernels for the first fit."""

import subprocess
import sys

import bnlearn_cli as bn
from bnlearn_cli._runtime import compiled
from bnlearn_cli.fitting import precompilation as compiling
from tests.support import SAMPLES, read_dataset

SIGNATURE_CHECK_SCRIPT = """
import sys
from bnlearn_cli.fitting.precompilation import run_job
import bnlearn_cli

def get_signatures():
    modules = [module for name, module in sys.modules.items() if name.endswith("kernels")]
    members = [member for module in modules for member in vars(module).values()]
    kernels = {member for member in members if hasattr(member, "py_func")}
    return {
        (kernel.__name__, len(kernel.signatures))
        for kernel in kernels
        if kernel.targetoptions.get("nogil")
    }

for job in sys.argv[2:]:
    run_job(job)
before = get_signatures()
bnlearn_cli.fit(sys.argv[1])
assert len(before) > 8 and get_signatures() == before, get_signatures() ^ before
"""


def test_jobs_compile_every_kernel_that_fit_uses():
    data = read_dataset(SAMPLES / "export.csv", bn.ReadOptions())
    jobs = [job for partition in compiling._partition_jobs(data, 2) for job in partition]
    subprocess.run(
        [sys.executable, "-c", SIGNATURE_CHECK_SCRIPT, SAMPLES / "export.csv", *jobs], check=True
    )


def test_a_warm_fit_starts_no_process(monkeypatch):
    bn.fit(SAMPLES / "data.csv")
    monkeypatch.setattr(subprocess, "Popen", None)
    assert bn.fit(SAMPLES / "data.csv", jobs=2).edges
    assert not compiled._compile_hooks
