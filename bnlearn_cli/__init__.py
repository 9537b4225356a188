"""Learn a Bayesian network from discrete samples, and put questions to it.

Each name loads on first use, so that the command line starts quickly.
"""

lazy from bnlearn_cli.api.check import check
lazy from bnlearn_cli.api.compare import compare
lazy from bnlearn_cli.api.cutset import cutset
lazy from bnlearn_cli.api.decide import decide
lazy from bnlearn_cli.api.draw import draw
lazy from bnlearn_cli.api.dsep import dsep
lazy from bnlearn_cli.api.effect import effect
lazy from bnlearn_cli.api.entropy import entropy
lazy from bnlearn_cli.api.evaluate import evaluate
lazy from bnlearn_cli.api.explain import explain
lazy from bnlearn_cli.api.fit import fit
lazy from bnlearn_cli.api.forecast import forecast
lazy from bnlearn_cli.api.influence import influence
lazy from bnlearn_cli.api.inspect import inspect
lazy from bnlearn_cli.api.load import load
lazy from bnlearn_cli.api.open_path import open_path
lazy from bnlearn_cli.api.predict import predict
lazy from bnlearn_cli.api.query import query
lazy from bnlearn_cli.api.read import read
lazy from bnlearn_cli.api.sample import sample
lazy from bnlearn_cli.api.save import save
lazy from bnlearn_cli.api.test import test
lazy from bnlearn_cli.api.update import update
lazy from bnlearn_cli.data.options import ReadOptions
lazy from bnlearn_cli.errors import BnlearnError
lazy from bnlearn_cli.graph.knowledge import Knowledge
lazy from bnlearn_cli.graph.structure import Structure
lazy from bnlearn_cli.network.network import Network

__version__ = "0.4.0"
__all__ = [
    "BnlearnError", "Knowledge", "Network", "ReadOptions", "Structure", "check", "compare",
    "cutset", "decide", "draw", "dsep", "effect", "entropy", "evaluate", "explain", "fit",
    "forecast", "influence", "inspect", "load", "open_path", "predict", "query", "read", "sample",
    "save", "test", "update",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
