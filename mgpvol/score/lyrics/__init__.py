"""Lyrics in any language as a few classes of sound, grouped by what they do to loudness.

A song's language is decided once (`identification`), each word is pronounced in it (`pronunciation`), and the
syllables are laid on the notes (`classing`). A dictionary is loaded only when a song needs it.
"""

from mgpvol.score.lyrics.classing import Sounds, sound_classes
from mgpvol.score.lyrics.syllables import CONSONANTS, UNKNOWN, VOWELS

__all__ = ["CONSONANTS", "UNKNOWN", "VOWELS", "Sounds", "sound_classes"]
