"""One self-contained HTML page. All text is escaped here, and nowhere else."""

from base64 import b64encode
from html import escape
from typing import NamedTuple

from matplotlib.figure import Figure

from sv.io.lines import printable
from sv.studies.figures import render

Cell = str | tuple[str, ...]  # a tuple is a value, then smaller lines below it


class Table(NamedTuple):
    """A table of figures has rows that its first `headings` columns name."""

    caption: str
    header: list[str]
    rows: list[list[Cell]]
    headings: int


_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccc }
.table { overflow-x: auto } table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .8rem; text-align: left; vertical-align: top; border-bottom: 1px solid #e2e2e2 }
th { border-bottom: 2px solid #555 } td:first-child { white-space: nowrap }
.caption { font-weight: 600; margin: 1.6rem 0 .3rem }
small { display: block; color: #555; font-size: 12px; line-height: 1.3; white-space: nowrap }
small + small { color: #1a56a0 }
img { max-width: 100% }
"""
_PIXELS_AN_INCH = 84


def _cell(cell: Cell) -> str:
    value, *notes = (cell,) if isinstance(cell, str) else cell
    return escape(value) + "".join(f"<small>{escape(note)}</small>" for note in notes)


class Page:
    """A page grows at its end. It keeps its figures as `files`, and its captioned `tables`, for other uses."""

    def __init__(self, title: str) -> None:
        self.title = title
        self._parts: list[str] = []
        self.tables: list[Table] = []
        self.files: dict[str, bytes] = {}

    def heading(self, text: str) -> None:
        """Begin a section."""
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add plain text."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, header: list[str], rows: list[list[Cell]], caption: str = "", headings: int = 1) -> None:
        """Add a table. One of figures has a caption, and its first `headings` columns name its rows."""
        if caption:
            self.tables.append(Table(caption, header, rows, headings))
            self._parts.append(f'<p class="caption">{escape(caption)}</p>')
        head = "".join(f"<th>{escape(name)}</th>" for name in header)
        body = "\n".join("<tr>" + "".join(f"<td>{_cell(cell)}</td>" for cell in row) + "</tr>" for row in rows)
        self._parts.append(
            f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'
        )

    def figure(self, name: str, figure: Figure, description: str) -> None:
        """Show the figure, and keep it as NAME.png and NAME.pdf."""
        self.files |= {f"{name}.{suffix}": render(figure, f"figure.{suffix}") for suffix in ("png", "pdf")}
        picture = b64encode(self.files[f"{name}.png"]).decode()
        # One scale for all figures keeps their lettering the same size.
        width = round(figure.get_figwidth() * _PIXELS_AN_INCH)
        self._parts.append(f'<img width="{width}" alt="{escape(description)}" src="data:image/png;base64,{picture}">')

    def html(self) -> str:
        """Return the whole page."""
        title = escape(self.title)
        head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{title}</title>'
        lines = ['<!doctype html><html lang="en">', f"<head>{head}<style>{_STYLE}</style></head>"]
        return printable("\n".join([*lines, f"<body><h1>{title}</h1>", *self._parts, "</body></html>\n"]))
