"""Other people's words, as they may be shown on one line."""

import unicodedata

# These reorder the text that follows them, which may be someone else's.
_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def can_be_shown(char: str) -> bool:
    """Unlike `str.isprintable`, this allows joiners, non-breaking spaces and emoji newer than Python."""
    return unicodedata.category(char) not in ("Cc", "Cs", "Zl", "Zp") and char not in _DIRECTION_CONTROLS


def is_blank(text: str) -> bool:
    return all(unicodedata.category(char) in ("Zs", "Cf") for char in text.strip())


def on_one_line(text: str) -> str:
    """Control characters could rewrite a terminal."""
    return "".join(char if can_be_shown(char) else " " for char in text)


def without_accents(text: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", text) if not unicodedata.combining(char))
