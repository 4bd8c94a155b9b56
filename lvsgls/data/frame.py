"""What paths and tables both become: columns of text, with a row for each file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from lvsgls.core.errors import LvsglsError
from lvsgls.data.listing import counted, some

Reading = Mapping[str, Any]  # the settings that choose one way to read a data set


class Ambiguous(LvsglsError):
    """The files do not say enough. `readings` are the likely answers, the likeliest first; some may not work."""

    def __init__(self, seen: str, readings: Iterable[Reading] = ()) -> None:
        super().__init__(seen)
        self.readings = list(readings)


class LikelyGroups(NamedTuple):
    """What was seen, the setting that declares these groups, and each row's group."""

    seen: str
    reading: Reading
    ids: list[str]


@dataclass
class Frame:
    """Files, by their paths from the root, and what is known of each."""

    names: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)  # the column of "label", "split" and so on, if known
    tables: list[str] = field(default_factory=list)  # that the columns come from
    places: list[str] = field(default_factory=list)  # of each row in its table, as in "line 3"
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.names)

    def values(self, role: str) -> list[str]:
        """The column that has a role; all empty if none has."""
        return self.columns[self.roles[role]] if role in self.roles else [""] * len(self)

    def add(self, name: str, values: list[str], role: str | None = None) -> None:
        """Add a column, under another name if that one is taken."""
        while name in self.columns:
            name += "_"
        self.columns[name] = values
        if role:
            self.roles[role] = name

    def take(self, rows: Sequence[int]) -> Frame:
        """A frame of the given rows."""
        return replace(
            self,
            names=[self.names[row] for row in rows],
            columns={name: [values[row] for row in rows] for name, values in self.columns.items()},
            roles=dict(self.roles),
            places=[self.places[row] for row in rows] if self.places else [],
            notes=list(self.notes),
        )

    def without(self, unwanted: Sequence[bool], noun: str, reason: str = "") -> Frame:
        """The other rows, with a note that names those left out."""
        if not any(unwanted):
            return self
        kept = self.take([row for row, out in enumerate(unwanted) if not out])
        kept.notes.append(
            left_out([n for n, out in zip(self.names, unwanted, strict=True) if out], noun, reason)
        )
        return kept


def left_out(names: Sequence[str], noun: str, reason: str = "") -> str:
    """The note on files that are not used."""
    return f"Left out {counted(len(names), noun)}{' ' * bool(reason)}{reason}: {some(names, 3)}."


def stacked(frames: Sequence[Frame]) -> Frame:
    """The rows of all frames. Columns of one name or role become one; a frame that lacks one has empty cells."""
    whole = Frame([])
    for frame in frames:
        renamed = {name: whole.roles.setdefault(role, name) for role, name in frame.roles.items()}
        for name, values in frame.columns.items():
            column = whole.columns.setdefault(renamed.get(name, name), [""] * len(whole))
            if name in renamed or len(column) == len(whole):
                column[len(whole) :] = values
        whole.names += frame.names
        for column in whole.columns.values():
            column += [""] * (len(whole) - len(column))
        whole.places += frame.places or frame.names
        whole.tables += [table for table in frame.tables if table not in whole.tables]
        whole.notes += [note for note in frame.notes if note not in whole.notes]
    return whole


def joined(frame: Frame, other: Frame, reason: str) -> Frame:
    """The rows of `frame` whose files `other` has too, with the columns of both. The roles of `other` prevail."""
    row_of = {name: row for row, name in reversed(list(enumerate(other.names)))}
    both = frame.without([name not in row_of for name in frame.names], "image", reason)
    both = both.take(range(len(both)))
    other = other.take([row_of[name] for name in both.names])
    roles = {name: role for role, name in other.roles.items()}
    for name, values in other.columns.items():
        if roles.get(name) != "path" or "path" not in both.roles:
            both.add(name, values, roles.get(name))
    both.tables = both.tables + other.tables
    return both


def correspond(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether two columns sort the rows into the same sets, whatever they call them."""
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))
