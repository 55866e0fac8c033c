"""Lists whose rows each begin with a key of their own, such as wav.scp, utt2spk and spk2gender."""

from collections.abc import Container, Iterator
from itertools import chain

from sv.errors import SvError, blame
from sv.io.inputs import is_pipe
from sv.io.layout import Layout, column_role, find_layout, may_be_header
from sv.io.lines import read_line_runs


def _check_header(layout: Layout, names: list[str]) -> None:
    wanted = [column_role(name.strip("[].*")) for name in names]
    if any(role != "other" and role in wanted and wanted.index(role) != at for at, role in enumerate(layout.roles)):
        order = " ".join(names).rstrip("*")
        raise SvError(f"the header says `{' '.join(layout.header)}`, but the columns must be `{order}`")


def read_rows(
    name: str, columns: str, problems: list[str] | None = None, *, known: Container[str] = (), promptly: bool = False
) -> Iterator[list[str]]:
    """Yield rows whose first field is a unique key. Faults in rows are raised, or added to `problems`.

    `columns` names the fields, as in "utterance speaker". The last may be "[optional]", "many..." or "rest-of-line*".
    `known` holds keys that the list is likely to have. With `promptly`, rows from a pipe do not wait for more.
    """
    names = columns.split()
    fewest = len(names) - columns.endswith("]")
    most = float("inf") if columns.endswith("...") else len(names)
    runs = read_line_runs(name, promptly=promptly and is_pipe(name))
    head: list[tuple[int, str]] = []
    for run in runs:
        head += run
        if len(head) > 1 or (head and not may_be_header(head[0][1])):
            break
    with blame(name):
        layout = find_layout([line for _, line in head], any_width=columns[-1] in "].*", known=known).without_tabs()
    keys = set()
    last_field = len(names) if columns.endswith("*") else 0
    for place, (number, line) in enumerate(chain(head, chain.from_iterable(runs)), 1):
        try:
            if place <= layout.skipped:
                if place == layout.skipped:
                    _check_header(layout, names)
                continue
            fields = layout.split(line, last_field)
            if not fewest <= len(fields) <= most or not all(fields) or len(fields[0].split()) > 1:
                raise SvError(f"expected `{columns.rstrip('*')}`, found {line.strip()[:60]!r}")
            if fields[0] in keys:
                raise SvError(f"the key {fields[0]} appears twice")
        except SvError as error:
            if problems is None:
                raise SvError(f"{name}, line {number}: {error}") from None
            problems.append(f"{name}, line {number}: {error}")
            continue
        keys.add(fields[0])
        yield fields


def _file_of(name: str) -> str:
    """Return the file of a list, which Kaldi's scripts give as a table."""
    return name.removeprefix("ark:").removeprefix("ark,t:")


def read_map(name: str, columns: str, problems: list[str] | None = None, known: Container[str] = ()) -> dict[str, str]:
    """Read a list of two columns, as read_rows does."""
    return {key: value for key, value in read_rows(_file_of(name), columns, problems, known=known)}


def read_spk2utt(name: str, problems: list[str] | None = None, known: Container[str] = ()) -> dict[str, list[str]]:
    """Read each speaker's utterances."""
    rows = read_rows(_file_of(name), "speaker utterance...", problems, known=known)
    return {speaker: " ".join(utterances).split() for speaker, *utterances in rows}


def format_rows(rows: dict[str, str]) -> str:
    """Return a list's text, in byte order as Kaldi wants."""
    return "".join(f"{key} {rows[key]}\n" for key in sorted(rows))
