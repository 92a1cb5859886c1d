"""The full stops that end no sentence."""

import regex

# Each pattern matches just before such a stop.
_ABBREVIATION = r"(?<=\b(?:Mr|Mrs|Ms|Dr|Prof|St|vs|e\.g|i\.e))"
_ITEM_NUMBER = r"(?<=(?:^|[\r\n])[ \t\u3000>]{0,16}\d{1,3})"

# German writes an ordinal as `3.`, and a sentence may also end in a number, so the words around it decide.
_ARTICLE = r"(?<!\bI )am|ans|aufs|beim|das|de[mnrs]|die|im|ins|vom|zu[mr]|(?:[dkms]?ein|dies|eur|ihr|jed|unser)e[mnrs]?"
_POSSESSIVE = r"[dms]ein|ihr|unser"
_GERMAN_PERIOD = r"Januar|Jänner|Februar|März|Mai|Ju[nl]i|Oktober|Dezember|Jahrhunderts?|Jh|(?:Feb|Okt|Dez)(?=\.)"
_ENGLISH_MONTH_TOO = r"(?:April|August|September|November)\b"
_ORDINALS = (
    rf"(?<=\b(?i:{_ARTICLE}|{_POSSESSIVE})\s\d{{1,3}})",  # am 3. Tag
    r"(?<=\d\.(?:\s(?:bis|oder|und)\s|[,/–-]\s?)\d{1,3})",  # 3. und 4. Klasse
    r"(?<=\b\d{1,3})(?=\.\s(?:bis|oder|und)\s\d)",
    rf"(?<=\b\d\d?)(?=\.\s(?:(?:{_GERMAN_PERIOD})\b|{_ENGLISH_MONTH_TOO}\s\d))",  # 3. Mai, 3. April 1990
    rf"(?<=(?:\b(?i:ab|bis|seit)|tag,|Mittwoch,)\s\d\d?)(?=\.\s{_ENGLISH_MONTH_TOO})",  # seit 3. April
    r"(?<=\b\d\d?)(?=\.\s\d\d?\.\s?\d{4})|(?<=\b\d\d?\.\s\d\d?)(?=\.\s\d{4})",  # 3. 10. 1990
)
_NUMBERED = rf"(?<=\d)(?:{'|'.join([_ITEM_NUMBER, *_ORDINALS])})"

# Japanese has `．` in numbers and abbreviations too.
_INSIDE_A_WORD = r"(?<=\d)．\d|(?<=[Ａ-Ｚａ-ｚ])．[Ａ-Ｚａ-ｚ]|(?<=．[Ａ-Ｚａ-ｚ])"

FALSE_STOP = regex.compile(rf"(?=\.)(?:{_ABBREVIATION}|{_NUMBERED})|(?=．)(?:{_INSIDE_A_WORD}|{_ITEM_NUMBER})")
