"""Which singer sang a take, or none of them: linear discriminant analysis of their manner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf

from mgpvol.singing.habits.summary import Habits

STRANGER = 1.2  # A take further than this from every singer is none of theirs.
FEWEST_PASSAGES = 4  # Of each singer: 8 s of steady voice.
MOST_TELLING = 8  # Passages. A longer take is held to no tighter a standard, as some songs are simply unusual.
MOST_FOLDS = 8
LEAST_SCALE = 1e-3  # Of a feature that never varies.
LEAST_SHRINKAGE = 0.02  # It keeps the covariance invertible, however few the passages.


@dataclass(frozen=True, eq=False)
class _Discriminant:
    """Each singer's mean, and the map after which passages scatter about it alike in all directions."""

    means: np.ndarray
    whitening: np.ndarray

    @classmethod
    def of(cls, singers: Sequence[np.ndarray], scales: np.ndarray) -> _Discriminant:
        standard = _scatter(singers) / scales
        covariance = ledoit_wolf(standard)[0] + LEAST_SHRINKAGE * np.eye(len(scales))
        covariance /= covariance.diagonal().mean()
        means = np.array([passages.mean(axis=0) for passages in singers])
        return cls(means, np.linalg.inv(np.linalg.cholesky(covariance)).T / scales[:, None])

    def offsets(self, passages: np.ndarray, singer: int) -> np.ndarray:
        return (passages - self.means[singer]) @ self.whitening


@dataclass(frozen=True, eq=False)
class Identifier:
    """Measures a take against singers. Everything is learned from those singers, and nothing is shipped."""

    songs: dict[str, int]
    """How many each singer is known from."""
    discriminant: _Discriminant
    between_songs: float
    """The squared distance of a singer's new song from them, however long it is."""
    within_song: float
    """What one passage adds to that, which averages out over several."""

    @classmethod
    def of(cls, singers: Mapping[str, Habits]) -> Identifier | None:
        """None unless the manner of every singer is known."""
        passages, folds = [], []
        for habits in singers.values():
            if habits.manner is None or habits.manner_song is None or len(habits.manner) < FEWEST_PASSAGES:
                return None
            passages.append(habits.manner.astype(float))
            folds.append(_songs_or_halves(habits.manner_song))
        # The folds share these, as a handful of passages would give scales that make any other seem far away.
        scales = np.maximum(_scatter(passages).std(axis=0), LEAST_SCALE)
        songs = {name: habits.songs for name, habits in singers.items()}
        return cls(songs, _Discriminant.of(passages, scales), *_held_out_distances(passages, folds, scales))

    def distances(self, passages: Sequence[np.ndarray]) -> dict[str, float]:
        """From each singer, where 1 is as far as a new song of their own usually lies."""
        mean = np.mean(passages, axis=0)
        usual = self.between_songs + self.within_song / min(len(passages), MOST_TELLING)
        squares = [np.sum(self.discriminant.offsets(mean, singer) ** 2) for singer in range(len(self.songs))]
        return dict(zip(self.songs, np.sqrt(np.array(squares) / usual).tolist(), strict=True))

    def singer(self, distances: Mapping[str, float]) -> str | None:
        """The nearest, unless the take is too far even from them. One song does not show how far that is."""
        name = min(distances, key=distances.__getitem__)
        return name if distances[name] <= STRANGER or self.songs[name] == 1 else None


def _scatter(singers: Sequence[np.ndarray]) -> np.ndarray:
    """Every passage less its singer's mean."""
    return np.vstack([passages - passages.mean(axis=0) for passages in singers])


def _songs_or_halves(songs: np.ndarray) -> np.ndarray:
    """Each passage's song, numbered from 0. The halves of an only song stand in for two."""
    numbers = np.unique(songs, return_inverse=True)[1]
    return numbers if numbers.any() else 2 * np.arange(len(songs)) // len(songs)


def _held_out_distances(
    singers: Sequence[np.ndarray], songs: Sequence[np.ndarray], scales: np.ndarray
) -> tuple[float, float]:
    """The parts of a held-out passage's squared distance from its singer that its song shares, and does not share."""
    squares, products = [], []
    for fold in range(min(max(song.max() for song in songs) + 1, MOST_FOLDS)):
        held_out = [song % MOST_FOLDS == fold for song in songs]
        kept = [passages[~held] for passages, held in zip(singers, held_out, strict=True)]
        others = _Discriminant.of(kept, scales)
        for singer, (passages, song, held) in enumerate(zip(singers, songs, held_out, strict=True)):
            for number in np.unique(song[held]):
                offsets = others.offsets(passages[song == number], singer)
                squares.append(np.sum(offsets**2, axis=1).mean())
                if (count := len(offsets)) > 1:  # The mean product of two different passages' offsets.
                    products.append((np.sum(offsets.sum(axis=0) ** 2) - count * squares[-1]) / (count * (count - 1)))
    between = max(float(np.median(products)), 0) if products else float(np.median(squares))
    return between, max(float(np.median(squares)) - between, LEAST_SCALE)
