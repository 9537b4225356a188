import zlib
from pathlib import Path

from bnlearn_cli.api.arguments import validate_arguments
from bnlearn_cli.errors import BnlearnError
from bnlearn_cli.formats.files import read_bytes
from bnlearn_cli.formats.registry import parse_model
from bnlearn_cli.network.network import Model

_MAX_BASE_DEPTH = 4  # the longest chain of TOML files that extend each other


@validate_arguments
def load(path: str | Path) -> Model:
    """Read a `Network` from our JSON or TOML, BIF, XMLBIF, NET or XDSL, or a bare `Structure` from
    an edge list, DOT, dagitty or Tetrad.

    Args:
        path: The file, gzipped or not, or `-` for standard input. The format is auto-detected.
    """
    return load_with_bases(path)[0]


def load_with_bases(path: str | Path) -> tuple[Model, list[str]]:
    """Load a model, and also return the paths of the base models that it extends."""
    bases: list[str] = []
    return _load_model(path, bases), bases


def _load_model(path: str | Path, bases: list[str]) -> Model:
    def load_base(name: str) -> Model:
        base = Path(path).parent / name
        if not base.is_file():
            raise BnlearnError(f"its base {name} is not a file")
        if len(bases) == _MAX_BASE_DEPTH:
            raise BnlearnError(f"its base {name} has a circular or too long chain of bases")
        bases.append(str(base.absolute()))
        return _load_model(base.absolute() if name == "-" else base, bases)

    try:
        return parse_model(read_bytes(path), load_base)
    except (BnlearnError, OSError, EOFError, UnicodeError, zlib.error) as error:
        name = "standard input" if path == "-" else path
        raise BnlearnError(f"{name}: {getattr(error, 'strerror', None) or error}") from None
