"""How a list is laid out: its separator, its quotes, and its header and title. Every reader of lists asks here.

Kaldi's reading, in which fields end at white space and every line is a row, holds unless the list shows otherwise.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from sv.errors import SvError

_COLUMN_NAMES = {
    "speaker": "spk|speaker|model|enroll?(ment)?",
    "utterance": "utt(erance)?s?|test|seg(ment)?",
    "side": "side|channel",
    "label": "label|target(_?type)?|type",
    "score": "score|llr",
    "gender": "gender|sex",
    "start": "start|begin",
    "end": "end",
    "other": "key|id|rec(o|ording)?|file|wav|audio|path|location|set|role|decision",
}
_EVERYDAY_NAME = re.compile("enroll?(ment)?|test|rec(ording)?|file|wav|audio")  # people call their files so, too
_VALUE = re.compile(r"[-+]?\.?\d[\d.e+-]*|non-?target|tgt|imp(ost[eo]r)?|true|false|[abfm]", re.IGNORECASE)
_TITLE_LINES = 8
_SAMPLE_ROWS = 1000


def column_role(name: str) -> str:
    """Return what a header's word says that its column holds, or nothing if it is no column's name."""
    suffix = "([ _-]?(id|name|path))?"
    return next((role for role, names in _COLUMN_NAMES.items() if re.fullmatch(f"({names}){suffix}", name.lower())), "")


def _unquoted(field: str) -> str:
    return field[1:-1] if field[:1] == '"' == field[-1:] and field.count('"') == 2 else field


@dataclass(frozen=True)
class Layout:
    """A layout says how to split a list's rows. An empty `separator` is white space.

    `skipped` counts the filled lines of the title and the header.
    """

    separator: str = ""
    quoted: bool = False
    header: tuple[str, ...] = ()
    skipped: int = 0

    @property
    def roles(self) -> list[str]:
        """Return what the header says that each column holds."""
        return [column_role(name) for name in self.header]

    def without_tabs(self) -> "Layout":
        """Return the layout for fields that are never empty, to which a tab is white space like any other."""
        return replace(self, separator=self.separator.strip())

    def split(self, line: str, most: int = 0) -> list[str]:
        """Return a row's fields. With `most`, the last of that many may hold white space."""
        if self.separator:
            import csv

            row = line.rstrip().rstrip(self.separator)
            try:
                cells = next(csv.reader([row], delimiter=self.separator, skipinitialspace=True))
            except csv.Error as error:
                raise SvError(str(error)) from None
            return [cell.strip() for cell in cells]
        fields = line.strip().split(None, most - 1)
        if self.quoted:
            return [_unquoted(field) for field in fields]
        if len(fields) == most:
            fields[-1] = _unquoted(fields[-1])
        return fields


def _could_be_a_row(layout: Layout, below: list[list[str]]) -> bool:
    """Tell whether a line of column names is as likely a row whose keys happen to be such words."""
    names = list(layout.header)
    first, second, *_ = names
    if first == second or first.startswith(f"{second}-") or second.startswith(f"{first}-"):
        return True
    if any(map(_VALUE.fullmatch, names)):
        return True
    if any(role in ("label", "score") and name != "target" for name, role in zip(names, layout.roles)):
        return False
    columns = [{row[place] for row in below if place < len(row) and row != names} for place in range(len(names))]
    keys = [(name, column) for name, column in zip(names, columns) if name != "target"]
    if any(name in column for name, column in keys):
        return True
    is_labelled = any(name == "target" and column & {"target", "nontarget"} for name, column in zip(names, columns))
    is_like_the_rest = not below or (is_labelled and not layout.separator)
    return is_like_the_rest and all(_EVERYDAY_NAME.fullmatch(name) for name, _ in keys)


def _as_header(line: str, enough: Sequence[set[str]]) -> Layout | None:
    """Return the layout that a line gives if it names the columns."""
    for separator in (*(mark for mark in ";,\t" if mark in line.strip()), ""):
        layout = Layout(separator, quoted=True)
        names = layout.split(line)
        roles = [column_role(name) for name in names]
        mentioned = {*roles, *map(str.lower, names)}
        if any(needed <= mentioned for needed in enough) if enough else (len(names) > 1 and all(roles)):
            return replace(layout, header=tuple(names))
    return None


def may_be_header(line: str) -> bool:
    """Tell whether a line holds nothing but column names, so that only the lines below can show what it is."""
    return _as_header(line, ()) is not None


def _find_header(lines: list[str], enough: Sequence[set[str]], any_width: bool) -> Layout | None:
    for place, line in enumerate(lines[:_TITLE_LINES]):
        if layout := _as_header(line, enough):
            rows = [layout.split(each) for each in lines]
            is_title = all(len(row) == 1 if any_width else len(row) != len(layout.header) for row in rows[:place])
            if is_title and not _could_be_a_row(layout, rows[place + 1 :]):
                return replace(layout, skipped=place + 1)
            return None
    return None


def _has_marks(word: str) -> bool:
    return word != word.strip(',;"')


def _shows_plain_keys(line: str, known: Container[str]) -> bool:
    """Tell whether a row repeats its key, commas and quotes and all, as `Ann, Ann,-day1` does."""
    key, *others = line.split(None, 2)
    if key in known and _has_marks(key):
        return True
    if not others:
        return False
    is_own_file = others[0].startswith("/") and f"/{key}." in line
    is_own_utterance = _has_marks(others[0]) and key.startswith(f"{others[0]}-")
    return is_own_file or is_own_utterance or others[0].startswith(f"{key}-")


def _separates(mark: str, rows: list[list[str]]) -> bool:
    """Tell whether the mark ends the first field of these rows, which are split at white space."""
    if len(rows[0]) == 1:
        return mark in rows[0][0]
    if any(len(words) == 1 for words in rows):
        return all(mark in words[0] for words in rows)
    starts = [words[:2] for words in rows]
    return all(key.endswith(mark) or after.startswith(mark) or (mark in key and '"' in key) for key, after in starts)


def _layout_of_rows(lines: list[str], known: Container[str]) -> Layout:
    if not lines or any(_shows_plain_keys(line, known) for line in lines):
        return Layout()
    rows = [line.split() for line in lines]
    separator = next((mark for mark in ";," if _separates(mark, rows)), "")
    if separator:
        return Layout(separator, quoted=any('"' in line for line in lines))
    return Layout(quoted=any(word != _unquoted(word) for words in rows for word in words))


def find_layout(
    lines: list[str], *, enough: Sequence[set[str]] = (), any_width: bool = False, known: Container[str] = ()
) -> Layout:
    """Work out a list's layout from its first filled lines.

    A header has nothing but known column names or, with `enough`, all the roles or names of one of those sets.
    `any_width` says that rows may have any number of words. `known` holds keys that the list is likely to have.
    """
    lines = lines[:_SAMPLE_ROWS]
    layout = _find_header(lines, enough, any_width)
    if not layout:
        return _layout_of_rows(lines, known)
    # A header may have been typed with spaces above a spreadsheet's rows.
    return replace(layout, separator=layout.separator or _layout_of_rows(lines[layout.skipped :], known).separator)
