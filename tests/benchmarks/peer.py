"""python peer.py METHOD DATA: run one Python peer with its defaults and print one arc per line.

It imports nothing from the project, so that only the peer is timed.
"""

import sys


def run_pyagrum(data_path, algorithm):
    from pyagrum import BNLearner

    learner = BNLearner(data_path, ["?"], False)
    learner.useMIIC() if algorithm == "miic" else learner.useGreedyHillClimbing()
    return [map(learner.nameFromId, arc) for arc in learner.learnDAG().arcs()]


def run_pgmpy(data_path, _):
    from pgmpy.estimators import PC

    return (
        PC(read_categorical_csv(data_path))
        .estimate(ci_test="chi_square", show_progress=False)
        .edges
    )


def run_causallearn(data_path, _):
    import numpy as np
    from causallearn.search.ConstraintBased.PC import pc

    table = read_categorical_csv(data_path)
    codes = np.column_stack([table[name].cat.codes for name in table])
    tails = pc(codes, indep_test="gsq", show_progress=False).G.graph == -1
    return [table.columns[arc] for arc in np.argwhere(tails)]


def read_categorical_csv(data_path):
    import pandas as pd

    return pd.read_csv(data_path, dtype="category", na_filter=False)


if __name__ == "__main__":
    package, _, algorithm = sys.argv[1].partition(":")
    for arc in globals()[f"run_{package}"](sys.argv[2], algorithm):
        print(*arc, sep="\t")
