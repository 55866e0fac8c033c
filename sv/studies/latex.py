"""A report's tables as a LaTeX document, with booktabs. All text is escaped here."""

import re
from collections.abc import Iterator

from sv.io.lines import printable
from sv.studies.page import Cell, Page, Table

_SPECIAL = {letter: "\\" + letter for letter in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\symbol{34}}",
    "`": r"\`{}",
    "“": "``",
    "”": "''",
}
# pdflatex stops at any letter that its default fonts lack.
_PLAIN = re.compile("[ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")
_MOST_COLUMNS = 5  # of figures, in one table
_LINE_LETTERS = 80  # across the page
_NAME_LETTERS = 16  # in one line of a heading
_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,longtable}
\newcommand{\stack}[2][r]{\begin{tabular}[t]{@{}#1@{}}#2\end{tabular}}
\setlength{\LTcapwidth}{\textwidth}
\begin{document}"""


def escape(text: str) -> str:
    """Return LaTeX that prints the text. A letter that pdflatex cannot set is given as its code point."""
    letters = (
        _SPECIAL.get(letter) or (letter if _PLAIN.match(letter) else f"(U+{ord(letter):04X})")
        for letter in printable(text)
    )
    return re.sub("-(?=-)", "-{}", "".join(letters))


def _stack(lines: list[str], alignment: str) -> str:
    # Braces keep a leading [ or * from being read as part of the line break before it.
    braced = [f"{{{line}}}" for line in lines]
    return rf"\stack[{alignment}]{{" + r"\\".join(braced) + "}" if len(lines) > 1 else braced[0]


def _name(text: str, alignment: str) -> str:
    """Break a long name of a combination at each +."""
    return _stack([*map(escape, re.split(r"(?<=.)(?=\+)", text) if len(text) > _NAME_LETTERS else [text])], alignment)


def _figure(cell: Cell) -> str:
    value, *notes = (re.sub(r"-(?=\d)", "$-$", escape(line)) for line in ((cell,) if isinstance(cell, str) else cell))
    return _stack([value, *(rf"\scriptsize {note}" for note in notes)], "r")


def _column_runs(table: Table) -> Iterator[list[int]]:
    """Yield the numbers of the columns of figures, in runs that fit the page."""
    run: list[int] = []
    used = 0
    for number in range(table.headings, len(table.header)):
        width = max(_NAME_LETTERS, *map(len, table.header[number].split("+")))
        if run and (len(run) == _MOST_COLUMNS or used + width > _LINE_LETTERS):
            yield run
            run = []
            used = 0
        run.append(number)
        used += width
    yield run


def _table_lines(table: Table, columns: list[int], caption: str) -> list[str]:
    names = range(table.headings)
    header = [_name(table.header[number], "l" if number in names else "r") for number in (*names, *columns)]
    head = [r"\toprule", " & ".join(header) + r" \\", r"\midrule"]
    body = [
        " & ".join([*(_name(str(row[number]), "l") for number in names), *(_figure(row[number]) for number in columns)])
        + r" \\ \addlinespace[3pt]"  # so that an interval stands nearer its own figure than the next
        for row in table.rows
    ]
    return [
        rf"\begin{{longtable}}{{{'l' * len(names)}{'r' * len(columns)}}}",
        rf"\caption{{{escape(caption)}}} \\",
        *(*head, r"\endfirsthead", *head, r"\endhead"),
        *body,
        r"\bottomrule",
        r"\end{longtable}",
        "",
    ]


def document(page: Page, notes: dict[str, str]) -> str:
    """Return a whole document of the page's tables of figures, below these notes. A wide table is cut into several."""
    lines = [_PREAMBLE, rf"\section*{{{escape(page.title)}}}", r"\small\raggedright"]
    lines += [rf"\textbf{{{escape(name)}:}} {escape(text)}\par" for name, text in notes.items()]
    for table in page.tables:
        for number, columns in enumerate(_column_runs(table)):
            lines += _table_lines(table, columns, table.caption + " (continued)" * (number > 0))
    return "\n".join([*lines, r"\end{document}", ""])
