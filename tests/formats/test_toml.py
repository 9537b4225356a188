"""Hand-written TOML networks and GeNIe's special node types."""

from itertools import product

import numpy as np
import pytest

import bnlearn_cli as bn
from tests.support import (
    SPECIAL_CHARACTER_NAMES,
    assert_same_cpts,
    generate_random_network,
    simulate_chain,
)

CAUSES = """
[variables.Flu]
states = ["no", "yes"]
probabilities = { yes = 0.1 }
[variables.Dose]
states = [0, 1, 2]
probabilities = [0.5, 0.3, 0.2]
[variables.Fever]
"""
FEVER = CAUSES + 'states = ["no", "yes"]\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "written").write_text(text, "utf-8")
        return bn.load(tmp_path / "written")

    return load


def test_networks_round_trip(tmp_path, deliveries):
    rng = np.random.default_rng(0)
    awkward = bn.fit(simulate_chain(SPECIAL_CHARACTER_NAMES, 300))
    for network in (awkward, deliveries, *(generate_random_network(rng, 8) for _ in range(5))):
        bn.save(network, tmp_path / "one.toml")
        assert_same_cpts(network, bn.load(tmp_path / "one.toml"))


def test_learned_model_keeps_uncertainty_and_data_are_not_double_counted(tmp_path):
    rows = simulate_chain("ABC", 300)
    network = bn.fit(rows)
    bn.save(network, tmp_path / "one.toml")
    written = bn.load(tmp_path / "one.toml")
    before, after = (bn.query(model, "C", do={"B": "y"}) for model in (network, written))
    assert len(after.alternatives) == len(before.alternatives) > 1
    np.testing.assert_allclose(after.intervals, before.intervals, atol=0.015)
    assert_same_cpts(bn.fit(rows, structure=written), network, 1e-12)


def test_first_matching_rule_applies(load):
    rules = """rows = [
      { when = { Flu = "yes", Dose = [1, 2] }, probabilities = { yes = 0.4 }, worth = 5 },
      { when = { Flu = "yes" }, probabilities = [0.1, 0.9] },
    ]
    default = [0.99, 0.01]
    worth = 50
    """
    fever = load("\ufeff" + (FEVER + rules).replace("\n", "\r\n")).nodes["Fever"]
    assert fever.parents == ("Flu", "Dose")
    np.testing.assert_allclose(fever.cpt[:, 1], [0.01, 0.01, 0.01, 0.9, 0.4, 0.4])
    np.testing.assert_allclose(fever.table.pseudo_counts.sum(axis=1), [50, 50, 50, 50, 5, 5])


@pytest.mark.parametrize("states", ['["no", "yes"]', '["yes", "no"]'])
def test_noisy_or(load, states):
    causes = "noisy_or = { Flu.yes = 0.8, Dose.2 = 0.5 }\nleak = 0.1"
    table = load(f"{CAUSES}states = {states}\n{causes}").cpt("Fever")
    np.testing.assert_allclose(table["yes"], [0.1, 0.1, 0.55, 0.82, 0.82, 0.91])


def test_noisy_or_requires_identifiable_absent_state(load):
    with pytest.raises(bn.BnlearnError, match="do not say which is absent"):
        load(CAUSES + 'states = ["sick", "healthy"]\nnoisy_or = { Flu.yes = 0.8 }')


def test_noisy_max_matches_enumeration_in_toml_and_xdsl(load):
    flu, dose, leak = [0.1, 0.3, 0.6], [0.5, 0.4, 0.1], [0.9, 0.08, 0.02]
    expected = np.zeros(3)
    for a, b, c in product(range(3), repeat=3):
        expected[max(a, b, c)] += flu[a] * dose[b] * leak[c]
    causes = f"noisy_max = {{ Flu.yes = {flu}, Dose.1 = {dose} }}\nleak = {leak}"
    written = load(f'{CAUSES}states = ["none", "mild", "high"]\n{causes}').cpt("Fever")
    np.testing.assert_allclose(written.loc["yes", "1"], expected)
    genie = load("""<smile><nodes>
      <cpt id="Flu"><state id="no"/><state id="yes"/><probabilities>.9 .1</probabilities></cpt>
      <cpt id="Dose"><state id="a"/><state id="b"/><state id="c"/>
        <probabilities>.5 .3 .2</probabilities></cpt>
      <noisymax id="Fever"><state id="high"/><state id="mild"/><state id="none"/>
        <parents>Flu Dose</parents><strengths>1 0 1 2 0</strengths>
        <parameters>.6 .3 .1 0 0 1  .1 .4 .5 0 0 1 0 0 1  .02 .08 .9</parameters></noisymax>
    </nodes></smile>""")
    np.testing.assert_allclose(genie.nodes["Fever"].cpt[:, ::-1], written, atol=1e-15)


def test_genie_weighted_sum_of_utilities(load):
    text = """<smile><nodes><decision id="D"><state id="a"/><state id="b"/></decision>
      <utility id="U"><parents>D</parents><utilities>1 0</utilities></utility>
      <utility id="V"><parents>D</parents><utilities>0 3</utilities></utility>
      <mau id="M"><parents>U V</parents>{}</mau></nodes></smile>"""
    plan = bn.decide(load(text.format("<weights>4 1</weights>")))
    assert plan.policy["D"][0].expected_utilities == pytest.approx({"a": 4, "b": 3})
    with pytest.raises(bn.BnlearnError, match="only a weighted sum"):
        load(text.format("<expression>U*V</expression>"))


ROW = '{ when = { Flu = "no" }, probabilities = [0.9, 0.1] }'


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (f"rows = [{ROW}]", "'Fever': no row for Flu = yes"),
        (f"rows = [{ROW}, {ROW}]", "'Fever', row 2: earlier rows cover"),
        (f"rows = [{ROW.replace('0.9', '0.7')}]\ndefault = [1, 0]", "row 1: .* sum to 0.8"),
        (f"rows = [{ROW.replace('0.9', '90')}]", "'Fever', row 1: Expected float <= 1"),
        (f"rows = [{ROW.replace('no', 'No')}]", "row 1: unknown state of Flu 'No'; did you mean"),
        (f"rows = [{ROW.replace('Flu', 'Flue')}]", "'Flue' is not declared; did you mean 'Flu'"),
        (f'parents = ["Dose"]\nrows = [{ROW}]', "row 1: unknown parent 'Flu'"),
        (f"rows = [{ROW.replace('when', 'if')}]", "'Fever', row 1: it contains unknown field if"),
        ("noisy_or = { Flu = 0.5 }", "as in Flu.yes = 0.5"),
        ("probabilities = [1]", "1 probabilities for 2 states"),
        ("probabilities = [nan, 1]", "'Fever': Expected float"),
        ('parents = ["Flu"]\nprobabilities = [1, 0]', "give its probabilities in rows"),
        ('parents = ["Flu"]', "it has no table"),
        ("noisy_or = { Flu.ye = 0.5 }", "'Fever', row Flu.ye: unknown state"),
        ("noisy_or = { Fever.yes = 0.5 }", "names a variable twice"),
        ("noisy_or = { Flu.yes = 0.5 }\ndefault = [1, 0]", "only one of"),
        ("probabilities = [1, 0]\nworth = -1", "'Fever': Expected float >= 0.0 - at worth"),
        ("probabilities = [1, 0", "no valid TOML"),
        ("default = [1, 0]\n[utilities.U]\nparents = ['Flu']", "utility 'U': no row for Flu = no"),
        ("default = [1, 0]\n[decisions.Act]", "'Act' is not declared"),
    ],
    ids=lambda text: text[:30],
)
def test_invalid_toml_error_names_the_cause(load, table, message):
    with pytest.raises(bn.BnlearnError, match=message):
        load(FEVER + table)


def test_extending_base_model_preserves_existing_nodes(load, tmp_path):
    base = bn.fit(simulate_chain("ABC"))
    bn.save(base, tmp_path / "base.json")
    template = 'base = "{}"\n[variables.D]\nstates = ["no", "yes"]\nnoisy_or = {{ C.y = 0.5 }}'
    bn.save(load(template.format("base.json")), tmp_path / "more.json")
    network = bn.load(tmp_path / "more.json")
    assert list(network.edges[:2]) == list(base.edges)
    result = bn.query(network, "D")
    assert result.probabilities[1] == pytest.approx(bn.query(base, "C").probabilities[1] / 2)
    assert result.intervals is not None
    assert "tables of D as exact" in result.notes[0]
    for name, cause in (("written", "circular"), ("nowhere", "is not a file")):
        with pytest.raises(bn.BnlearnError, match=cause):
            load(template.format(name))
