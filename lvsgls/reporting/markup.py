"""A table of text cells, written as plain text, Markdown or LaTeX with every cell inert."""

import re
from dataclasses import dataclass, field

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # at the start of a row, [ and * would belong to the \\ before it
        "*": "{*}",
        "±": r"$\pm$",
        "\N{MINUS SIGN}": "$-$",
        "\N{EN DASH}": r"\textendash{}",
    }
)
_ROWS_ON_A_PAGE = 45


@dataclass
class Table:
    """The first `text_columns` columns are aligned left and the rest, which hold numbers, right."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    text_columns: int
    bold: set[tuple[int, int]] = field(default_factory=set)  # (row, column)
    breaks: set[int] = field(default_factory=set)  # the rows that start another data set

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
        return f"{_markdown(self.caption)}\n\n{''.join(lines)}"

    def latex(self) -> str:
        """A booktabs `tabular`, or a `longtable` if it would not fit on a page. The caption is a comment."""
        environment = "tabular" if len(self.rows) <= _ROWS_ON_A_PAGE else "longtable"
        alignment = ("l" * self.text_columns).ljust(len(self.header), "r")
        lines = [
            f"% {printable(self.caption)}",
            rf"% Needs \usepackage{{booktabs{',longtable' * (environment == 'longtable')}}}",
            rf"\begin{{{environment}}}{{{alignment}}}",
            r"\toprule",
            " & ".join(map(_latex, self.header)) + r" \\",
            r"\midrule" + r"\endhead" * (environment == "longtable"),
        ]
        for row, cells in enumerate(self.rows):
            if row in self.breaks:
                lines.append(r"\midrule")
            marked = (
                rf"\textbf{{{_latex(cell)}}}" if (row, column) in self.bold else _latex(cell)
                for column, cell in enumerate(cells)
            )
            lines.append(" & ".join(marked) + r" \\")
        return "\n".join([*lines, r"\bottomrule", rf"\end{{{environment}}}", ""])


def printable(text: str) -> str:
    """`text` on one line, with control characters and undecodable bytes spelled out."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def _latex(text: str) -> str:
    escaped = printable(text).translate(_LATEX)
    return re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", escaped)  # or a pair would become a dash or a quotation mark
