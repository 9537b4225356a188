import numpy as np

from bnlearn_cli.data.dataset import Dataset
from bnlearn_cli.data.recoding import recode_states
from bnlearn_cli.data.sampling_design import SamplingDesign
from bnlearn_cli.data.variable import Variable


def test_recoding_matches_by_label_and_maps_unknown_states_to_missing():
    dataset = Dataset(
        [Variable("unused", ("0", "1")), Variable("color", ("red", "green", "blue"))],
        np.array([[0, 0, 1, 1], [0, 1, 2, 3]], np.uint8),
        SamplingDesign(4),
    )
    codes = recode_states(dataset, [Variable("color", ("blue", "red"))], np.uint16)
    assert codes.tolist() == [[1, 2, 0, 2]]
    assert codes.dtype == np.uint16
