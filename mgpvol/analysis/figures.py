"""The figures of a singer's profile, in a singing teacher's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

VOLUME, PITCH, SCORE, OTHER = "Volume", "Pitch", "Against the score", "Other measures"


@dataclass(frozen=True)
class Figure:
    """`name` is for programs, and `label` and `meaning` for people. No value lies outside `limits`."""

    name: str
    side: str
    label: str
    unit: str
    meaning: str
    decimals: int = 0
    limits: tuple[float, float] = (0, inf)

    def written(self, value: float) -> str:
        """A value with as many decimals as mean something."""
        return f"{value:z.{self.decimals}f}"


SIGNED = (-inf, inf)
FIGURES = (
    Figure(
        "volume_per_octave", VOLUME, "Louder when higher", "dB per octave",
        "How the level of notes rises with their pitch.", 1, SIGNED,
    ),
    Figure("dynamic_range", VOLUME, "Dynamic range", "dB", "From the softest tenth of the notes to the loudest.", 1),
    Figure("swell", VOLUME, "Swell through long notes", "dB", "Their second half against their first.", 1, SIGNED),
    Figure("dip", VOLUME, "Break between notes", "dB", "How far the voice drops within a phrase. Legato is 0.", 1),
    Figure("attack", VOLUME, "Attack of a phrase", "ms", "How long the voice takes to rise after a rest."),
    Figure("release", VOLUME, "Release of a phrase", "ms", "How long it takes to die away before a rest."),
    Figure("mistuning", PITCH, "Out of tune", "cents", "A note's usual miss of the take's own scale. Chance is 25."),
    Figure("scoop", PITCH, "Scoop into a phrase", "cents", "How far below its note a phrase starts.", 0, SIGNED),
    Figure("glide_time", PITCH, "Glide between notes", "ms", "How long a joined change of pitch takes."),
    Figure("overshoot", PITCH, "Overshoot", "cents", "How far that change goes beyond its note."),
    Figure("vibrato_share", PITCH, "Long notes with vibrato", "%", "Of those held for 0.6 s or more.", 0, (0, 100)),
    Figure("vibrato_rate", PITCH, "Vibrato rate", "Hz", "Cycles a second.", 1),
    Figure("vibrato_extent", PITCH, "Vibrato extent", "cents", "To either side of the note."),
    Figure("vibrato_delay", PITCH, "Vibrato delay", "ms", "How long a long note is held before it sets in."),
    Figure("intonation", SCORE, "Sharp of the written note", "cents", "Below 0 is flat.", 0, SIGNED),
    Figure("lead", SCORE, "Ahead of the beat", "ms", "How early the pitch changes. Below 0 is late.", 0, SIGNED),
)  # fmt: skip


def figures_with(units: Mapping[str, str]) -> list[Figure]:
    """FIGURES, and those of other targets, whose `units` are given by name."""
    figures = list(FIGURES)
    for name, unit in units.items():
        title, decimals = name.capitalize(), {"Hz": 0, "dB": 1}.get(unit, 2)
        usual, slope = f"The {name} of a usual note.", f"How the {name} of notes rises with their pitch."
        figures += [
            Figure(f"{name}_median", OTHER, title, unit, usual, decimals, SIGNED),
            Figure(f"{name}_per_octave", OTHER, f"{title} when higher", f"{unit} per octave", slope, decimals, SIGNED),
        ]
    return figures
