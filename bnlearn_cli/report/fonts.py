"""Font lookup for rendered images, in which a missing glyph would be drawn as a box."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

lazy from matplotlib import font_manager, ft2font

from bnlearn_cli.errors import BnlearnError, escape_control_characters

_EAST_ASIAN_SCRIPTS = (
    "CJK",
    "HIRAGANA",
    "KATAKANA",
    "HANGUL",
    "IDEOGRAPHIC",
    "FULLWIDTH",
    "HALFWIDTH",
)


def find_fonts(texts: Iterable[str]) -> list[str]:
    """Return the paths of installed fonts that together cover the characters beyond Latin-1."""
    uncovered = {
        character
        for text in texts
        for character in escape_control_characters(text)
        if character > "ÿ" and character != "–" and unicodedata.category(character)[0] in "LNPS"
    }
    if not uncovered:
        return []

    paths = list[str]()
    for path in sorted(font_manager.findSystemFonts()):
        with suppress(OSError, RuntimeError):  # FreeType cannot read the file.
            font = ft2font.FT2Font(path)
            if covered := {
                character for character in uncovered if font.get_char_index(ord(character))
            }:
                paths, uncovered = [*paths, path], uncovered - covered
        if not uncovered:
            return paths
    missing_character = min(uncovered)
    script = unicodedata.name(missing_character, "Symbols").split()[0]
    font_name = (
        "Noto Sans CJK"
        if script in _EAST_ASIAN_SCRIPTS
        else f"Noto Sans {script.title()}"
        if missing_character.isalpha()
        else "Noto Sans Symbols or Noto Emoji"
    )
    raise BnlearnError(
        f"no installed font has {missing_character!r}; install {font_name}, or write SVG, "
        "which uses the fonts of whatever shows it"
    )
