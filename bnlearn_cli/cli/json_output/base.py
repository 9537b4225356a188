"""The base class and the serializer of every `--json` schema."""

import json
from collections.abc import Iterable

import msgspec

from bnlearn_cli.cli.keywords import replace_keywords_with_options

type Bounds = tuple[float, float]
type Arcs = list[tuple[str, str]]


class JsonObject(msgspec.Struct, omit_defaults=True):
    def to_json(self) -> str:
        """Serialize with indentation. Unlike msgspec, `json` preserves NaN and infinity."""
        return json.dumps(msgspec.to_builtins(self, enc_hook=_convert_scalar), indent=2)


def format_notes(notes: Iterable[str]) -> list[str]:
    return [replace_keywords_with_options(str(note)) for note in notes]


def _convert_scalar(value: object) -> str | float:
    """Convert a subclass of str or float, such as `numpy.float64`, which msgspec rejects."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float):
        return float(value)
    raise TypeError(f"cannot serialize {type(value).__name__} as JSON")
