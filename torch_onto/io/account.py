"""What a reader decided about a file."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .._messages import quoted


@dataclass(frozen=True)
class Account:
    """What a reader decided about a file. ``print`` shows it in a few lines.

    Args:
        path: The file or folder that was read.
        layout: How it is laid out, in words.
        counts: How many things of each kind it holds, such as ``{"samples": 80}``.
        roles: The role of each column that is used, by heading.
        left_out: The reason for each column, or kind of row, that is not used.
    """

    path: str
    layout: str
    counts: Mapping[str, int] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)

    def headings(self, role: str) -> list[str]:
        """The headings of the columns that have this ``role``, in the file's order."""
        return [heading for heading, own in self.roles.items() if own == role]

    def __str__(self) -> str:
        counts = ", ".join(f"{name}: {count:,}" for name, count in self.counts.items())
        lines = [f"{self.path}: {self.layout}", *filter(None, [counts])]
        for role in dict.fromkeys(self.roles.values()):
            lines.append(f"{role}: {quoted(self.headings(role))}")
        for reason in dict.fromkeys(self.left_out.values()):
            names = (name for name, own in self.left_out.items() if own == reason)
            lines.append(f"left out ({reason}): {quoted(names)}")
        return "\n  ".join(lines)
