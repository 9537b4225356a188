"""Parses other tools' text formats with lark, and formats syntax errors."""

from functools import cache
from typing import Any

import lark

from bnlearn_cli.errors import BnlearnError


def decode_text(content: bytes) -> str:
    """Decode as UTF-8, else Latin-1: these formats declare no encoding, and older tools used it."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("latin-1")


def parse_statements(grammar: str, text: str) -> list[Any]:
    """Parse `text` into one lark tree per statement."""
    try:
        return _build_parser(grammar).parse(text).children
    except lark.UnexpectedInput as error:
        token = getattr(error, "token", None)
        if token is not None and token.type == "$END":
            raise BnlearnError(
                f"line {len(text.rstrip().splitlines())}: the file ends too early"
            ) from None
        unexpected_text = text[error.pos_in_stream :][:20].splitlines()[0]
        raise BnlearnError(f"line {error.line}: did not expect {unexpected_text!r}") from None


def format_location(token: lark.Token) -> str:
    return f"line {token.line}"


def strip_quotes(token: str) -> str:
    return token[1:-1] if token.startswith('"') else str(token)


@cache
def _build_parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr", maybe_placeholders=False)
