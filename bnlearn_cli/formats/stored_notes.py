"""Restores the notes of a model file, and migrates those that earlier releases wrote."""

import re
from collections.abc import Sequence

from bnlearn_cli.notes import Note, NoteKind

_KINDS = {kind.identifier: kind for kind in NoteKind}
# Advice in an earlier wording: a parenthesis or final sentences that name an option or a command.
_LEGACY_ADVICE = re.compile(
    r" \(--[a-z].*\)(?=\.)|(?<=\. )[^.]*?(?<!\S)(--[a-z]|`[a-z]|bnlearn\b).*"
)


def restore_notes(texts: Sequence[str], identifiers: Sequence[str | None]) -> tuple[Note, ...]:
    if len(identifiers) == len(texts):
        kinds = [_KINDS.get(identifier or "") for identifier in identifiers]
    else:
        kinds = [_infer_legacy_kind(text) for text in texts]
    return tuple(
        Note(text, kind, _extract_statement(text, kind))
        for text, kind in zip(texts, kinds, strict=True)
    )


def _extract_statement(text: str, kind: NoteKind | None) -> str:
    if kind and kind.advice and text.endswith(kind.advice):
        return text.removesuffix(kind.advice).rstrip()
    return _LEGACY_ADVICE.sub("", text).strip()


def _infer_legacy_kind(text: str) -> NoteKind | None:
    """Infer the kinds that code acts on from the text, which is all that formats 1 and 2 store."""
    if text.endswith("keeps a column."):
        return NoteKind.EXCLUDED_COLUMNS
    if text.startswith("Missing values:"):
        return NoteKind.MISSING_VALUES
    return NoteKind.UPDATED if text.startswith("Updated with") else None
