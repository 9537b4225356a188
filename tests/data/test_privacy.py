"""Personal data never appear in a model, a figure or a report."""

import numpy as np
import pandas as pd
import pytest

import bnlearn_cli as bn
from bnlearn_cli.formats.registry import WRITABLE_FORMATS
from bnlearn_cli.notes import NoteKind
from bnlearn_cli.report.writers import render_model
from tests.support import simulate_chain

TEXT_FORMATS = sorted(set(WRITABLE_FORMATS) - {"png", "pdf"})  # PNG and PDF are rendered from DOT.
RACE = "American Indian or Alaska Native"
SUBJECTS = ["Art History", "General Science", "Maths", "Social Studies", "English Literature"]
COMPASS = ["South Asia", "East Asia"]
GIVEN_NAMES = "Alice", "Omar", "Ingrid", "Sofia", "Tariq", "Priya", "Pedro", "Anna", "Karl"
FULL_NAMES = [f"{given} {surname}" for given in GIVEN_NAMES for surname in ("Example", "Tester")]


def write_table_with_secrets(rng, path):
    """Write a CSV file to `path` and return the secret strings inserted into it."""
    secrets = []

    def generate_secret():
        secrets.append("".join(rng.choice([*"bcdfghjkmnpqrstvwxz"], rng.integers(9, 14))))
        return secrets[-1]

    rows = simulate_chain("AB", 300, seed=rng.integers(99))
    person_count = rng.integers(2, 100)
    template = rng.choice(["{}@example.org", "www.{}.org", "+44 20 7946 0018 {}"])
    rows[rng.choice(["reach", "E-mail"])] = rng.choice(
        [template.format(generate_secret()) for _ in range(person_count)], 300
    )
    name = rng.choice(["patient_id", "CustomerName", "last name", "subject no"])
    rows[name] = rng.choice([generate_secret().title() for _ in range(person_count)], 300)
    rows["row_key"] = [generate_secret() for _ in range(300)]
    for column, common_values in (
        ("comment", ["ok", "fine", ""]),
        ("Q7", ["yes", "no"]),
        ("dose", np.arange(40) / 7),
    ):
        rows[column] = rng.choice(np.array(common_values, object), 300)
        for row_index in rng.choice(300, rng.integers(1, 25), replace=False):
            rows.loc[row_index, column] = rng.choice(
                ["{}", "ask {} about the old debt", "{}@x.org"]
            ).format(generate_secret())
    text = rows.to_csv(index=False)
    commas = "," * (rows.shape[1] - 1)
    path.write_text(
        f"Prepared for {generate_secret()}{commas}\n{text}"
        f"Note: {generate_secret()} withdrew consent{commas}\n"
    )
    return secrets


@pytest.mark.parametrize("seed", range(6))
def test_no_secret_appears_in_any_format(tmp_path, seed):
    rng = np.random.default_rng(seed)
    secrets = write_table_with_secrets(rng, tmp_path / "first.csv")
    network = bn.fit(
        tmp_path / "first.csv", **[{}, {"target": "dose"}, {"refine": False}][seed % 3]
    )
    assert network.origin.rows == 300
    secrets += write_table_with_secrets(rng, tmp_path / "more.csv")
    network = bn.update(network, tmp_path / "more.csv")
    for format in TEXT_FORMATS:
        exported = render_model(network, format).decode().lower()
        assert [
            secret for secret in secrets if secret in exported or secret.encode().hex() in exported
        ] == [], format


def test_pooled_rows_are_counted_and_unseen_labels_map_to_pooled_state():
    rows = pd.DataFrame(
        {"remark": ["ok"] * 40 + ["bad"] * 40 + [f"ring {n} back" for n in "xyz"], "n": 1}
    )
    network = bn.fit(
        rows.assign(y=["no"] * 80 + ["yes"] * 3).drop(columns="n"), structure=[("remark", "y")]
    )
    assert network.nodes["remark"].counts.tolist() == [[3, 40, 40]]
    assert any("Pooled" in note for note in network.notes)
    predictions = bn.predict(network, pd.DataFrame({"remark": ["never seen", "ok"]}), "y")
    assert predictions["y"].tolist() == ["yes", "no"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("country", ["France"] * 50 + ["Germany"] * 49 + ["Tuvalu"]),
        ("answer", ["yes"] * 50 + ["no"] * 49 + ["Not applicable"]),
        ("student", ["yes", "no"] * 50),
        ("address", ["U", "R"] * 50),
        ("race", ["White"] * 60 + ["Asian"] * 36 + [RACE] * 3 + ["Native Hawaiian or Samoan"]),
        ("subject", np.resize(SUBJECTS, 100)),
        ("Customer", np.resize(["Home Office", "Small Business", "Large Enterprise"], 100)),
        ("region", np.resize(["North America", "West Africa", "North Africa", *COMPASS], 100)),
        ("colour", np.resize(["Black", "Brown", "Gray", "Green", "White"], 100)),
        ("Ship To", ["London", "Paris", "Berlin", "Madrid"] * 25),
        ("Color", ["Amber", "Ruby", "Olive", "Violet", "Jade"] * 20),
        ("Organism", ["E. Coli", "S. Aureus", "K. Pneumoniae", "P. Mirabilis"] * 25),
        ("version", ["1.2.3", "1.2.4"] * 50),
    ],
)
def test_non_personal_labels_are_kept(name, values):
    network = bn.fit(pd.DataFrame({name: values, "other": [*"aabb"] * 25}))
    assert set(network.nodes[name].states) == set(values)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Name", FULL_NAMES[:9]),
        ("Therapist", FULL_NAMES[:6:2] * 30),
        ("Assigned To", FULL_NAMES[:4:2] * 30),
        ("Lender", [name.lower() for name in FULL_NAMES] * 5),
        ("Handler", GIVEN_NAMES * 9),
        ("Dentist", ["Dr. Quill", "Dr. Example", "Dr. Tester"] * 30),
        ("V7", [", ".join(name.upper().split()[::-1]) for name in FULL_NAMES] * 5),
        ("Sales Rep", FULL_NAMES[:8:2] * 20),
        ("Owner", [name.lower().replace(" ", ".") for name in FULL_NAMES[:8:2]] * 20),
        ("Tenant", ["Smith D.", "Garcia M.", "Novak P."] * 20),
        ("Name", ["许娜", "王伟", "李秀英"] * 20),
        ("phone_home", [f"9964 18{index:02}" for index in range(6)] * 9),
        ("Account", [f"ACC-835790{index:02}" for index in range(6)] * 9),
        ("DOB", [f"03/{day}/19{day + 50}" for day in range(10, 16)] * 9),
        ("DateOfBirth", [19600310 + 10001 * index for index in range(15)] * 5),
        ("V7", [f"19{60 + index}-03-{10 + index}" for index in range(12)] * 5),
        ("V7", [5550100001 + 1371 * index for index in range(12)] * 5),
        ("V7", [f"0170{1234567 + index}" for index in range(30)] * 3),
        ("V7", [4111111111111001 + 7771 * index for index in range(60)]),
        ("V7", [f"4111-1111-1111-{1000 + index}" for index in range(4)] * 9),
        ("V7", [f"GB00 TEST 6016 1331 9268 {index:02}" for index in range(4)] * 9),
        ("phone", [5550101 + index for index in range(5)] * 9),
        ("account", [12345678 + 11 * index for index in range(12)] * 5),
    ],
)
def test_personal_column_is_excluded_unless_requested(tmp_path, name, values):
    path = tmp_path / "people.csv"
    pd.DataFrame({name: values, "late": np.resize([*"nyyyn"], len(values))}).to_csv(
        path, index=False
    )
    network = bn.fit(path)
    assert list(network.nodes) == ["late"]
    assert any(note.kind is NoteKind.EXCLUDED_COLUMNS and name in note for note in network.notes)
    assert not any(str(value) in render_model(network, "json").decode() for value in values)
    assert name in bn.fit(path, reading=bn.ReadOptions(categorical=[name])).nodes


@pytest.mark.parametrize("remark", ["Spoke to Maria Garcia about it", "He is in debt, she said."])
def test_rare_remark_among_categories_is_pooled(remark):
    status = ["open", "closed", "pending"] * 30 + [remark]
    states = bn.fit(pd.DataFrame({"status": status})).nodes["status"].states
    assert set(states) == {"open", "closed", "pending", "(other)"}
