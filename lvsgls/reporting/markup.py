"""A table of text cells, written as plain text, Markdown or LaTeX with every cell inert."""

import re
from dataclasses import dataclass, field


@dataclass
class Table:
    """The first `text_columns` columns are aligned left and the rest, which hold numbers, right."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column)
    breaks: set[int] = field(default_factory=set)  # the rows that start another data set
    underlined: set[tuple[int, int]] = field(default_factory=set)  # the best among the bold
    notes: list[str] = field(default_factory=list)  # below it

    def text(self) -> str:
        """Aligned columns for a terminal."""
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        return "\n".join(
            "  ".join(
                cell.ljust(width) if column < self.text_columns else cell.rjust(width)
                for column, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
            for line in lines
        )

    def markdown(self) -> str:
        """The caption, then a GitHub table."""
        rule = [":--" if column < self.text_columns else "--:" for column in range(len(self.header))]
        body = [
            [
                f"**{_markdown(cell)}**" if (row, column) in self.bold else _markdown(cell)
                for column, cell in enumerate(cells)
            ]
            for row, cells in enumerate(self.rows)
        ]
        lines = [f"| {' | '.join(cells)} |\n" for cells in ([*map(_markdown, self.header)], rule, *body)]
        return f"{_markdown(self.caption)}\n\n{''.join(lines)}" + "".join(
            f"\n{_markdown(note)}\n" for note in self.notes
        )

    def latex(self, label: str = "results") -> str:
        """A booktabs table with its caption. Inside a table environment or a box, it is only the `tabular`."""
        from lvsgls.reporting.latex import table_source

        return table_source(self, label)


def printable(text: str) -> str:
    """`text` on one line, with control characters and undecodable bytes spelled out."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
