"""An incorrect inference may reduce power, but never loses a column, a value or a causal claim."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.notes import NoteKind
from tests.dependent import simulate_autoregressive, simulate_panel
from tests.support import get_skeleton, read_dataset


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def get_note(result, kind):
    return next((note for note in result.notes if note.kind is kind), None)


def test_numeric_group_stays_a_variable_unless_named_as_identifier(rng):
    data = simulate_panel(rng)
    network = bn.fit(data)
    assert (network.origin.reading.group, "ward" in network.nodes) == ("ward", True)
    network = bn.fit(data.rename(columns={"ward": "ward_id"}))
    assert network.origin.left_out == {"ward_id": "the group"}
    assert "ward_id (the group)" in get_note(network, NoteKind.EXCLUDED_COLUMNS)


def test_heaped_continuous_column_with_derived_column_is_not_a_group(rng):
    grams = (rng.normal(3000, 700, 400) // 28 * 28).astype(int)
    data = pd.DataFrame({"grams": grams, "low": grams < 2500, "smoker": rng.random(400) < 0.4})
    assert bn.inspect(data).group is None


def test_inferred_group_can_be_the_outcome(rng):
    data = simulate_panel(rng)
    network = bn.fit(data)
    expected = bn.effect(None, "f", "ward", data, adjust=[]).effects[0]
    assert bn.effect(network, "f", "ward", data, adjust=[]).effects[0] == expected


def test_permuted_integers_are_not_a_time_index(rng):
    dose = rng.permutation(200) + 1
    responses = {name: (np.exp(dose / 50) + rng.normal(0, 4, 200)).round(1) for name in "ab"}
    network = bn.fit(pd.DataFrame({"D": dose, **responses}))
    assert (get_skeleton(network), network.origin.reading.time) == ({"Da", "Db"}, None)


def test_unique_ranges_are_an_ordinal_variable():
    age_ranges = [f"{age}-{age + 4}" for age in range(0, 100, 5)]
    data = read_dataset(
        pd.DataFrame({"band": age_ranges, "rate": np.arange(20) / 7}), bn.ReadOptions()
    )
    assert (data.variables[0].states, data.variables[0].ordered) == (tuple(age_ranges), True)


@pytest.mark.parametrize("name", ["minute", "epoch", "fiscal_year", "Zeit", "sample_id", ""])
@pytest.mark.parametrize("step", [1, 60])
def test_serial_correlation_is_found_under_any_index_name(rng, name, step):
    data = pd.DataFrame(simulate_autoregressive(rng, 300, 0.95, 4).round(2), columns=[*"abcd"])
    data.insert(0, name, 1700 + step * np.arange(300))
    network = bn.fit(data.sample(frac=1, random_state=0))
    assert network.origin.reading.time == (name or "column 1")
    assert [edge for edge in network.edges if name not in edge.pair] == []


@pytest.mark.parametrize("name", ["timestamp", "elapsed_ms"])
def test_irregular_time_index_is_found_only_with_serial_correlation(rng, name):
    times = rng.uniform(10, 90, 300).cumsum().round(1)
    random_walks = pd.DataFrame(simulate_autoregressive(rng, 300, 1, 3).round(2), columns=[*"abc"])
    assert bn.inspect(random_walks.assign(**{name: times})).time == name
    responses = pd.DataFrame(times[:, None] + rng.normal(0, 900, (300, 3)), columns=[*"abc"])
    assert bn.inspect(responses.round().assign(**{name: times})).time is None


@pytest.mark.parametrize("name", ["years_at_address", "login", "paid", "savings_account"])
def test_numeric_column_with_misleading_name_is_kept(rng, name):
    values = {"paid": rng.permutation(300), "savings_account": rng.integers(10**8, size=300)}
    data = pd.DataFrame({name: values.get(name, rng.poisson(8, 300)), "y": rng.random(300) < 0.5})
    assert name in bn.fit(data).nodes


@pytest.mark.parametrize("name", ["id", "Number"])
@pytest.mark.parametrize("layout", ["sorted", "cycling", "contingency"])
def test_row_number_of_sorted_file_is_not_a_time_index(rng, name, layout):
    arm, dose = np.arange(600) // 200, np.arange(600) % 10
    if layout == "contingency":
        cells = pd.DataFrame(rng.permutation(np.indices([2] * 4).reshape(4, -1).T))
        data = cells.loc[cells.index.repeat(rng.integers(5, 60, 16))].add_prefix("v")
    else:
        factor = rng.permutation(3)[arm] if layout == "sorted" else dose
        responses = {key: (3 * factor + rng.normal(size=600)).round(2) for key in "abc"}
        data = pd.DataFrame({"factor": factor, **responses})
    assert bn.inspect(data.assign(**{name: range(len(data))})).time is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("price", [19, 29, 49, 99] * 20),
        ("price", [199, 299, 999] * 20),
        ("price", [*range(9, 300, 10), 999] * 9),
        ("price", [4.99, 5.99, 6.99, 7.99, 99] * 20),
        ("pack", [1, 2, 3, 4, 6, 96] * 20),
        ("balance", [*range(0, 900, 7), -77]),
        ("fee", [5, 10, 15, 20, 99] * 20),
        ("year", [0, 1, 2, 3, 4, 97, 98, 99] * 20),
        ("built", [*range(21), 98, 99] * 9),
        ("low", [*range(30)] * 9 + [-9]),
        ("low", [*range(12, 20)] * 9 + [-9]),
        ("temperature", [*range(30), -9] * 9),
    ],
)
def test_possible_value_is_not_missing(name, values):
    data = read_dataset(pd.DataFrame({name: values}), bn.ReadOptions())
    assert data.get_numeric_values(name).tolist() == values


def test_repeated_negative_code_is_missing():
    data = read_dataset(pd.DataFrame({"years": [*range(18, 90), -9] * 9}), bn.ReadOptions())
    assert np.count_nonzero(np.isnan(data.get_numeric_values("years"))) == 9


def test_update_counts_plausible_values_and_rejects_unseen_code(rng):
    years = rng.integers(18, 91, 200)
    network = bn.fit(pd.DataFrame({"years": years}))
    batch = [30, 31, 32, 33, 77, 99]
    updated = bn.update(network, pd.DataFrame({"years": batch}))
    assert bn.query(updated, "years").mean == pytest.approx(np.mean([*years, *batch]), abs=0.05)
    coded = pd.DataFrame({"years": [30, -999]})
    with pytest.raises(bn.BnlearnError, match=r"'years' has -999.*`missing`"):
        bn.update(network, coded)
    updated = bn.update(network, coded, reading=bn.ReadOptions(missing=["-999"]))
    assert bn.query(updated, "years").mean == pytest.approx(np.mean([*years, 30]), abs=0.05)
    updated = bn.update(network, coded, reading=bn.ReadOptions(not_missing=["-999"]))
    assert updated.nodes["years"].counts.sum() == 202


def test_update_infers_no_group(rng):
    data = simulate_panel(rng).rename(columns={"ward": "ward_id"})
    updated = bn.update(bn.fit(data.drop(columns="ward_id")), data)
    assert get_note(updated, NoteKind.CLUSTERED) is None


def test_predict_uses_the_decimal_mark_of_the_fit(tmp_path):
    lines = [f"{size:,.1f};{size > 3000}" for size in np.linspace(10, 6000, 300)]
    text = "\n".join(["size;large", *lines]).translate(str.maketrans(",.", ".,"))
    (tmp_path / "train.csv").write_text(text)
    (tmp_path / "new.csv").write_text("size;large\n5.200;\n1.100;\n")
    predictions = bn.predict(bn.fit(tmp_path / "train.csv"), tmp_path / "new.csv", "large")
    assert predictions["large"].tolist() == ["True", "False"]


@pytest.mark.parametrize(
    "names", [("prior_mi", "prior_stroke"), ("has_cat", "has_dog", "has_fish")]
)
def test_exclusive_indicators_are_not_merged_without_clear_evidence(rng, names):
    level = rng.integers(len(names) + 1, size=600)
    data = pd.DataFrame({name: 1 * (level == index) for index, name in enumerate(names)})
    assert tuple(bn.fit(data).nodes) == names


@pytest.mark.parametrize("columns", [["yield"], ["weight"], ["n", "killed"]])
def test_factorial_experiment_is_not_rejected_as_frequency_table(rng, columns):
    data = pd.DataFrame(np.indices((4, 6)).reshape(2, -1).T, columns=["variety", "block"])
    data[columns] = rng.integers(20, 900, (24, len(columns)))
    network = bn.fit(data)
    assert list(network.nodes) == list(data)
    assert get_note(network, NoteKind.POSSIBLE_FREQUENCIES)


def test_counts_with_second_response_are_not_rejected(rng):
    data = pd.DataFrame(np.indices((4, 6)).reshape(2, -1).T, columns=["score", "site"])
    data["cases"], data["controls"] = rng.integers(30, size=24), rng.integers(5, size=24)
    assert list(bn.fit(data).nodes) == list(data)


@pytest.mark.parametrize(
    ("cause", "storm_count"), [("indicator", 2), ("indicator", 8), ("tail", 3), ("outlying", 8)]
)
def test_outliers_that_a_variable_explains_are_tested(rng, cause, storm_count):
    wind = rng.random(500)
    storm = wind >= np.sort(wind)[-storm_count]
    data = pd.DataFrame(
        {"S": {"indicator": storm, "tail": wind, "outlying": wind + 9 * storm}[cause]}
    )
    data["D"], data["O"] = rng.normal(10, 2, 500) + 60 * storm, rng.normal(5, 1, 500) + 30 * storm
    assert get_note(bn.fit(data.round(3)), NoteKind.OUTLIER_ROWS) is None
    unexplained = bn.fit(data.assign(S=rng.permutation(data.S)).round(3))
    assert bool(get_note(unexplained, NoteKind.OUTLIER_ROWS)) == (storm_count < 4)


def test_placeholder_rows_are_not_explained_by_their_own_placeholder(rng):
    data = pd.DataFrame(rng.normal(50, 5, (500, 3)).round(1), columns=[*"abc"])
    data["rating"] = rng.integers(1, 6, 500)
    data.iloc[:4] = 0
    assert "1, 2, 3, 4." in get_note(bn.fit(data), NoteKind.OUTLIER_ROWS)


@pytest.mark.parametrize("reading", [{}, {"weight": "w"}, {"sampling_weight": "w"}])
def test_outlier_note_names_the_row_of_the_table(rng, reading):
    data = pd.DataFrame(rng.normal(50, 5, (1000, 2)).round(1), columns=[*"ab"])
    data.loc[:199, "a"], data.loc[899] = np.nan, 0
    data["w"] = np.resize([0, 2, 1], 1000)
    result = bn.test(data, "a", "b", reading=bn.ReadOptions(**reading))
    assert ": 900." in get_note(result, NoteKind.OUTLIER_ROWS)


@pytest.mark.parametrize(
    ("name", "is_exogenous"),
    [
        ("Age (years)", True),
        ("age [yrs]", True),
        ("Sex (1=male, 2=female)", True),
        ("Age (at death)", False),
        ("Age (diagnosis/onset)", False),
        ("Year (of relapse)", False),
    ],
)
def test_only_units_and_codings_in_brackets_are_ignored(name, is_exogenous):
    assert (name in bn.inspect(pd.DataFrame({name: [1, 2] * 5})).uncaused) == is_exogenous


@pytest.mark.parametrize("has_rows", [False, True])
def test_outcome_of_an_effect_is_not_exogenous(rng, has_rows):
    smoker = rng.random(2000) < 0.4
    data = pd.DataFrame({"smoker": smoker, "age": (80 - 8 * smoker + rng.normal(0, 6, 2000))})
    result = bn.effect(bn.fit(data), "smoker", "age", data if has_rows else None)
    assert result.effects[0].difference == pytest.approx(-8, abs=1)
    assert get_note(result, NoteKind.OUTCOME_NOT_EXOGENOUS)
    declared = bn.fit(data, reading=bn.ReadOptions(schema={"age": {"caused": False}}))
    assert not any(effect.difference for effect in bn.effect(declared, "smoker", "age").effects)


def test_target_of_an_intervention_is_not_exogenous(rng):
    smoker = rng.random(2000) < 0.4
    data = pd.DataFrame({"smoker": smoker, "age": (80 - 8 * smoker + rng.normal(0, 6, 2000))})
    result = bn.query(bn.fit(data), "age", do={"smoker": True})
    means = sorted(alternative.mean for alternative in result.alternatives)
    assert means == pytest.approx([data.age[smoker].mean(), data.age.mean()], abs=0.3)
    assert get_note(result, NoteKind.OUTCOME_NOT_EXOGENOUS)


def test_named_column_is_used_and_an_excluded_one_is_explained(rng):
    donor = rng.choice(["Anna Example", "Omar Example", "Karl Example"], 300)
    data = pd.DataFrame({"obs": range(300), "Donor": donor})
    data["y"] = (5 * (donor == "Karl Example") + rng.normal(size=300)).round(2)
    network = bn.fit(data)
    assert list(network.nodes) == ["y"]
    with pytest.raises(bn.BnlearnError, match=r"'Donor' was excluded .*identifies people"):
        bn.query(network, "y", given={"Donor": "Karl Example"})
    assert bn.test(data, "Donor", "y").p_value < 1e-9
    assert bn.test(data, "obs", "y").p_value > 0.01
    assert "Donor" in bn.fit(data, tiers=["Donor", "y"]).nodes
    assert "obs" in bn.fit(data, target="obs").nodes
    effect = bn.effect(network, "Donor", "y", data, adjust=[]).effects[0]
    assert effect.difference == pytest.approx(5, abs=0.4)


def test_checksum_covers_values_within_bins(rng):
    data = pd.DataFrame({"x": rng.permutation(100) / 2})
    reading = bn.ReadOptions(schema={"x": {"cuts": [25]}})
    checksums = {bn.fit(table, reading=reading).origin.sha256 for table in (data, data + 0.125)}
    assert len(checksums) == 2


def test_fill_changes_only_missing_cells_and_keeps_dtypes(rng):
    data = pd.DataFrame(
        {
            "x": rng.normal(size=200),
            "single": rng.normal(size=200).astype(np.float32),
            "kind": pd.Categorical(rng.choice([*"ab"], 200), [*"ba"], ordered=True),
            "rating": pd.array(rng.integers(1, 5, 200), "Int64"),
            "flag": pd.array(rng.random(200) < 0.5, "boolean"),
            "text": rng.choice(["up", "down"], 200),
            "ride": pd.to_timedelta(rng.integers(60, 4000, 200), unit="s").as_unit("ns"),
        }
    )
    is_missing = rng.random(data.shape) < 0.1
    data = data.mask(is_missing)
    imputed = bn.predict(bn.fit(data), data, fill=True)
    assert not imputed.isna().any(axis=None)
    pd.testing.assert_frame_equal(imputed.mask(is_missing), data, check_exact=True)
