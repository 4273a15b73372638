"""A model's chains of states along a score, worked out a piece at a time so that memory stays bounded."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mgpvol.audio.frames import Frames
from mgpvol.backbone.compiled import one_thread
from mgpvol.mixture.inputs import Inputs
from mgpvol.mixture.predictive import Predictive
from mgpvol.mixture.states.chain import Chain
from mgpvol.mixture.states.draws import StateDraws
from mgpvol.score.notes import Score
from mgpvol.singing.contexts import frame_contexts, note_contexts
from mgpvol.singing.steps import interleaved

PIECE_FRAMES = 30_000  # Five minutes of singing, whose bases take about 50 MB.


class Piece(NamedTuple):
    """Some whole notes, in the order of their chains. `rows` are the places of their frames among the score's."""

    rows: np.ndarray
    links: np.ndarray
    inputs: Inputs


class ScoreChains:
    """The chain takes one step in four frames, so it is run four times in each note, a frame apart."""

    def __init__(self, draws: StateDraws, score: Score, frames: Frames) -> None:
        self.draws, self.score, self.frames = draws, score, frames
        self._by_note = note_contexts(score)
        starts = np.unique(np.searchsorted(frames.note, frames.note[::PIECE_FRAMES]))
        self._bounds = list(pairwise([*starts, len(frames)]))
        # A song is usually one piece. That is kept with its bases, so that a take need not evaluate them again.
        self._whole = self._piece(0, len(frames)) if len(starts) == 1 else None

    def predict(self) -> tuple[Predictive, np.ndarray]:
        """Each frame's distribution, with a component for each state; and the variance that novelty adds to it."""
        weights, means, scales = (np.empty((len(self.frames), len(self.draws.model.states))) for _ in range(3))
        novelty = np.empty(len(self.frames))
        with one_thread():
            for rows, links, inputs in self._pieces():
                piece = self.draws.predict(inputs, links)
                weights[rows], means[rows], scales[rows] = piece.weights, piece.means, piece.scales
                novelty[rows] = self.draws.novelty(inputs)
        return Predictive(weights, means, scales), novelty

    def drawn(self, numbers: np.ndarray, rng: np.random.Generator) -> Iterator[tuple[int, np.ndarray, Chain]]:
        """For each piece and each of the draws with these `numbers`: that number, the piece's rows, and its chain.

        An input that is unknown gets a training value, which is chosen for each note.
        """
        for rows, links, inputs in self._pieces():
            notes, design = self.frames.note[rows] - self.frames.note[rows[0]], None
            for number in numbers:
                with one_thread():
                    if design is None or self.draws.lacking(inputs):
                        design = self.draws.design(
                            inputs, links, rng.choice(self.draws.stand_ins, notes[-1] + 1)[notes]
                        )
                    chain = design.chain(self.draws.parameters[number].astype(float))
                yield number, rows, chain

    def _pieces(self) -> Iterator[Piece]:
        return (self._whole or self._piece(first, stop) for first, stop in self._bounds)

    def _piece(self, first: int, stop: int) -> Piece:
        order, links = interleaved(self.frames.only(np.arange(first, stop)))
        inputs = frame_contexts(self.score, self._by_note, self.frames.only(first + order), self.draws.model.columns)
        return Piece(first + order, links, inputs)
