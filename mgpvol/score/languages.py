"""The languages in which lyrics can be pronounced."""

import re

from mgpvol.backbone.errors import InputError

LANGUAGES = {
    "en": "English",
    "ja": "Japanese",
    "zh": "Mandarin",
    "ko": "Korean",
    "es": "Spanish",
    "it": "Italian",
    "fr": "French",
    "de": "German",
    "pt": "Portuguese",
    "nl": "Dutch",
    "la": "Latin",
    "other": "Other",  # Read letter by letter.
}
_CODES = {name.lower(): code for code, name in LANGUAGES.items()} | {"chinese": "zh", "jp": "ja"}


def language_code(name: str) -> str:
    """The code for a language that is given by its code, as a tag such as "en-GB", or by its English name."""
    bare = re.split("[-_]", str(name).strip().lower())[0]
    code = _CODES.get(bare, bare)
    if code not in LANGUAGES:
        raise InputError(f"the language {str(name)[:40]!r} is not known; choose one of {', '.join(LANGUAGES)}")
    return code
