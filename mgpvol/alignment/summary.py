"""One account of a folder: what was used, and what was not and why."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from mgpvol.alignment.names import readable
from mgpvol.alignment.pairing import Pair
from mgpvol.alignment.wording import count, listed

log = logging.getLogger(__name__)


class Summary:
    """Gathers the files that go unused while a folder is read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.root = folder.parent if folder.is_file() else folder  # Files are named from here.
        self._unused: dict[str, list[Path]] = defaultdict(list)
        self._songs: list[Sequence[Path]] = []
        self._level = logging.INFO

    def pass_over(self, path: Path, reason: str) -> None:
        """Note a file that nobody will miss."""
        self._unused[reason].append(path)

    def leave_out(self, path: Path, reason: str) -> None:
        """Note a file that was probably meant to be used. It makes the summary a warning."""
        self.pass_over(path, reason)
        self._level = logging.WARNING

    def one_song(self, takes: Sequence[Path]) -> None:
        """Note takes that were found to sing the same tune."""
        self._songs.append(takes)

    def report(self, used: Sequence[Pair]) -> None:
        """Log the summary, as one message. There is none if every file was used, each take with its namesake."""
        unscored = sum(pair.source is None for pair in used)
        how = "with scores"
        if unscored == len(used):
            how = "whose notes were transcribed, as there are no scores"
        elif unscored:
            how = f"of which {unscored} had no score, and had to be transcribed"
        names = listed([self._name(pair.recording) for pair in used])
        lines = [f"{readable(self._folder)}: Used {count(len(used), 'take')} {how}: {names}."]
        guesses = [
            f"{self._name(pair.recording)} with {self._name(pair.source.path)}"
            for pair in used
            if pair.source and pair.guessed
        ]
        if guesses:
            lines.append(f"  Paired {listed(guesses)}.")
        lines += [f"  One song, by their tune: {listed(list(map(self._name, song)))}." for song in self._songs]
        for reason, paths in self._unused.items():
            lines.append(f"  Not used. {reason}: {listed([self._name(path) for path in dict.fromkeys(paths)])}.")
        if len(lines) > 1 or unscored:
            log.log(self._level, "%s", "\n".join(lines))

    def _name(self, path: Path) -> str:
        return readable(path.relative_to(self.root))
