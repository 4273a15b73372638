"""Who sang each recording, and which song it is, by its folder or its name."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mgpvol.alignment.names import readable
from mgpvol.alignment.pairing import Pair
from mgpvol.backbone.errors import InputError

# Names like amy_3_07 are taken for a singer, a song and a clip without being asked.
NUMBERED_CLIP = re.compile(r"^(?P<singer>[^\W\d_][^_]*)_(?P<song>\d+)_\d+$")
PLACEHOLDERS = {"{singer}": "(?P<singer>[^/]+?)", "{song}": "(?P<song>[^/]+?)", "*": "[^/]*"}


class Label(NamedTuple):
    """The singer and the song of one recording."""

    singer: str
    song: str


def label_takes(pairs: Sequence[Pair], root: Path, pattern: str | None = None) -> dict[Pair, Label]:
    """The singer and song of each recording under `root`.

    A `pattern`, such as `{singer}_{song}_*` or `{singer}/{song}/*`, is matched to the end of each path without its
    suffix. Where it does not say, each sub-folder is a singer, and songs are as `name_songs` finds them.
    """
    fields = _numbered_clips(pairs) if pattern is None else _matched(pairs, root, pattern)
    folders = _sub_folders(pairs) if pattern is None else {}
    alone = readable(root.resolve().name)
    by_singer = defaultdict(list)
    for pair in pairs:
        by_singer[folders.get(pair) or fields.get(pair, {}).get("singer") or alone].append(pair)
    labels = {}
    for singer, own in by_singer.items():
        for pair, song in name_songs(own).items():
            labels[pair] = Label(singer, song if pattern is None else fields[pair].get("song", song))
    return labels


def name_songs(pairs: Sequence[Pair]) -> dict[Pair, str]:
    """The song of each of one singer's recordings: its score, or else its sub-folder, or else the recording itself."""
    clips, folders = _numbered_clips(pairs), _sub_folders(pairs)
    songs = {}
    for pair in pairs:
        if clips:
            songs[pair] = f"{clips[pair]['singer']}_{clips[pair]['song']}"
        elif pair.source:
            songs[pair] = readable(pair.source.name)
        else:
            songs[pair] = folders.get(pair, readable(pair.recording.stem))
    return songs


def _sub_folders(pairs: Sequence[Pair]) -> dict[Pair, str]:
    """For each recording that has one, its folder just below the one that holds them all."""
    shared = os.path.commonpath([pair.recording.parent for pair in pairs])
    below = {pair: pair.recording.parent.relative_to(shared).parts for pair in pairs}
    return {pair: readable(parts[0]) for pair, parts in below.items() if parts}


def _numbered_clips(pairs: Sequence[Pair]) -> dict[Pair, dict[str, str]]:
    """The fields of every name, if all are like NUMBERED_CLIP."""
    matches = {pair: NUMBERED_CLIP.search(readable(pair.recording.stem)) for pair in pairs}
    fields = {pair: match.groupdict() for pair, match in matches.items() if match}
    return fields if len(fields) == len(pairs) else {}


def _matched(pairs: Sequence[Pair], root: Path, pattern: str) -> dict[Pair, dict[str, str]]:
    expression, fields = _compiled(pattern), {}
    for pair in pairs:
        name = Path(readable(pair.recording.relative_to(root))).with_suffix("").as_posix()
        if not (match := expression.search(name)):
            raise InputError(
                f"{readable(pair.recording)}: {name!r} does not fit the pattern {pattern!r}; "
                "change the pattern, which leaves out the suffix, or rename the file"
            )
        fields[pair] = match.groupdict()
    return fields


def _compiled(pattern: str) -> re.Pattern[str]:
    pieces = re.split(r"(\{[^{}]*\}|\*)", pattern)
    names = [piece for piece in pieces if piece.startswith("{")]
    if not names or len(set(names)) < len(names) or not set(names) <= PLACEHOLDERS.keys():
        raise InputError(f"pattern={pattern!r}: " + "give {singer}, {song} or both, once each, as in {singer}_{song}_*")
    return re.compile("(?:^|/)" + "".join(PLACEHOLDERS.get(piece, re.escape(piece)) for piece in pieces) + "$")
