"""Singers side by side: what distinguishes them, and who sang a take."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgpvol.alignment.wording import listed
from mgpvol.analysis.attribution import Attribution
from mgpvol.analysis.estimates import LEVEL, Estimate
from mgpvol.analysis.figures import FIGURES, Figure
from mgpvol.analysis.profile import Profile
from mgpvol.analysis.wording import comparison_text
from mgpvol.backbone.files import TABLE_SUFFIXES, PathLike, atomic_write, check_writable
from mgpvol.backbone.tables import write_table

SUFFIXES = (*TABLE_SUFFIXES, ".json")
COLUMNS = ("singer", "figure", "label", "unit", "value", "low", "high", "songs")


class Difference(NamedTuple):
    """The `first` singer's figure less the `second`'s."""

    figure: Figure
    first: str
    second: str
    estimate: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Print it for a table. `profiles` are by singer, and `takes` by name."""

    profiles: dict[str, Profile]
    takes: dict[str, Attribution] = field(default_factory=dict)
    sources: tuple[Path, ...] = ()
    """The files that were read, which saving must not replace."""

    def __repr__(self) -> str:
        return comparison_text(self)

    def best(self, take: str) -> str | None:
        """The singer of a take, or None if it is none of these."""
        return self.takes[take].singer

    @property
    def log_density(self) -> dict[str, dict[str, float]]:
        """By take and then by singer, the mean over the take's frames."""
        return {name: take.log_density for name, take in self.takes.items()}

    @property
    def figures(self) -> list[Figure]:
        """Those that any singer has."""
        found = dict.fromkeys(figure for profile in self.profiles.values() for figure in profile.figures)
        return [figure for figure in dict.fromkeys([*FIGURES, *found]) if figure in found]

    @property
    def differences(self) -> list[Difference]:
        """For each pair of singers, on each figure that both have."""
        found = []
        for (first, one), (second, other) in combinations(self.profiles.items(), 2):
            for figure in (figure for figure in one.figures if figure in other.figures):
                songs = one.habits.figures[figure.name], other.habits.figures[figure.name]
                found.append(Difference(figure, first, second, Estimate.of_difference(*songs)))
        return found

    @property
    def remarks(self) -> list[str]:
        """Sentences on what limits the figures, each with the singers that it is about."""
        about: dict[str, list[str]] = {}
        for name, profile in self.profiles.items():
            for remark in profile.remarks:
                about.setdefault(remark, []).append(name)
        return [f"{listed(names)}: {remark}" for remark, names in about.items()]

    def most_telling(self) -> list[Figure]:
        """The figures, from the one whose differences are largest against their intervals."""
        sizes: dict[Figure, float] = dict.fromkeys(self.figures, 0.0)
        for figure, _, _, estimate in self.differences:
            sizes[figure] += np.nan_to_num(abs(estimate.value) / (estimate.high - estimate.low))
        return sorted(sizes, key=lambda figure: -sizes[figure])

    def columns(self) -> dict[str, list]:
        """A row for each singer and figure, for a data frame."""
        rows = list(self._rows())
        return {name: [row[name] for row in rows] for name in COLUMNS}

    def as_dict(self) -> dict[str, Any]:
        """Everything as plain values, for JSON. What is not known is None."""
        differences = [
            {"figure": figure.name, "first": first, "second": second, **asdict(estimate)}
            | {"significant": estimate.excludes_zero}
            for figure, first, second, estimate in self.differences
        ]
        return {
            "level": LEVEL,
            "figures": list(map(_without_nan, self._rows())),
            "differences": list(map(_without_nan, differences)),
            "takes": {name: asdict(take) for name, take in self.takes.items()},
            "remarks": self.remarks,
        }

    def save(self, path: PathLike) -> None:
        """Write the figures as `.csv` or `.tsv`, or everything as `.json`."""
        check_writable(path, SUFFIXES, self.sources)
        if Path(path).suffix.lower() in TABLE_SUFFIXES:
            write_table(path, self.columns(), decimals=3)
            return
        with atomic_write(path) as draft:
            draft.write_text(json.dumps(self.as_dict(), indent=1) + "\n", "utf-8")

    def _rows(self) -> Iterator[dict[str, Any]]:
        for name, profile in self.profiles.items():
            for figure, estimate in profile.figures.items():
                yield {"singer": name, "figure": figure.name, "label": figure.label, "unit": figure.unit} | asdict(
                    estimate
                )


def _without_nan(row: dict[str, Any]) -> dict[str, Any]:
    return {key: None if isinstance(value, float) and np.isnan(value) else value for key, value in row.items()}
