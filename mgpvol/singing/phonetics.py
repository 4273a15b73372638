"""How alike the classes of sound are, so that a rare class borrows from its neighbours."""

import numpy as np

from mgpvol.score.lyrics import CONSONANTS, VOWELS

# Constriction, voicelessness, closure, friction and nasality; then a rough rank of how far the sound lowers the volume.
_CONSONANTS = {
    "none": (0, 0, 0, 0, 0, 0),
    "nasal": (1, 0, 0, 0, 1, 0.25),
    "liquid": (1, 0, 0.4, 0, 0, 0.25),
    "glide": (0.5, 0, 0, 0, 0, 0.12),
    "voiced stop": (1, 0, 1, 0, 0.3, 0.45),
    "voiced fricative": (1, 0, 0.5, 0.7, 0, 0.5),
    "sibilant": (1, 1, 0, 1, 0, 0.75),
    "weak fricative": (1, 0.7, 0, 0.3, 0, 0.6),
    "voiceless stop": (1, 1, 1, 0, 0, 1),
    "voiceless affricate": (1, 1, 0.7, 0.7, 0, 0.9),
}
# Openness, backness and nasality.
_VOWELS = {
    "a": (1, 0.5, 0),
    "e": (0.6, 0, 0),
    "i": (0, 0, 0),
    "o": (0.6, 1, 0),
    "u": (0.1, 0.7, 0),
    "syllabic nasal": (0, 0.5, 1),
}

CONSONANT_FEATURES = np.array([_CONSONANTS[name][:-1] for name in CONSONANTS], float)
DEPTH = np.array([_CONSONANTS[name][-1] for name in CONSONANTS], float)
VOWEL_FEATURES = np.array([_VOWELS[name] for name in VOWELS], float)
