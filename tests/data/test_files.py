"""A data table is read identically from every file format and dialect."""

import gzip

import pandas as pd
import pytest

from bnlearn_cli import BnlearnError, ReadOptions
from tests.support import read_dataset, simulate_chain

FRAME = simulate_chain(
    {"Größe": ["groß", "klein"], "Dose": ["0.5", "1.25"], "Pain": ["None", "very bad"]}, 100
)
TEXT = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = TEXT.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "data").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(tmp_path / "data", ReadOptions(**options))

    return read


def map_lines(transform):
    return "\n".join(transform(line) for line in [HEADER, *ROWS]) + "\n"


FILE_VARIANTS = {
    "semicolons": TEXT.replace(",", ";"),
    "a late space before a quote": "\n".join(
        [HEADER, *ROWS[:-1], '{}, "{}"'.format(*ROWS[-1].rsplit(",", 1))]
    ),
    "tabs": TEXT.replace(",", "\t"),
    "pipes": TEXT.replace(",", "|"),
    "aligned": map_lines(lambda line: "".join(cell.rjust(12) for cell in line.split(","))),
    "single spaces": map_lines(lambda line: " ".join(f'"{cell}"' for cell in line.split(","))),
    "spaces round quotes": map_lines(
        lambda line: " , ".join(f'"{cell}"' for cell in line.split(","))
    ),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.replace(",", "\t").encode("utf-16"),
    "cp1252": TEXT.encode("cp1252"),
    "a space after a quote": TEXT.replace(",", "\t").replace("None", '"None" '),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "title": "Pain study, 2024\n\n" + TEXT,
    "padded title": "Pain study,,\r\n,,\r\n" + TEXT,
    "empty rows": TEXT.replace("\n", "\n\n  \n,,\n", 3) + ",,\n\n",
    "trailing commas": map_lines(lambda line: line + ","),
    "trailing commas in the data": HEADER + "\n" + ",\n".join(ROWS) + ",\n",
    "some trailing commas": TEXT.replace("None", "None,"),
    "joined files": "\n".join([HEADER, *ROWS[:50], HEADER, *ROWS[50:]]),
    "units": "\n".join([HEADER, "(size),mg,", *ROWS]),
    "totals": TEXT + "Total,87.5,\n",
    "two captions": "\n".join([HEADER, "How big?,How much?,Any pain?", "q1,q2,q3", *ROWS]),
    "footnote": TEXT + "Source: our own survey,,\n",
    "details": "Exported by:,Jo,\nDate,2024-01-01,\n\n" + TEXT,
    "comment": "# made by a tool, v2\n" + TEXT,
    "title of two cells": "Pain study,2024,\n" + TEXT,
    "index": FRAME.set_axis([0, 1] * 50).to_csv(),
    "R's write.table": FRAME.rename(index=str).to_csv(sep=" ", quoting=1).removeprefix('"" '),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip of cp1252": gzip.compress(TEXT.encode("cp1252")),
}


@pytest.mark.parametrize("kind", FILE_VARIANTS)
def test_text_files(read, kind):
    assert read(FILE_VARIANTS[kind]).compute_digest() == read(TEXT).compute_digest()


def test_workbooks_parquet_and_frames(read, tmp_path):
    typed = FRAME.astype({"Dose": float, "Pain": "category"})
    with pd.ExcelWriter(tmp_path / "d.xlsx") as writer:
        pd.DataFrame({"Read me": ["Exported today"]}).to_excel(writer, sheet_name="About")
        typed.to_excel(writer, sheet_name="Data", index=False, startrow=2, startcol=1)
    typed.set_axis(range(100, 0, -1)).to_parquet(tmp_path / "d.parquet", index=True)
    for source in (tmp_path / "d.xlsx", tmp_path / "d.parquet", typed):
        assert read_dataset(source, ReadOptions()).compute_digest() == read(TEXT).compute_digest()
    with pytest.raises(BnlearnError, match="did you mean 'Data'"):
        read_dataset(tmp_path / "d.xlsx", ReadOptions(sheet="data"))


@pytest.mark.parametrize(
    ("encoding", "states"),
    [
        ("gb18030", ("女", "男")),
        ("gb18030", ("上海 女性", "北京 男性")),
        ("big5", ("下雨 堵塞", "晴天 順暢")),
        ("cp1252", ("niño", "très")),
        ("cp1252", ("£10–£20", "£20–£30")),
        ("cp1251", ("да", "нет")),
        ("cp932", ("いいえ", "はい")),
    ],
)
def test_encoding_is_detected_or_error_names_the_option(read, encoding, states):
    content = (
        simulate_chain({"A": states, "B": ["n", "y"]}, 50).to_csv(index=False).encode(encoding)
    )
    assert read(content, encoding=encoding).variables[0].states == states
    try:
        data = read(content)
        actual, message = data.variables[0].states, data.notes[0]
    except BnlearnError as error:
        actual, message = states, str(error)
    assert actual == states
    assert "--encoding" in message or "`encoding`" in message


def test_non_ascii_byte_late_in_file(read):
    data = read(("A,B\n" + "plain,n\n" * 400_000 + "café,y\n").encode("cp1252"))
    assert (data.variables[0].states, data.effective_sample_size) == (("café", "plain"), 400_001)


def test_overrides(read):
    assert (
        read(
            TEXT.replace(",", ":").encode("mac_roman"), delimiter=":", encoding="mac_roman"
        ).compute_digest()
        == read(TEXT).compute_digest()
    )
    data = read("\n".join(ROWS), header=False)
    assert (data.names, data.effective_sample_size) == (["V1", "V2", "V3"], 100)
    assert read("n,y\nn,y\ny,n\n", header=True).names == ["n", "y"]
    assert read("0,1,2\n" + "2,1,1\n0,2,2\n" * 5).names == ["0", "1", "2"]


def test_quoted_line_break_is_part_of_cell(read):
    assert (
        read(TEXT.replace("very bad", '"very\nbad"')).compute_digest()
        == read(TEXT).compute_digest()
    )


def replace_line(line_number, line):
    lines = [HEADER, *ROWS * 3]
    lines[line_number - 1] = line
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (replace_line(52, "klein,0.5"), "line 52 has 2 cells"),
        (replace_line(252, "klein,0.5,None,more"), "line 252 has 4 cells"),
        (replace_line(52, 'klein,0.5,"None'), "line 52 has a quote"),
        (replace_line(252, 'klein,0.5,"None'), "line 252 has a quote"),
        (replace_line(252, '"klein,0.5,None'), "line 252 has a quote"),
        (
            HEADER + "\n" + "".join(f"{index},{row}\n" for index, row in enumerate(ROWS)),
            "line 2 has 4 cells",
        ),
        (replace_line(1, "A,B,A"), "both named 'A'"),
        ("\n".join(ROWS), "`header=False`"),
        ("n,n\n" * 50 + "y,y\n" * 50, "`header=False`"),
        ("".join(f"P{index},{index % 2}\n" for index in range(40)), "`header=False`"),
        (HEADER, "no rows"),
        ("\n \n", "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "data"),
        (b"PK\x03\x04 and no more", "cannot read the workbook"),
        (b"PAR1\x15 and no more", "Parquet"),
        ("city     rain\n" + "New York no\nOslo     yes\n" * 9, "`delimiter`"),
        ("@relation r\n@attribute A {n,y}\n@data\nn\nz\n", "ARFF"),
        (b"$FL2@(#) and no more", "cannot be read"),
        (gzip.compress(TEXT.encode())[:-30], "Truncated"),
        (
            ",".join(f"c{index}" for index in range(10_001)) + "\n" + "a," * 10_000 + "a\n",
            "limit of 10,000",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_malformed_file_error_names_the_cause(read, content, message):
    with pytest.raises(BnlearnError, match=message):
        read(content)


def test_header_with_parquet_magic_number_is_text(read):
    assert read("PAR1,PAR2\n" + "a,x\nb,y\n" * 9).names == ["PAR1", "PAR2"]


@pytest.mark.parametrize(
    "text",
    [
        "kids,cars\n5+,3+\n" + "0,1\n2,0\n" * 15,
        "kids,cars\nmany,none\n" + "0,1\n2,0\n" * 15,
        "a,b,c\nrare,odd,x\n" + "p,q,x\nr,s,y\n" * 15,
        "status,a,b\n" + "done,y,x\nlate,x,y\n" * 15 + "no show,,\n",
        "surgery,days\n" + "partial,3\nnone,9\n" * 15 + "total,11\n",
        "x,y\n" + "p,q\nr,s\n" * 15 + "Prefer not to say,\n",
        "a,b,c\nOther,Prefer not to say,Maybe\n" + "p,q,x\nr,s,y\n" * 15,
    ],
)
def test_plausible_data_row_is_kept(read, text):
    assert read(text).effective_sample_size == 31


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (
            "Drive?,Cycle?,Pets?,\nResponse,Response,Cat,Dog",
            ["Drive?", "Cycle?", "Pets? Cat", "Pets? Dog"],
        ),
        ("2020,2020,2021,2021\nx,z,x,z", ["2020 x", "2020 z", "2021 x", "2021 z"]),
        ("Before,,After,\nsad,ill,sad,ill", ["Before sad", "Before ill", "After sad", "After ill"]),
    ],
)
def test_two_header_rows(read, header, names):
    text = f"{header}\n" + "n,y,Cat,\ny,n,,Dog\ny,y,Cat,Dog\n" * 10
    for data in (read(text), read(text, header_rows=2)):
        assert (data.names, data.effective_sample_size) == (names, 30)


def test_checkbox_rows_are_not_treated_as_blank_or_header_rows(read):
    data = read("Mail,Phone\n" + "Mail,Phone\nMail,\n,Phone\n,\n" * 25)
    assert (data.effective_sample_size, data.codes.sum(axis=1).tolist()) == (100, [50, 50])
    assert read("A,B\n" + "n,y\ny,\n,n\n,\n" * 25).effective_sample_size == 100


def test_thousands_separator_follows_decimal_mark_of_other_columns(read):
    rows = [f"{pay:,}".replace(",", ".") for pay in range(500, 4500, 40)]
    assert read("Pay;Dose\n" + ";0,5\n".join(rows) + ";1,5\n").variables[0].bins == (
        1500,
        2500,
        3500,
    )
    with pytest.raises(BnlearnError, match="`decimal="):
        read("Pay;Sex\n" + ";m\n".join(rows) + ";f\n")
    assert read("A;n\nx;1.000\ny;500\nTotal;1.500\n", weight="n").effective_sample_size == 1500
    assert read(TEXT.replace(",", ";").replace(".", ",")).variables[1].states == ("0,5", "1,25")


def test_semicolon_delimiter_is_detected_despite_commas_in_cells(read):
    assert read("Mass, kg;Size, m\n" + "1,5;0,5\n2,5;1,5\n" * 9).names == ["Mass, kg", "Size, m"]


def test_a_named_index_and_merged_cells_are_data(read, tmp_path):
    frequency_table = FRAME.value_counts().sort_index().to_frame()
    frequency_table.to_parquet(tmp_path / "d.parquet")
    frequency_table.to_excel(tmp_path / "d.xlsx")
    for source in (frequency_table, tmp_path / "d.parquet", tmp_path / "d.xlsx"):
        data = read_dataset(source, ReadOptions(weight="count"))
        assert (
            data.aggregate_rows().compute_digest() == read(TEXT).aggregate_rows().compute_digest()
        )


def test_typed_columns_get_same_labels_as_csv(read, tmp_path):
    days = pd.to_datetime(["2024-01-01", "2024-04-01"] * 10)
    frame = pd.DataFrame({"day": days, "quarter": days.to_period("Q"), "is": [True, False] * 10})
    frame["size"] = pd.Series([0.1, 0.2] * 10, dtype="float32")
    frame.assign(key=[bytes([255, 65 + index]) for index in range(20)]).to_parquet(
        tmp_path / "d.parquet"
    )
    for source in (frame, tmp_path / "d.parquet"):
        assert (
            read_dataset(source, ReadOptions()).variables
            == read(frame.to_csv(index=False)).variables
        )
