"""What UTAU and OpenUtau users type as lyrics: the names of a voicebank's samples, called aliases."""

import re
from collections.abc import Sequence

from mgpvol.score.lyrics.east_asian import HAN, KANA

_FLAG = re.compile(r"^[!?](?=[\w*-])")  # Before an alias, they switch off UTAU's own choice of sample.
_VOWEL_BEFORE = r"[-*aiueonN] +"  # The vowel that a joined (VCV) sample starts from, or - for silence.
_SAMPLE_SUFFIX = r"(?:_.*|[A-G]#?\d|[↑↓強弱囁裏\d]+)"  # The pitch or the colour at which it was recorded.

_KANA_ALIAS = re.compile(rf"(?:{_VOWEL_BEFORE})?({KANA.pattern}){_SAMPLE_SUFFIX}?")
_LATIN_MARKS = re.compile(rf"^{_VOWEL_BEFORE}(?=\S)|_.*|(?<=[a-z])[A-G]#?\d$")
# A rest, or the release of any vowel into one: `a R`, `ou -`, `aR`.
_REST = re.compile(rf"(?:\S+ +|[aiueon])?R{_SAMPLE_SUFFIX}?|\S+ +-{_SAMPLE_SUFFIX}?")
_BREATH = re.compile(rf"(?:\S+ +)?(?:br|ブレス){_SAMPLE_SUFFIX}?")
_BREATH_IN_KANJI = re.compile(rf"(?:\S+ +)?[息吸].?{_SAMPLE_SUFFIX}?")
_JAPANESE_SILENCES = ("pau", "sil")
_VOWEL_TO_CONSONANT = re.compile(rf"\S+ +([b-df-hj-np-tv-z]+){_SAMPLE_SUFFIX}?")


def sung_lyrics(aliases: Sequence[str]) -> list[str | None]:
    """The lyric in each of a track's aliases (か in `a かD4`), or None for a rest or a breath."""
    aliases = [_FLAG.sub("", alias.strip()) for alias in aliases]
    has_kana = any(KANA.search(alias) for alias in aliases)
    # In Chinese, 息 and 吸 are syllables like any other.
    is_chinese = not has_kana and any(HAN.search(alias) and not _BREATH_IN_KANJI.fullmatch(alias) for alias in aliases)
    lyrics: list[str | None] = []
    for alias in aliases:
        is_breath = _BREATH.fullmatch(alias) or (_BREATH_IN_KANJI.fullmatch(alias) and not is_chinese)
        is_rest = _REST.fullmatch(alias) or (has_kana and alias in _JAPANESE_SILENCES)
        lyrics.append(None if is_breath or is_rest else _kana_of(alias) or alias)
    return lyrics


def without_sample_marks(alias: str) -> str:
    """The alias without what only picks a sample: ka in `a ka_B3`."""
    return _kana_of(alias) or _LATIN_MARKS.sub("", alias)


def anticipated_consonant(alias: str, following: str) -> str | None:
    """The consonant of a CVVC piece such as `a ky`, which leads from one note's vowel into the `following` lyric."""
    piece = _VOWEL_TO_CONSONANT.fullmatch(alias)
    if not piece:
        return None
    if "y" in piece[1] and not (KANA.match(following) or following.startswith(piece[1])):  # "oh my" is two words.
        return None
    if piece[1] == "n" and not re.match("n[aeiouy ]|[な-のナ-ノ]", following):  # In a VCV bank, `a n` is ん.
        return None
    return piece[1]


def _kana_of(alias: str) -> str | None:
    match = _KANA_ALIAS.fullmatch(alias)
    return match[1] if match else None
