"""How well are MIR-1K's singers told apart, and how often do two halves of one singer's songs seem to differ?

python benchmarks/singers.py DATA [train|all]

Notes are transcribed. Settings were chosen on `train`; `all` adds the four singers of the test folder.
"""

import logging
import sys
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from mgpvol.alignment.takes import Take
from mgpvol.analysis.estimates import Estimate
from mgpvol.analysis.figures import figures_with
from mgpvol.analysis.identification import Identifier
from mgpvol.api.research import read_corpus
from mgpvol.singing.habits.summary import Habits, take_manner

CLIPS_PER_SONG, HALVINGS = 3, 10
Songs = list[list[Take]]


def songs_in(folder: Path) -> dict[str, Songs]:
    """The songs of each singer who has three or more."""
    singers = {}
    for name, takes in read_corpus(folder).singers.items():
        songs = defaultdict(list)
        for take in takes:
            songs[take.song].append(take)
        if len(songs) >= 3:
            singers[name] = list(songs.values())
    return singers


def habits_of(songs: Songs) -> Habits:
    return Habits.of([clip for clips in songs for clip in clips[:CLIPS_PER_SONG]])


def trials(singers: dict[str, Songs], pooled: bool) -> Iterator[tuple[str, bool, bool, bool]]:
    """Each singer is learned twice, from every other song. For each held-out song or clip: its singer, whether they
    are nearest, whether they are named, and whether the answer is "none of these" once they are taken away."""
    for fold in (0, 1):
        habits = {name: habits_of(songs[1 - fold :: 2]) for name, songs in singers.items()}
        everyone = Identifier.of(habits)
        for name, songs in singers.items():
            others = Identifier.of({other: own for other, own in habits.items() if other != name})
            for song in songs[fold::2]:
                clips = [take_manner(clip) for clip in song[:CLIPS_PER_SONG]]
                for passages in [[row for clip in clips for row in clip]] if pooled else clips:
                    distances = everyone.distances(passages)
                    is_nearest = min(distances, key=distances.get) == name
                    is_turned_away = others.singer(others.distances(passages)) is None
                    yield name, is_nearest, everyone.singer(distances) == name, is_turned_away


def report_identification(singers: dict[str, Songs], unseen: list[str]) -> None:
    print(f"{len(singers)} singers, so chance is {1 / len(singers):.0%}")
    for unit, pooled in (("songs", True), ("clips", False)):
        results = list(trials(singers, pooled))
        for whose, names in (("all", singers), ("the test singers'", unseen)):
            if rows := [row[1:] for row in results if row[0] in names]:
                closest, named, turned_away = np.mean(rows, axis=0)
                print(
                    f"{whose} {len(rows)} {unit}: nearest {closest:.0%}, named {named:.0%}; "
                    f"a stranger's are none of these {turned_away:.0%}"
                )


def differing(first: Habits, second: Habits) -> list[bool]:
    """For each figure that has an interval, whether the two differ."""
    shared = [one.name for one in figures_with({}) if one.name in first.figures and one.name in second.figures]
    differences = [Estimate.of_difference(first.figures[name], second.figures[name]) for name in shared]
    return [difference.excludes_zero for difference in differences if np.isfinite(difference.low)]


def report_intervals(singers: dict[str, Songs]) -> None:
    rng, within = np.random.default_rng(0), []
    for songs in singers.values():
        for _ in range(HALVINGS):
            halves = np.array_split(rng.permutation(len(songs)), 2)
            within += differing(*(Habits.of([clip for k in half for clip in songs[k]]) for half in halves))
    whole = [Habits.of([clip for clips in songs for clip in clips]) for songs in singers.values()]
    between = [differs for pair in combinations(whole, 2) for differs in differing(*pair)]
    print(f"figures that differ at the 90% level: {np.mean(within):.1%} of {len(within)} between a singer's halves,")
    print(f"and {np.mean(between):.1%} of {len(between)} between singers")


def main(data: Path, part: str = "all") -> None:
    logging.disable(logging.WARNING)
    unseen = songs_in(data / "mir1k" / "test") if part == "all" else {}
    singers = songs_in(data / "mir1k" / "train") | unseen
    report_identification(singers, list(unseen))
    report_intervals(singers)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
