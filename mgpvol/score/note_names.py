"""Pitches that are written as names."""

import re
import unicodedata
from functools import lru_cache

# librosa alone would also take a bare letter, as a note of octave 0.
_NOTE_NAME = re.compile(r"[A-Ga-g][#♯b♭]{0,2}-?\d([+-]\d{1,2})?")


@lru_cache(maxsize=4096)  # A song has few different notes.
def named_pitch(name: str) -> float:
    """The MIDI pitch of a name such as C4 (60), Bb3, or G4-48 with cents. Anything else raises ValueError."""
    name = unicodedata.normalize("NFKC", name).capitalize()
    if not _NOTE_NAME.fullmatch(name):
        raise ValueError(name)
    from librosa import note_to_midi

    return float(note_to_midi(name, round_midi=False))
