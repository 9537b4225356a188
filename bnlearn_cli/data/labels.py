"""Merges label variants into states. It works on a column's distinct labels, not its cells."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

from bnlearn_cli.data import numbers
from bnlearn_cli.data.state_order import has_version_labels

_FORMULA_START = r"[=+\-@\t\r]"
_FORMULA_ESCAPE = re.compile(rf"^'(?='*{_FORMULA_START})")
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ufeff]")
_GENOTYPE = re.compile(r"(([a-z])/?\2)+")
_UNIT = re.compile(r"(^|[\d ])[mM](g|m|s|l|L|W|V|A|Pa|Hz|Wh|mol|bit|bar|bps)\b")  # milli or mega
_FULL_WIDTH = re.compile("[\uff00-\uffef]+")  # East Asian full-width letters and digits
_WORD = re.compile(r"\w+")
_SHORT_ANSWERS = ("no", "ok", "ja", "si", "sí", "да")
_LETTER_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"}, {"x"})


def normalize_label(label: str) -> str:
    """Normalize whitespace and Unicode, and strip control characters and a formula escape."""
    if isinstance(label, numbers.NumericLabel) or (
        label.isascii() and label.replace(".", "").isalnum()
    ):
        return label
    visible = unicodedata.normalize("NFC", _INVISIBLE.sub("", label))
    return _FORMULA_ESCAPE.sub("", " ".join(visible.split()))


def escape_formula(label: str) -> str:
    """Escape `label` against CSV formula injection, such that reading restores it."""
    is_formula = re.match(f"'*{_FORMULA_START}", label) and not numbers.NUMBER_PATTERN.fullmatch(
        label
    )
    return f"'{label}" if is_formula else label


class LabelNormalizer:
    """Determines which of a column's labels are variants of the same state.

    Labels merge only if their difference cannot carry meaning. Case can in a unit (`mW`, `MW`), a
    genotype (`Aa`, `AA`) or a gene (`CD4`, `Cd4`), and a trailing zero can in a version (`3.1`,
    `3.10`).
    """

    def __init__(self, labels: Collection[str], verbatim: bool, decimal: str | None) -> None:
        self._verbatim, self._decimal = verbatim, decimal
        texts = set(map(normalize_label, labels))
        # A mixed-case label such as aBc makes all labels with the same letters case-sensitive.
        self._case_sensitive_labels = {
            text.casefold() for text in texts if not _has_word_case(text)
        }
        letters = {text.lower() for text in texts if len(text) == 1}
        initials = {text[:1].lower() for text in texts}
        self._has_letter_answers = (
            any(letters <= pair == initials & pair or letters == pair for pair in _LETTER_ANSWERS)
            and len(letters) <= 2
        )
        self.has_versions = has_version_labels(texts)

    def get_display_label(self, label: str) -> str:
        return _FORMULA_ESCAPE.sub("", label) if self._verbatim else normalize_label(label)

    def compute_key(self, label: str) -> str:
        """Return the canonical key that all variants of one state share."""
        text = self.get_display_label(label)
        if self._verbatim or self.has_versions:
            return text
        text = (
            text
            if text.isascii()
            else _FULL_WIDTH.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        )
        if number := numbers.normalize_number(text, self._decimal) or numbers.normalize_number(
            text, "."
        ):
            return number
        text = text.removesuffix(".") if text[-2:-1].isalpha() else text
        if _UNIT.search(text):
            return text
        is_phrase = re.search(r"[^\W\d]{3}", text) is not None
        return _WORD.sub(lambda word: self._fold_case(word[0], is_phrase), text)

    def merge_variants(self, label_counts: Mapping[str, int]) -> dict[str, str]:
        """Map each label to its state: the most frequent variant or, for a number, the shortest."""
        counts = Counter[str]()
        for label, count in label_counts.items():
            counts[self.get_display_label(label)] += count

        def rank_variant(text: str) -> tuple[int, float, str]:
            return (
                -len(text) if numbers.NUMBER_PATTERN.fullmatch(text) else -1000,
                counts[text],
                text,
            )

        state_by_key = {
            self.compute_key(text): str(text) for text in sorted(counts, key=rank_variant)
        }
        return {label: state_by_key[self.compute_key(label)] for label in label_counts}

    def _fold_case(self, word: str, is_in_phrase: bool) -> str:
        folded = word.casefold()
        if folded in _SHORT_ANSWERS or (len(word) == 1 and self._has_letter_answers):
            return folded
        if _GENOTYPE.fullmatch(folded) or (len(word) < 8 and re.search(r"\d", word)):
            return word
        is_word = (
            _has_word_case(word) and is_in_phrase and folded not in self._case_sensitive_labels
        )
        return folded if is_word or len(word) >= 5 else word


def _has_word_case(text: str) -> bool:
    return text in (text.lower(), text.upper(), text.title(), text.capitalize())
