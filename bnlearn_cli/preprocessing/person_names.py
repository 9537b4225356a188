"""Recognizes people's names, with the lists of given names and surnames in Faker's locales."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

lazy from faker.providers import person

from bnlearn_cli.preprocessing.headings import ColumnNameHints

_WORD = re.compile(r"[^\W\d_]+(?:['’-][^\W\d_]+)*\.?")
_TITLE = r"(?:Mrs?|Ms|Miss|Dr|Prof|Sir|Herr|Frau|Mme)\.?"
_TITLED_NAME = re.compile(rf"\b{_TITLE} [A-Z]")
_MAX_WORDS = 5
_MIN_LABELS_WITH_CUE, _MIN_FULL_NAMES, _MIN_LABELS = 3, 5, 8


def has_person_names(labels: Sequence[str], name_hints: ColumnNameHints) -> bool:
    """Test whether most of `labels` are names. The lists lack many names and hold some ordinary
    words, so the less `name_hints` suggest a person, the more labels must match."""
    is_role = name_hints.is_person_role and not name_hints.is_subject  # A subject may be academic.
    has_cue = is_role or name_hints.is_agent_noun
    names = [words for label in labels if (words := _split_name(label, has_cue))]
    full_names = [words for words in names if len(words) > 1]
    if 2 * len(full_names) > len(labels):
        if is_role and len(full_names) >= _MIN_LABELS:
            return True
        if len(labels) < _MIN_LABELS_WITH_CUE and not has_cue:
            return False
        min_proportion = (
            0.3 if is_role else 0.5 if has_cue or len(labels) >= _MIN_FULL_NAMES else 0.7
        )
        match_count = sum(map(_is_full_name, full_names))
        return match_count > min_proportion * len(labels)
    if 2 * len(names) <= len(labels) or len(labels) < (
        _MIN_LABELS_WITH_CUE if is_role else _MIN_LABELS
    ):
        return False
    return sum(_is_single_name(words[0], is_role) for words in names) > 0.7 * len(labels)


def mentions_person(text: str) -> bool:
    """Test whether `text` has a title before a name, or a given name before a surname."""
    pairs = re.findall(r"\b(?=([A-Z][a-z]+) ([A-Z][a-z]+))", text)
    return bool(_TITLED_NAME.search(text)) or any(
        _is_full_name(words) and words[1].casefold() in _count_locales("last") for words in pairs
    )


def _split_name(label: str, allow_lower_case: bool) -> list[str]:
    """Return the words of `label`, given name first, or no words if it cannot be a name."""
    label = re.sub(r"\(.*\)|^\d+ ?[-:]? |(?<=[a-z]{2})[._](?=[a-z]{2})", " ", label)
    surname, _, given_names = re.sub(r" (?=\w\.$)", ",", label).partition(",")
    words = [*given_names.split(), *surname.split()]
    if not 0 < len(words) <= _MAX_WORDS or not all(map(_WORD.fullmatch, words)):
        return []
    return words if allow_lower_case or not (words[0].islower() or words[-1].islower()) else []


def _is_full_name(words: Sequence[str]) -> bool:
    """Test for a title, a widespread given name, or a rare one or an initial with a surname."""
    first = words[0].casefold().partition("-")[0]
    has_surname = words[-1].casefold() in _count_locales("last")
    if re.fullmatch(r"\w\.", first):
        return has_surname
    locale_count = _count_locales("first")[first]
    is_titled = re.fullmatch(_TITLE, words[0].title()) is not None
    return is_titled or (locale_count > 0 and locale_count + has_surname >= 2)


def _is_single_name(word: str, allow_surname: bool) -> bool:
    """Test for a given name. A name in an uncased script may have its surname as a prefix."""
    if word.casefold() in _count_locales("first"):
        return True
    surnames = [word[:1], word[:2]] if word.lower() == word.upper() else [word.casefold()]
    return allow_surname and any(surname in _count_locales("last") for surname in surnames)


@cache
def _count_locales(kind: str) -> Counter[str]:
    """Count the locales that list each lower-case name of this `kind`: `first` or `last`."""
    counts = Counter[str]()
    for locale in iter_modules(person.__path__):
        attributes = vars(import_module(f"{person.__name__}.{locale.name}").Provider)
        lists = (
            names
            for attribute, names in attributes.items()
            if re.match(f"{kind}_(romanized_)?names", attribute) and not isinstance(names, property)
        )
        counts.update({name.casefold() for names in lists for name in names})
    return counts
