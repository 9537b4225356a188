"""What a column's name suggests. A name is evidence only together with the column's values."""

import re

_SUBJECT = "patient|subject|participant|respondent|person"
_PERSON = (
    f"{_SUBJECT}|user|customer|client|member|employee|student|pupil|teacher|tutor|doctor"
    "|physician|surgeon|nurse|therapist|clinician|agent|manager|supervisor|owner|author|driver"
    "|interviewer|rater|reviewer|operator|contact|donor|applicant|assignee|guest|passenger|player"
)
_CONTACT = (
    "e ?mail|(tele)?phone|tel(efono?)?|mobile|cell ?phone|fax"
    "|account|acct|konto|card|iban|ssn|mrn|passport"
)

_IDENTIFIER = re.compile(rf"(.+ )?(id|key|uuid)|row ?names|({_SUBJECT})(id| ?(no|nr|number))")
_SERIAL_NUMBER = re.compile(
    rf"row|record|case|obs(ervation)?|serial|seq(uence|n|no)?|{_SUBJECT}|index|idx"
    r"|(.+ )?(no|nr)|(row|record|case|obs|serial) ?(no|num|number)"
)
_TIME = re.compile(r"t|date|time(stamp)?|step|period|day|week|month|quarter|year|wave")
_TIME_UNIT = re.compile(
    r"\b(time(stamp)?|epoch|elapsed|sec(ond)?|min(ute)?|hour|day|week|month|year)s?\b"
)
_YEAR = re.compile(r"\b(years?|yrs?|yy)\b")
_TEMPERATURE = re.compile(r"temp|celsius|fahrenheit")
_FREQUENCY = re.compile(
    rf"n|counts?|freq(uency|uencies)?|cases|anzahl|häufigkeit|people|women|men|({_SUBJECT})s"
)
_PERSONAL_LABEL = re.compile(
    rf"({_PERSON}) ?(id|name|no|nr|number|code)|(first|last|full|given|middle|sur|nick) ?name"
    rf"|(.+ )?({_CONTACT}) ?(no|nr|number)"
)
_PERSON_ROLE = re.compile(rf"name|(.+ )?({_PERSON})")
_AGENT_NOUN = re.compile(r".*(er|or|ist|ian|ee|ant|(?<!m)ent|man| by| to)")
_CONTACT_NUMBER = re.compile(rf"(.+ )?({_CONTACT}|contact) ?\d?( .+)?|cell")
_CONTACT_TEXT = re.compile(r"login|ssn|mrn|iban|passport|(.+ )?(e ?mail|address)")
_BIRTH = re.compile(r"birth|born|\bd ?o ?b\b|bday|\bgeb|naiss|nacim|nasc")
_COMMENT = re.compile(r"comment|remark|\bnotes?\b|feedback|message|descri|free ?text|specify")


class ColumnNameHints:
    """A column's name as lower-case words: `patientID` and `Patient_id` are `patient id`."""

    def __init__(self, name: str) -> None:
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        words = " ".join(re.findall(r"[^\W_]+", spaced)).casefold()
        self.is_identifier = bool(_IDENTIFIER.fullmatch(words))
        self.is_serial_number = bool(_SERIAL_NUMBER.fullmatch(words))
        self.ends_in_id = words.endswith("id")
        self.is_subject = bool(re.fullmatch(_SUBJECT, words))
        self.is_time = bool(_TIME.fullmatch(words))
        self.has_time_unit = bool(_TIME_UNIT.search(words))
        self.is_year = bool(_YEAR.search(words))
        self.is_temperature = bool(_TEMPERATURE.search(words))
        self.is_frequency = bool(_FREQUENCY.fullmatch(words))
        self.is_personal_label = bool(_PERSONAL_LABEL.fullmatch(words))
        self.is_person_role = bool(_PERSON_ROLE.fullmatch(words))
        self.is_agent_noun = bool(_AGENT_NOUN.fullmatch(words))
        self.is_contact_number = bool(_CONTACT_NUMBER.fullmatch(words))
        self.is_contact_text = bool(_CONTACT_TEXT.fullmatch(words))
        self.is_birth = bool(_BIRTH.search(words))
        self.is_comment = bool(_COMMENT.search(words))
