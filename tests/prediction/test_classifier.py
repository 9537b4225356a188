"""Networks that are fitted for a target, and their cross-validation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import bnlearn_cli as bn
from bnlearn_cli.data.variable import Variable
from bnlearn_cli.inference.prediction import predict_rows
from bnlearn_cli.network.network import Network
from bnlearn_cli.prediction.metrics import score_predictions
from bnlearn_cli.prediction.tables import build_classifier_nodes
from bnlearn_cli.sklearn import NetworkClassifier
from tests.support import assert_same_cpts, build_coded_dataset


def simulate_patients(row_count, seed=0):
    """Simulate a risk with a threshold, a linear term and an interaction; d, e and f are noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(row_count, 6)).round(2), columns=list("abcdef"))
    frame["g"] = rng.choice(list("pqr"), row_count)
    logits = 4 * (frame.a > 1) + frame.b + np.where((frame.g == "p") == (frame.c > 0), 2, -2)
    return frame.assign(y=np.where(rng.random(row_count) < expit(logits), "yes", "no"))


@pytest.mark.parametrize("seed", range(10))
def test_cpts_reproduce_logits_of_terms(seed):
    rng, state_counts = np.random.default_rng(seed), [2, 3, 4, 2, 3, 3]
    data = build_coded_dataset(
        np.array([rng.integers(state_count, size=300) for state_count in state_counts], np.uint8),
        state_counts,
    )
    order, terms = rng.permutation(5).tolist(), {(): rng.normal(size=3)}
    for size in (1, 2, 2, 3):
        members = tuple(sorted(rng.choice(5, size, replace=False).tolist(), key=order.index)[::-1])
        terms[members] = 2 * rng.normal(size=[3, *(state_counts[member] for member in members)])
    nodes = build_classifier_nodes(terms, data, order, np.arange(3))
    logits = sum(term[:, *data.codes[list(members)]].T for members, term in terms.items())
    actual = predict_rows(Network.of(list(nodes.values())), data, "v5").probabilities
    assert actual == pytest.approx(softmax(logits, axis=1))
    for table in (node.table for node in nodes.values()):
        weights = table.counts + table.pseudo_counts
        assert weights / weights.sum(axis=1, keepdims=True) == pytest.approx(
            table.probabilities, abs=1e-6
        )


def test_classifier_beats_random_forest_and_preserves_marginals():
    train, test = simulate_patients(2000), simulate_patients(5000, 1)
    network = bn.fit(train, target="y")
    forest = RandomForestClassifier(100, random_state=0).fit(
        pd.get_dummies(train.iloc[:, :-1]), train.y
    )
    forest_probabilities = forest.predict_proba(pd.get_dummies(test.iloc[:, :-1]))
    assert bn.predict(network, test).attrs["scores"]["y"].log_loss < metrics.log_loss(
        test.y, forest_probabilities
    )
    assert min(abs(bin_edge - 1) for bin_edge in network.nodes["a"].variable.bins) < 0.1
    for name in "gy":
        proportions = train[name].value_counts(normalize=True).sort_index()
        assert bn.query(network, name).probabilities == pytest.approx(proportions, abs=0.03)
    assert_same_cpts(network, bn.fit(train[::-1], target="y", jobs=1))


def test_only_causal_commands_reject_classifier(run):
    rows = simulate_patients(400)
    rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1).to_csv("rows.csv", index=False)
    assert "with no value for y" in run("fit rows.csv --target y -o y.json").stderr
    for command in (
        "show y.json --node b", "export y.json --format html", "export y.json --format bif",
        "sample y.json --rows 3", "update y.json --data rows.csv", "check y.json --data rows.csv",
        "predict y.json --data rows.csv", "influence y.json --target y",
        "explain y.json --x y --y b",
    ):  # fmt: skip
        assert run(command).stdout
    assert "interval" not in run("query y.json --target y --given g=p").stdout
    run("predict y.json --data rows.csv --fill -o filled.csv")
    assert pd.read_csv("filled.csv").notna().all(axis=None)
    run("fit rows.csv --structure y.json -o refitted.json")
    for command in (
        "effect y.json --x g --y y",
        "query y.json --target y --do g=p",
        "effect refitted.json --x g --y y",
    ):
        assert "chosen to predict y" in run(command, status=1).stderr
    run("fit rows.csv --target y --require a b", status=2)


def test_frequency_weights_equal_repeated_rows():
    counts = pd.DataFrame({"x": list("aabb"), "y": list("nyny"), "n": [9000, 1000, 3000, 7000]})
    reading = bn.ReadOptions(weight="n")
    network = bn.fit(counts, target="y", reading=reading)
    assert bn.query(network, "y", {"x": "b"}).probabilities == pytest.approx([0.3, 0.7], abs=0.03)
    assert bn.evaluate(counts, "y", reading=reading).accuracy == pytest.approx(0.8)


def test_cross_validation_has_no_leakage():
    aucs = []
    for rng in map(np.random.default_rng, range(3)):
        noise = pd.DataFrame(rng.normal(size=(200, 150))).add_prefix("v")
        aucs.append(bn.evaluate(noise.assign(y=rng.integers(2, size=200)), "y", folds=4).auc)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.07)


def test_cross_validation_estimates_test_performance(run):
    simulate_patients(1500).to_csv("rows.csv", index=False)
    result = json.loads(run("evaluate rows.csv --target y --folds 5 --json -o curves.svg").stdout)
    test_scores = bn.predict(bn.fit("rows.csv", target="y"), simulate_patients(20_000, 1)).attrs[
        "scores"
    ]["y"]
    for key in ("accuracy", "log_loss", "brier", "auc"):
        assert result[key] == pytest.approx(getattr(test_scores, key), abs=0.04)
    assert (result["baseline"]["auc"], np.sum(result["confusion"])) == (0.5, 1500)
    assert all(
        abs(calibration_bin.predicted - calibration_bin.observed) < 0.08
        for calibration_bin in test_scores.calibration
    )
    assert result["auc"] == bn.evaluate("rows.csv", "y", folds=5, jobs=1).auc


@pytest.mark.parametrize("state_count", [2, 4])
def test_metrics_match_scikit_learn(state_count):
    rng = np.random.default_rng(state_count)
    probabilities = rng.dirichlet([1] * state_count, 20)[rng.integers(20, size=500)]
    truth, weights = (
        (probabilities.cumsum(axis=1) < rng.random((500, 1))).sum(axis=1),
        rng.random(500),
    )
    actual = score_predictions(
        Variable("y", tuple("abcd"[:state_count])), truth, probabilities, weights, np.zeros(500)
    )
    sklearn_input, weight_options = (
        probabilities[:, 1] if state_count == 2 else probabilities,
        {"sample_weight": weights},
    )
    assert actual.auc == pytest.approx(
        metrics.roc_auc_score(
            truth, sklearn_input, multi_class="ovr", average="weighted", **weight_options
        )
    )
    assert actual.log_loss == pytest.approx(
        metrics.log_loss(truth, probabilities, **weight_options)
    )
    assert actual.brier == pytest.approx(
        metrics.brier_score_loss(truth, sklearn_input, **weight_options)
    )
    assert np.allclose(
        actual.confusion,
        metrics.confusion_matrix(truth, probabilities.argmax(axis=1), **weight_options),
    )


@parametrize_with_checks([NetworkClassifier(effort=0.3)])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


def test_pipeline_accepts_text_and_missing_values():
    rows = simulate_patients(900).mask(lambda frame: frame.isin(["r"]))
    assert (
        cross_val_score(make_pipeline(NetworkClassifier()), rows.iloc[:, :-1], rows.y, cv=3).min()
        > 0.78
    )


def test_classifier_is_invariant_to_column_dtypes():
    rows = simulate_patients(300).assign(flag=lambda frame: frame.f > 0)
    features, classes = rows.drop(columns="y"), rows.y
    typed = features.astype({"a": object, "b": "Float64", "g": "category"})
    expected, actual = (
        NetworkClassifier().fit(frame, classes).predict_proba(frame) for frame in (features, typed)
    )
    assert actual == pytest.approx(expected)


def test_classifier_accepts_sample_weights_and_imputer_output():
    rows = simulate_patients(300)
    rows.loc[:9, ["b", "g"]] = np.nan
    columns, classes = rows.iloc[:, :-1], rows.y
    pipeline = make_pipeline(SimpleImputer(strategy="most_frequent"), NetworkClassifier())
    assert pipeline.fit(columns, classes).score(columns, classes) > 0.7
    weighted_classifier = NetworkClassifier().fit(
        columns, classes, sample_weight=np.where(classes == "yes", 9.5, 1)
    )
    assert (
        np.exp(weighted_classifier.predict_log_proba(columns))[:, 1].mean()
        > np.mean(classes == "yes") + 0.1
    )
