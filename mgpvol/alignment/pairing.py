"""Which score belongs to which recording, by their names and places."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

from mgpvol.alignment.names import key, keys_within
from mgpvol.backbone.errors import InputError
from mgpvol.score.notes import Score

# Of one song's formats, the first is read: those that always hold lyrics come before those that may.
PREFERRED = (".ustx", ".ust", ".musicxml", ".mxl", ".xml", ".lab", ".csv", ".tsv", ".kar", ".mid", ".midi")


@dataclass(frozen=True, eq=False)
class Source:
    """A score's file and its `name`: the stem or, for a `row` of a data set's table, the name in that row."""

    path: Path
    name: str
    row: Score | None = None


@dataclass(frozen=True, eq=False)
class Pair:
    """A recording and its score. Unless their names are the same the score is `guessed`, and has to be checked."""

    recording: Path
    source: Source | None = None
    guessed: bool = False


class Pairing:
    """Finds the score of each of some recordings among some sources."""

    def __init__(self, recordings: Sequence[Path], sources: Sequence[Source]) -> None:
        self._by_key: dict[str, list[Source]] = defaultdict(list)
        self._keys_under: dict[Path, set[str]] = defaultdict(set)
        for source in sources:
            self._by_key[key(source.name)].append(source)
            for folder in source.path.parents:
                self._keys_under[folder].add(key(source.name))
        self._places = {(path.parent, key(path.stem)) for path in recordings}
        self._recorded = {stem for _, stem in self._places}

    def pair(self, recording: Path) -> Pair:
        """The score of the recording's name, or else one that is named within it or by its folder, or lies alone."""
        same_name = self._by_key.get(key(recording.stem), [])
        if free := [source for source in same_name if not self._is_another_s(source, recording)]:
            return Pair(recording, _nearest(recording, free))
        named = self._named(keys_within(recording.stem))
        guesses = (
            [source for source in named if not self._is_another_s(source, recording)],
            self._named(keys_within(recording.parent.name)),
            self._alone(recording),
            named,
        )
        found = next(filter(None, guesses), None)
        return Pair(recording, _nearest(recording, found), guessed=True) if found else Pair(recording)

    def _named(self, keys: Iterable[str]) -> list[Source]:
        return [source for one in set(keys) for source in self._by_key.get(one, [])]

    def _is_another_s(self, source: Source, recording: Path) -> bool:
        """Whether it lies in another folder, beside a recording of its own name."""
        return source.path.parent != recording.parent and (source.path.parent, key(source.name)) in self._places

    def _alone(self, recording: Path) -> list[Source]:
        """The only song in the nearest folder that has any, unless a recording is named after it."""
        folder = next((folder for folder in recording.parents if folder in self._keys_under), None)
        if folder is None or len(songs := self._keys_under[folder]) > 1 or songs & self._recorded:
            return []
        return [source for source in self._named(songs) if folder in source.path.parents]


def _nearest(recording: Path, sources: list[Source]) -> Source:
    def rank(source: Source) -> tuple[int, ...]:
        suffix = source.path.suffix.lower()
        return (
            len(key(source.name)),
            len(Path(commonpath([source.path, recording])).parts),
            len(set(source.path.parent.parts) & set(recording.parent.parts)),  # As in wav/alto/ and mid/alto/.
            -PREFERRED.index(suffix) if suffix in PREFERRED else -len(PREFERRED),
            source.name == recording.stem,
        )

    best, *others = sorted(sources, key=rank, reverse=True)
    if others and rank(others[0]) == rank(best):
        first, second = sorted([best.path, others[0].path])
        raise InputError(f"{recording}: its score may be {first} or {second}; move the right one beside it")
    return best
