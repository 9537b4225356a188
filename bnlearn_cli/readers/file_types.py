"""Detects file types by signature, and defines the read options that each type accepts."""

import re
from dataclasses import dataclass

from bnlearn_cli.data.options import ReadOptions
from bnlearn_cli.errors import BnlearnError, UsageError

FILE_OPTIONS = "encoding", "delimiter", "header", "header_rows", "sheet"


@dataclass(frozen=True)
class FileType:
    name: str
    title: str
    signature: bytes = b""
    options: tuple[str, ...] = ()

    def check_options(self, options: ReadOptions) -> None:
        for option in (
            options.get_explicit_options().intersection(FILE_OPTIONS).difference(self.options)
        ):
            raise UsageError(f"`{option}` does not apply to {self.title}")


FRAME = FileType("frame", "a DataFrame")
PARQUET = FileType("parquet", "Parquet", rb"PAR1\x15")
_FILE_TYPES = (
    PARQUET,
    FileType("feather", "an Arrow file", rb"ARROW1\0\0"),
    FileType("sav", "an SPSS file", rb"\$FL[23]@", ("encoding",)),
    FileType(
        "por",
        "an SPSS portable file",
        rb"(?s).{0,200}SPSS PORT FILE|.{400,500}S\s*P\s*S\s*S\s*P\s*O\s*R\s*T",
    ),
    FileType("dta", "a Stata file", rb"<stata_dta>|[h-s][\x01\x02]\x01", ("encoding",)),
    FileType("xport", "a SAS transport file", rb"HEADER RECORD\*{7}LIB", ("encoding",)),
    FileType("sas7bdat", "a SAS file", rb"\0{12}\xc2\xea\x81\x60", ("encoding",)),
    FileType("arff", "ARFF", rb"(?i)(\xef\xbb\xbf)?(\s|%.*)*+@relation\s", ("encoding",)),
    FileType(
        "workbook",
        "a workbook",
        rb"PK\x03\x04|\xd0\xcf\x11\xe0",
        ("header", "header_rows", "sheet"),
    ),
)
_TEXT = FileType("text", "a text file", b"", ("encoding", "delimiter", "header", "header_rows"))
_UNSUPPORTED_SIGNATURES = {
    "R's own format (.rds or .rda)": rb"RD[XAB][23]\n|[XAB]\n(\0\0\0[\x02\x03]|[23]\n\d{6}\n)",
    "compressed by bzip2, as R's .rda can be": rb"BZh\d1AY",
    "compressed by xz, as R's .rds can be": rb"\xfd7zXZ",
    "compressed by Zstandard": rb"\x28\xb5\x2f\xfd",
    "a 7-Zip or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a tar archive": rb"(?s).{257}ustar[\0 ]",
    "an SQLite database": rb"SQLite format 3",
    "a DuckDB database": rb"(?s).{8}DUCK",
    "an Access database": rb"\0\x01\0\0Standard (Jet|ACE) DB",
    "a MATLAB file": rb"MATLAB \d\.\d MAT",
    "HDF5 or NetCDF": rb"\x89HDF|CDF[\x01\x02\x05]",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a NumPy array": rb"\x93NUMPY",
    "Avro or ORC": rb"Obj\x01|ORC[\x00-\x1f]",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "a PDF": rb"%PDF-\d",
    "a picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "JSON": rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype |html[ >]|\?xml |table[ >])",
}


def detect_file_type(prefix: bytes) -> FileType:
    for file_type in _FILE_TYPES:
        if re.match(file_type.signature, prefix):
            return file_type
    for title, pattern in _UNSUPPORTED_SIGNATURES.items():
        if re.match(pattern, prefix):
            raise BnlearnError(
                f"this is {title}, which bnlearn does not read; save the table as CSV or Parquet"
            )
    return _TEXT
