"""`decide` against brute force, against `query`, and against the truth in simulations."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bnlearn_cli as bn
from bnlearn_cli.network.diagram import Decision, InfluenceDiagram, Utility
from bnlearn_cli.network.network import Network
from bnlearn_cli.notes import NoteKind
from tests.diagrams import evaluate_policy, generate_random_diagram, solve_by_brute_force
from tests.support import SAMPLES, build_binary_node, simulate_chain

DIAGRAM_TEMPLATE = """
base = "base.json"
[decisions.B]
knows = {knows}
[utilities.Cost]
rows = [{{ when = {{ B = "y" }}, value = -3 }}]
default = 0
[utilities.Gain]
rows = [{{ when = {{ C = "y" }}, value = 10 }}]
default = 0
"""


def build_diagram(network, directory, informational_parents="[]"):
    bn.save(network, directory / "base.json")
    (directory / "costs.toml").write_text(DIAGRAM_TEMPLATE.format(knows=informational_parents))
    return bn.load(directory / "costs.toml")


def get_note_kinds(result):
    return {note.kind for note in result.notes}


def test_200_random_diagrams_equal_brute_force():
    rng = np.random.default_rng(0)
    informative_count = 0
    for trial in range(200):
        network = generate_random_diagram(
            rng, rng.integers(3, 8), rng.integers(1, 4), rng.integers(1, 4)
        )
        plan = bn.decide(network)
        max_utility = solve_by_brute_force(network)
        assert plan.expected_utility == pytest.approx(max_utility, abs=1e-9)
        if trial % 4 == 0:
            assert evaluate_policy(network, plan.policy) == pytest.approx(max_utility, abs=1e-9)
        for rules in plan.policy.values():
            means = [rule.probability * rule.expected_utilities[rule.choice] for rule in rules]
            assert sum(means) == pytest.approx(max_utility, abs=1e-9)
        for name, value in plan.value_of_information.items():
            informed_utility = solve_by_brute_force(network, {plan.observed_before[name]: [name]})
            assert value == pytest.approx(informed_utility - max_utility, abs=1e-7)
            informative_count += value > 0
    assert informative_count > 50


def test_oil_wildcatter_matches_known_solution(run):
    shutil.copy(SAMPLES / "oil.toml", ".")
    plan = json.loads(run("decide oil.toml --json").stdout)
    assert plan["expected_utility"] == pytest.approx(22.5)
    assert plan["policy"]["Test"][0]["expected_utilities"] == pytest.approx({"yes": 22.5, "no": 20})
    drill_choices = {rule["given"]["Result"]: rule["choice"] for rule in plan["policy"]["Drill"]}
    assert drill_choices == {"closed": "yes", "open": "yes", "diffuse": "no"}
    assert plan["value_of_information"] == pytest.approx({"Oil": 32.5})
    assert "Expected utility -10\n" in run("decide oil.toml --given Test=yes,Result=diffuse").stdout
    assert "give its choice too" in run("decide oil.toml --given Result=open", 2).stderr
    assert "impossible" in run("decide oil.toml --given Test=no,Result=open", 1).stderr
    assert "needs a decision" in run("decide model.json", 1).stderr


def test_commands_without_decision_support_fail_or_warn(run, working_directory):
    shutil.copy(SAMPLES / "oil.toml", ".")
    for line in (
        "sample oil.toml --rows 5",
        "influence oil.toml --target Oil",
        "predict oil.toml --data data.csv --target Oil",
        "effect oil.toml --x Test --y Result",
        "export oil.toml --format bif",
    ):
        assert "these are decisions: Test, Drill" in run(line, 1).stderr
    assert "depends on the decision Test" in run("query oil.toml --target Result", 2).stderr
    assert "0.2400" in run("query oil.toml --target Result --do Test=yes").stdout
    build_diagram(bn.fit(simulate_chain("ABC")), working_directory)
    assert "is an input" in run("export costs.toml -o base.json", 2).stderr
    assert "ignores the model's decisions" in run("sample costs.toml --rows 5").stderr


def test_decision_on_learned_network_matches_intervention_and_adds_notes(tmp_path):
    network = bn.fit(simulate_chain("ABC"))
    plan = bn.decide(build_diagram(network, tmp_path))
    (rule,) = plan.policy["B"]
    for choice, cost in (("n", 0), ("y", 3)):
        answer = bn.query(network, "C", do={"B": choice})
        assert rule.expected_utilities[choice] == pytest.approx(10 * answer.probabilities[1] - cost)
        assert rule.intervals[choice] == pytest.approx(10 * answer.intervals[1] - cost, abs=0.1)
    assert NoteKind.AVERAGED_ORIENTATIONS in get_note_kinds(plan)
    assert {alternative.policy["B"][0].choice for alternative in plan.alternatives} == {"n", "y"}
    assert rule.probability_best == pytest.approx(0.5, abs=0.05)
    # An informational parent cannot descend from the decision; the other edge stays undirected.
    informed = bn.decide(build_diagram(network, tmp_path, '["A"]'))
    assert all(("A", "B") in alternative.arcs for alternative in informed.alternatives)
    reversed_network = bn.fit(simulate_chain("ABC"), tiers=["C", "B", "A"])
    assert NoteKind.NO_PATH in get_note_kinds(bn.decide(build_diagram(reversed_network, tmp_path)))
    with pytest.raises(bn.BnlearnError, match="cannot know what follows"):
        bn.decide(build_diagram(reversed_network, tmp_path, '["A"]'))
    with pytest.raises(bn.BnlearnError, match="nothing of causes"):
        bn.decide(build_diagram(bn.fit(simulate_chain("ABC", 200), target="C"), tmp_path))


def test_intervals_cover_and_probability_best_is_calibrated():
    rng = np.random.default_rng(1)
    diagram = InfluenceDiagram(
        {"B": Decision((), True)}, {"U": Utility(("C",), np.array([0.0, 1]))}
    )
    covered, best_probabilities, is_optimal = [], [], []
    for seed in range(60):
        probabilities = rng.uniform(0.3, 0.7, 4)
        true_network = Network.of(
            [
                build_binary_node("A", [], 0.5),
                build_binary_node("B", "A", 0.3, 0.7),
                build_binary_node("C", "AB", *probabilities),
            ]
        )
        fitted = bn.fit(
            bn.sample(true_network, 150, seed=seed),
            structure=true_network,
            require=[("A", "B"), ("B", "C"), ("A", "C")],
            pseudo_count=1,
        )
        (rule,) = bn.decide(replace(fitted, diagram=diagram)).policy["B"]
        true_utilities = dict(zip("ny", probabilities.reshape(2, 2).mean(axis=0), strict=True))
        covered += [
            low <= true_utilities[choice] <= high for choice, (low, high) in rule.intervals.items()
        ]
        best_probabilities.append(rule.probability_best)
        is_optimal.append(rule.choice == max(true_utilities, key=true_utilities.get))
    assert np.mean(covered) > 0.9
    assert np.mean(best_probabilities) == pytest.approx(np.mean(is_optimal), abs=0.12)


def test_oversized_policy_is_rejected():
    observations = [build_binary_node(f"s{index}", ["cause"], 0.3, 0.7) for index in range(18)]
    nodes = [build_binary_node("cause", [], 0.5), *observations, build_binary_node("act", [], 0.5)]
    diagram = InfluenceDiagram(
        {"act": Decision(tuple(node.name for node in observations), True)},
        {"U": Utility(("cause", "act"), np.array([1.0, 0, 0, 1]))},
    )
    with pytest.raises(bn.BnlearnError, match=r"too large.*524,288 cells"):
        bn.decide(replace(Network.of(nodes), diagram=diagram))


@pytest.mark.parametrize("extension", ["json", "toml", "xdsl"])
def test_diagram_round_trips_through_supporting_formats(tmp_path, extension):
    path = Path(tmp_path, f"diagram.{extension}")
    for network in (
        generate_random_diagram(np.random.default_rng(3), 7, 2, 3),
        build_diagram(bn.fit(simulate_chain("ABC"), tiers=["A", "B", "C"]), tmp_path, '["A"]'),
    ):
        bn.save(network, path)
        plan, reloaded_plan = bn.decide(network), bn.decide(bn.load(path))
        assert reloaded_plan.expected_utility == pytest.approx(plan.expected_utility)
        assert reloaded_plan.value_of_information == pytest.approx(plan.value_of_information)
