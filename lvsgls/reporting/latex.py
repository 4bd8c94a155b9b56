"""Tables and figures as LaTeX floats that fit a paper of two columns, with users' text inert."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from lvsgls.reporting.markup import Table, printable

_ESCAPES = (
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
        "\N{EN DASH}": r"\textendash{}",
    }
    | {
        character: f"${math}$"
        for character, math in {
            "\N{MINUS SIGN}": "-",
            "\N{PRIME}": "'",
            "\N{SCRIPT SMALL L}": r"\ell",
            "\N{MULTIPLICATION SIGN}": r"\times",
            **dict(zip("±→≤≥∞", (r"\pm", r"\to", r"\le", r"\ge", r"\infty"), strict=True)),
        }.items()
    }
)
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ", "₀₁₂₃₄₅₆₇₈₉₊₋"
NOTE_MARKS = _RAISED[12:]
_GREEK = re.compile(
    r"GREEK (?:SMALL LETTER (?!OMICRON)(\w+)|CAPITAL LETTER (GAMMA|DELTA|THETA|LAMDA|XI|PI|SIGMA|PHI|PSI|OMEGA))"
)
# In points, at \small: the narrowest usual column and page, the space between columns, and lines on a page.
_COLUMN, _PAGE, _PADDING, _LINES = 228, 468, 8, 50
_WIDEST_HEADING = 80
_FLOATS_AT_ONCE = 8


def escaped(text: str) -> str:
    """Text as pdfLaTeX must get it to print it unchanged. Other scripts than Latin and Greek need XeLaTeX."""

    def replacement(match: re.Match[str]) -> str:
        if len(run := match[0]) == 1 and run in _ESCAPES:
            return _ESCAPES[run]
        if run[0] in _RAISED + _LOWERED:
            plain = unicodedata.normalize("NFKC", run).replace("\N{MINUS SIGN}", "-")
            return rf"${'^' if run[0] in _RAISED else '_'}{{\mathrm{{{plain}}}}}$"
        if greek := _GREEK.fullmatch(unicodedata.name(run, "")):
            name = greek[1].lower() if greek[1] else greek[2].capitalize()
            return f"$\\{name.replace('amda', 'ambda')}$"
        return run

    source = re.sub(
        rf"[{_RAISED}]+|[{_LOWERED}]+(?:\.[{_LOWERED}]+)?|[^a-zA-Z0-9 ]", replacement, printable(text)
    )
    return re.sub(r"-(?=-)|'(?=')", r"\g<0>{}", source)  # or a pair would become a dash or a quotation mark


def _width(text: str) -> float:
    """About how many points it takes."""
    narrow, wide = (len(re.findall(kind, text)) for kind in (r"[ .,:;()'fijlI]", r"[A-Zmw±+%\u0300-\uffff]"))
    return 4.8 * len(text) - 2.1 * narrow + 2.4 * wide


def _lines(text: str, room: float) -> list[str]:
    text = printable(text)
    if _width(text) <= room:
        return [text]
    length = max(4, int(len(text) * room / _width(text)))
    return textwrap.wrap(text, length) or [""]


def _heading(text: str, room: float) -> list[str]:
    """On one line if it fits, or else on two that are about equally long."""
    words = printable(text).split(" ")
    if len(words) < 2 or _width(text) <= room:
        return _lines(text, max(room, _WIDEST_HEADING))
    halves = ([" ".join(words[:cut]), " ".join(words[cut:])] for cut in range(1, len(words)))
    return [
        line
        for half in min(halves, key=lambda pair: max(map(_width, pair)))
        for line in _lines(half, max(room, _WIDEST_HEADING))
    ]


class _Plan(NamedTuple):
    rooms: list[float]  # each column's width
    environment: str
    size: str


def _plan(table: Table) -> _Plan:
    """One column if it fits; else the page; else smaller type, and text that wraps."""
    rooms = [
        max([*map(_width, _heading(heading, 0)), *(1.08 * _width(row[column]) for row in table.rows)])
        for column, heading in enumerate(table.header)
    ]
    padding = _PADDING * (len(rooms) - 1)
    if sum(rooms) + padding <= _PAGE:
        return _Plan(rooms, "table" if sum(rooms) + padding <= _COLUMN else "table*", r"\small")
    texts, left = rooms[: table.text_columns], _PAGE / 0.92 - padding - sum(rooms[table.text_columns :])
    widest = next(
        (
            cap
            for cap in range(int(max(texts, default=0)) + 1, 45, -2)
            if sum(min(room, cap) for room in texts) <= left
        ),
        45,
    )
    rooms = [min(room, widest) for room in texts] + rooms[len(texts) :]
    return _Plan(
        rooms, "table*", r"\footnotesize" if sum(rooms) + padding <= _PAGE / 0.92 else r"\scriptsize"
    )


def _stacked(lines: Sequence[str], side: str, anchor: str, is_bold: bool = False) -> str:
    texts = [rf"\textbf{{\boldmath {escaped(line)}}}" if is_bold else escaped(line) for line in lines]
    joined = r"\\".join(texts)
    return (
        joined
        if len(texts) == 1
        else rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{joined}\end{{tabular}}"
    )


def _pages(table: Table, cells: list[list[list[str]]], line: float) -> Iterator[tuple[range, list[str]]]:
    """Runs of rows that fit a page, each with the notes that its marks call for."""
    start, used, notes = 0, _width(table.caption) / line + 3, dict[str, None]()
    for row, own in enumerate(cells):
        marks = re.findall(f"[{NOTE_MARKS}]+$", "\n".join(table.rows[row]), re.MULTILINE)
        called = [note for note in table.notes if note.split()[0] in marks]
        needed = max(map(len, own), default=1) + sum(
            _width(note) / line + 0.5 for note in called if note not in notes
        )
        if used + needed > _LINES and row > start:
            yield range(start, row), list(notes)
            start, used, notes = row, 4, {}
        used, notes = used + needed, notes | dict.fromkeys(called)
    yield range(start, len(cells)), list(notes)


def table_source(table: Table, label: str) -> str:
    """A float for each page. Inside the user's own float or box, only the `tabular` is set."""
    plan, sides = _plan(table), ("l" * table.text_columns).ljust(len(table.header), "r")
    cells = [[_lines(cell, room) for cell, room in zip(row, plan.rooms, strict=True)] for row in table.rows]
    header = [
        _stacked(_heading(heading, room), side, "b")
        for heading, room, side in zip(table.header, plan.rooms, sides, strict=True)
    ]
    lines = [
        r"% Needs \usepackage{booktabs}. Inside a table environment of your own, it is only the tabular."
    ]
    for page, (rows, notes) in enumerate(
        _pages(table, cells, _COLUMN if plan.environment == "table" else _PAGE)
    ):
        title = (
            r"\addtocounter{table}{-1}\caption[]{Continued.}"
            if page
            else rf"\caption{{{escaped(table.caption)}}}\label{{tab:{label}}}"
        )
        ending = rf"\end{{{plan.environment}}}" + r"\clearpage" * (
            page % _FLOATS_AT_ONCE == _FLOATS_AT_ONCE - 1
        )
        lines += [
            rf"\def\lvsglsend{{}}\ifcsname @captype\endcsname\else\ifinner\else\def\lvsglsend{{{ending}}}%",
            rf"\begin{{{plan.environment}}}[tp]\centering",
            title,
            rf"\medskip{plan.size}\setlength{{\tabcolsep}}{{{_PADDING / 2:g}pt}}\fi\fi",
            rf"\begin{{tabular}}{{@{{}}{sides}@{{}}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
        ]
        for row in rows:
            if row == rows[0] or row in table.breaks:
                lines.append(r"\midrule")
            marked = [
                _stacked(own, sides[column], "t", (row, column) in table.bold)
                for column, own in enumerate(cells[row])
            ]
            for column in (column for column in range(len(marked)) if (row, column) in table.underlined):
                marked[column] = rf"\underline{{{marked[column]}}}"
            lines.append(" & ".join(marked) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}%"]
        if notes:
            lines += [
                r"\endgraf\smallskip\parbox{\linewidth}{\footnotesize\raggedright",
                *(escaped(note) + r"\endgraf" for note in notes),
                "}%",
            ]
        lines.append(r"\lvsglsend")
    return "\n".join([*lines, ""])


def figure_source(name: str, caption: str, width: float, height: float) -> str:
    """A float that shows figures/NAME at its own size, unless that is too large for a page."""
    environment = "figure" if width * 72.27 < 1.06 * _COLUMN else "figure*"
    size = r"[width=\linewidth,height=0.85\textheight,keepaspectratio]" * (width > 6.9 or height > 8.2)
    return "\n".join(
        [
            rf"\begin{{{environment}}}[tp]\centering",
            rf"\includegraphics{size}{{figures/{name}}}",
            rf"\caption{{{escaped(caption)}}}\label{{fig:{name}}}",
            rf"\end{{{environment}}}",
        ]
    )


def document(title: str, paragraphs: Iterable[str], floats: Sequence[str]) -> str:
    """A paper of two columns that holds these floats."""
    lines = [
        r"\documentclass[twocolumn]{article}",
        r"\usepackage[textwidth=6.9in,textheight=9.2in,columnsep=0.3in]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\renewcommand{\topfraction}{0.95}\renewcommand{\dbltopfraction}{0.95}\renewcommand{\textfraction}{0.05}",
        r"\begin{document}\sloppy\suppressfloats[t]",
        rf"\section*{{\raggedright {escaped(title)}}}",
        *(f"{escaped(paragraph)}\n" for paragraph in paragraphs),
        *(
            one + "\n" + "\\clearpage\n" * (number % (2 * _FLOATS_AT_ONCE) == 0)
            for number, one in enumerate(floats, 1)
        ),
        r"\end{document}",
    ]
    return "\n".join([*lines, ""])
