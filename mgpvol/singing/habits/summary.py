"""A singer's habits, as a few numbers for each song."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mgpvol.alignment.takes import Take
from mgpvol.audio.manner import manner_of
from mgpvol.audio.pitch import pitch_on_frames
from mgpvol.singing.habits.evidence import Evidence, evidence_in, has_fine_pitch
from mgpvol.singing.targets.base import Target
from mgpvol.storage.schema import stored

FEWEST_NOTES = 2  # A song with fewer that show a figure does not count towards it.
LEAST_SPREAD = 1 / 12  # Octaves. A song whose pitches have a smaller standard deviation shows no slope.


@stored("habits", "songs", "figures", "units", "manner", "manner_song")
@dataclass(frozen=True, eq=False, repr=False)
class Habits:
    """All that `compare` needs. It holds no name, note or lyric, and no absolute pitch."""

    songs: int
    figures: dict[str, np.ndarray]
    """For each figure, a value or a row from each song that shows it."""
    units: dict[str, str]
    """Those of the targets beyond volume and pitch, by name."""
    manner: np.ndarray | None = None
    """(passages, features), from `manner_of`; None without a fine pitch track."""
    manner_song: np.ndarray | None = None
    """The number of each passage's song."""

    @classmethod
    def of(cls, takes: Sequence[Take], targets: Sequence[Target] = ()) -> Habits:
        """From one singer's takes. Volume and pitch are measured whatever the `targets` that they were read for."""
        others = [target for target in targets if target.name not in ("volume", "pitch")]
        names = list(dict.fromkeys(take.song for take in takes))
        songs = [[evidence_in(take, others) for take in takes if take.song == name] for name in names]
        figures, units = figures_by_song(songs), {target.name: target.unit for target in others}
        passages = [(names.index(take.song), row) for take in takes for row in take_manner(take)]
        if not passages:
            return cls(len(songs), figures, units)
        numbers, rows = zip(*passages, strict=True)
        return cls(len(songs), figures, units, np.array(rows, np.float16), np.array(numbers, np.int32))

    def without_contours(self) -> Habits:
        """Without each song's typical note, which may be the contour of a single one."""
        kept = {name: values for name, values in self.figures.items() if not name.startswith("typical_")}
        return replace(self, figures=kept)


def take_manner(take: Take) -> list[np.ndarray]:
    """The manner of each of a take's passages; none unless its pitch was finely tracked."""
    return manner_of(take.level, pitch_on_frames(take.track, len(take.level))) if has_fine_pitch(take) else []


def figures_by_song(songs: Sequence[Sequence[Evidence]]) -> dict[str, np.ndarray]:
    """Each figure's value in each song that shows it, from the evidence in the song's takes."""
    figures = defaultdict(list)
    for takes in songs:
        for name, notes in _pooled(takes).items():
            if len(notes) >= FEWEST_NOTES and np.isfinite(value := _summarised(name, notes)).all():
                figures[name].append(value)
    return {name: np.array(values, np.float32) for name, values in figures.items()}


def _pooled(takes: Sequence[Evidence]) -> Mapping[str, np.ndarray]:
    """The notes of all the takes, less those that do not show the figure."""
    parts = defaultdict(list)
    for evidence in takes:
        for name, notes in evidence.items():
            known = np.isfinite(notes)
            parts[name].append(notes[known if notes.ndim == 1 else known.all(axis=1)])
    return {name: np.concatenate(notes) for name, notes in parts.items()}


def _summarised(name: str, notes: np.ndarray) -> np.ndarray | float:
    """The median, unless the figure is a slope, a range, a curve or a share."""
    from scipy.stats import trim_mean  # Slow to import, and only fits need it.

    if name.endswith("_per_octave"):
        octaves, values = notes.T
        return octaves @ values / (octaves @ octaves) if octaves.std() >= LEAST_SPREAD else np.nan
    if name == "dynamic_range":
        return np.ptp(np.quantile(notes, [0.1, 0.9]))
    if name.startswith("typical_"):
        return trim_mean(notes, 0.25)  # Smoother than the median of a few notes, and as safe from one odd note.
    return notes.mean() if name == "vibrato_share" else np.median(notes)
