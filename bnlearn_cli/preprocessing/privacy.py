"""Keeps personal data out of a model: names, birth dates, contact and account numbers."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import islice
from statistics import median

from bnlearn_cli.data import numbers
from bnlearn_cli.data.dates import has_compact_dates, has_dates
from bnlearn_cli.data.state_order import NONRESPONSE_LABELS
from bnlearn_cli.preprocessing.headings import ColumnNameHints
from bnlearn_cli.preprocessing.person_names import has_person_names, mentions_person

POOLED_STATE = "(other)"  # the state that stands for all private labels

_CONTACT = re.compile(
    r"[\w.+-]@[\w-]+\.\w"  # an e-mail address
    r"|(?i:https?://|\bwww\.)"
    r"|(?<![\w.])(\+\d[\d ().-]{7,}\d|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"
    r"|0\d{2,4}[ /-]\d{3,4}[ -]?\d{3,4}|0\d([ .]\d\d){4})\b"  # a telephone number
    r"|\b\d{3}-\d\d-\d{4}\b"  # a social security number
    r"|(?<![\w.])[\d*xX]{4}[ -][\d*xX]{4,6}[ -]([\d*xX]{4}[ -])?\d{4,5}\b"  # a card number
    r"|\b[A-Z]{2}\d\d( ?[A-Z\d]{4}){2}( ?\d){3,}"  # an IBAN
    r"|\b\d{1,3}(\.\d{1,3}){3}\b"  # an IP address
    r"|\b\d+ [A-Z]\w+( \w+)? (Street|St|Road|Rd|Avenue|Ave|Lane|Drive|Way|Boulevard)\b"
)
_PROSE = re.compile(r"[.!?]( |$)|\b(I|[Ww]e|[Ss]?[Hh]e|[Tt]hey|my|his|her|was|is|has|said)\b")
_SAMPLE_SIZE = 200
_MIN_DISTINCT_LABELS = 10
_RARE_ROW_COUNT = 5
_SENTENCE_WORD_COUNT = 4
_SHORT_LABEL_LENGTH = 7
_LOCAL_NUMBER_LENGTH, _FULL_NUMBER_LENGTH = 7, 10  # digits of a telephone or account number
_CARD_NUMBER_LENGTHS = {15, 16}
_YES_OR_NO = frozenset(("yes", "no", "y", "n", "true", "false"))


def is_personal_column(name: str, row_counts: Mapping[str, int]) -> bool:
    """Test whether a column identifies people, from its name and each label's number of rows."""
    name_hints = ColumnNameHints(name)
    labels = [label.strip() for label in islice(row_counts, _SAMPLE_SIZE)]
    if len(labels) < 2:
        return False
    if name_hints.is_personal_label:
        return True
    if name_hints.is_birth and (has_dates(labels) or has_compact_dates(labels)):
        return True
    has_short_numbers = all(numbers.is_number(label) and len(label) < 6 for label in labels)
    if name_hints.is_contact_text and len(labels) >= _MIN_DISTINCT_LABELS and not has_short_numbers:
        return True
    is_repeated = sum(row_counts.values()) >= 2 * len(row_counts)
    if _has_personal_numbers(labels, name_hints, is_repeated):
        return True
    if 2 * sum(map(numbers.is_number, labels[:20])) > len(labels[:20]):
        return False
    if is_repeated and _has_scattered_dates(labels):
        return True
    if 2 * sum(_CONTACT.search(label) is not None for label in labels) > len(labels):
        return True
    return has_person_names(labels, name_hints)


def _has_personal_numbers(
    labels: Collection[str], name_hints: ColumnNameHints, is_repeated: bool
) -> bool:
    """Test for long digit strings. Unlike numeric values, they repeat and have a fixed length, or
    have a leading zero or plus sign, or `name_hints` identify them."""
    prefix = r"[A-Z]{0,4}\+?" if name_hints.is_contact_number else r"\+?"
    numerals = [label for label in labels if re.fullmatch(rf"{prefix}[\d ()/-]*\d(\.0)?", label)]
    if 5 * len(numerals) < 4 * len(labels) or has_dates(labels):
        return False
    digits = [re.sub(r"\D", "", label.removesuffix(".0")) for label in numerals]
    lengths = [len(text) for text in digits]
    if name_hints.is_contact_number:
        is_formatted = not all(label.removesuffix(".0").isdigit() for label in numerals)
        has_code_length = is_formatted or len(set(lengths)) == 1 or min(lengths) >= 9
        return has_code_length and median(lengths) >= _LOCAL_NUMBER_LENGTH
    if min(lengths) < _FULL_NUMBER_LENGTH or all(text.endswith("00") for text in digits):
        return False
    if all(label[0] in "+0" for label in numerals):
        return True
    has_fixed_length = is_repeated and len(set(lengths)) == 1
    return len(digits) > 2 and (has_fixed_length or _CARD_NUMBER_LENGTHS.issuperset(lengths))


def _has_scattered_dates(labels: Collection[str]) -> bool:
    """Test for a few dates in each of many years, on different days, as birth dates are."""
    years = {year for label in labels for year in re.findall(r"(?:19|20)\d\d", label)}
    days = {re.sub(r"\d{4}", "", label) for label in labels}
    is_sparse = len(years) >= max(_MIN_DISTINCT_LABELS, len(labels) / 2)
    return is_sparse and len(days) > 0.8 * len(labels) and has_dates(labels)


def pool_private_labels(
    name: str,
    state_by_label: Mapping[str, str],
    row_counts: Mapping[str, int],
    known_states: Collection[str] = (),
) -> dict[str, str]:
    """Return each label's state, with POOLED_STATE in place of every private one."""
    state_counts = Counter[str]()
    for label, state in state_by_label.items():
        state_counts[state] += row_counts[label]
    private = _find_private_labels(ColumnNameHints(name), state_counts, known_states)
    return {
        label: POOLED_STATE if state in private else state
        for label, state in state_by_label.items()
    }


def _find_private_labels(
    name_hints: ColumnNameHints, row_counts: Mapping[str, int], known_states: Collection[str]
) -> set[str]:
    """Find contact details and rare free text. A rare or long category label is not private."""
    texts = {
        label: row_count
        for label, row_count in row_counts.items()
        if not (numbers.is_number(label) or label.casefold() in NONRESPONSE_LABELS)
    }
    common = [
        *known_states,
        *(label for label, count in row_counts.items() if count >= _RARE_ROW_COUNT),
    ]
    common_texts = [
        label for label in common if label != POOLED_STATE and not numbers.is_number(label)
    ]
    common_shapes = set(map(_mask_digits, common))
    max_length = max(map(len, common_texts), default=0 if common else 100)
    has_closed_answers = bool(common) and _YES_OR_NO.issuperset(map(str.casefold, common_texts))
    has_comments = name_hints.is_comment or POOLED_STATE in known_states
    private = set(filter(_CONTACT.search, texts))
    for label, row_count in texts.items():
        if row_count >= _RARE_ROW_COUNT or _mask_digits(label) in common_shapes:
            continue
        is_sentence = len(label.split()) >= _SENTENCE_WORD_COUNT
        is_long = len(label) > max(2 * max_length, _SHORT_LABEL_LENGTH)
        if has_comments or (has_closed_answers and is_long):
            is_private = row_count == 1 or is_sentence
        else:
            is_prose = is_sentence and _PROSE.search(label) is not None
            is_private = is_long and (is_prose or mentions_person(label))
        if is_private:
            private.add(label)
    return private


def _mask_digits(label: str) -> str:
    return re.sub(r"\d+", "0", label).strip().casefold()
