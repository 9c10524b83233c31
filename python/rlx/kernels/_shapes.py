"""Patterns of shapes, such as `"t H D"`. Within a call a name stands for one extent.

| Word | Matches |
|---|---|
| a name in lower case | An axis that is dynamic: one artifact serves all its extents |
| a name in upper case | An axis that is static |
| `...` | Any number of axes, the same in each operand. A graph sees them as one dynamic axis. |
| `1` | Any number of axes of extent 1, which a graph does not see |
| `*` | Any number of static axes |

A pattern has at most one of the last three. `|` separates alternatives.
"""

from __future__ import annotations

from dataclasses import dataclass

Shape = tuple[int, ...]
# The extents that the words stand for, and the operands that they are from.
Bindings = dict[str, tuple[Shape, str]]


@dataclass(frozen=True)
class Layout:
    """How an operand has matched: each word, with the axes that it has taken."""

    words: tuple[tuple[str, range], ...]

    def get_dynamic_axes(self) -> list[int]:
        return [i for word, axes in self.words if word.islower() or word == "..." for i in axes]

    def find(self, wanted: str) -> range | None:
        return dict(self.words).get(wanted)


def lay_out(pattern: str, rank: int) -> Layout | None:
    words, start, taken = pattern.split(), 0, []
    for word in words:
        count = 1 if word.isalpha() else max(rank - len(words) + 1, 0)
        taken.append((word, range(start, start + count)))
        start += count
    return Layout(tuple(taken)) if start == rank else None


def bind(layout: Layout, name: str, shape: Shape, bindings: Bindings) -> bool:
    """`bindings` changes only on success."""
    extended = dict(bindings)
    for word, axes in layout.words:
        extents = shape[axes.start : axes.stop]
        if word == "1" and any(extent != 1 for extent in extents):
            return False
        if word not in ("1", "*") and extended.setdefault(word, (extents, name))[0] != extents:
            return False
    bindings.update(extended)
    return True


def match_shape(patterns: str, name: str, shape: Shape, bindings: Bindings) -> Layout:
    for pattern in patterns.split("|"):
        layout = lay_out(pattern, len(shape))
        if layout and bind(layout, name, shape, bindings):
            return layout
    expected = " or ".join(f"[{', '.join(p.split())}]" for p in patterns.split("|"))
    known = [
        f"{word} is {list(extents) if word == '...' else extents[0]} in `{source}`"
        for word, (extents, source) in bindings.items()
        if word in patterns.replace("|", " ").split()
    ]
    where = f", where {' and '.join(known)}" if known else ""
    raise ValueError(f"`{name}` has the shape {list(shape)}; expected {expected}{where}")
