"""Parsing and printing lists of millions of lines, and tables of millions of frames."""

from sv.native.compiler import Bytes, Doubles, Ints, Longs, inline, kernel

_NEWLINE, _MINUS, _PLUS, _POINT, _ZERO, _E = b"\n-+.0e"


@inline
def _digits(text: Bytes, at: int, value: int) -> tuple[int, int, int]:
    """Append digits to `value` while it has room. Return it, where the digits end, and how many were used."""
    used = 0
    while _ZERO <= text[at] <= _ZERO + 9:
        if value < 10**17:
            value = value * 10 + (text[at] - _ZERO)
            used = used + 1
        at += 1
    return value, at, used


@inline
def _number(text: Bytes, at: int, powers: Doubles) -> tuple[float, int]:
    """Return a decimal number and where it ends, which is -1 if it has no digits or is too large."""
    sign = 1.0 - 2.0 * (text[at] == _MINUS)
    start = at + ((text[at] == _MINUS) | (text[at] == _PLUS))
    mantissa, at, used = _digits(text, start, 0)
    exponent = at - start - used
    if text[at] == _POINT:
        mantissa, at, decimals = _digits(text, at + 1, mantissa)
        exponent = exponent - decimals
        used = used + decimals
    if used and text[at] | 32 == _E:
        negative = text[at + 1] == _MINUS
        written, at, used = _digits(text, at + 1 + (negative or text[at + 1] == _PLUS), 0)
        exponent += -written if negative else written
    if not used or exponent > 290:
        return 0.0, -1
    return sign * (mantissa * powers[exponent] if exponent > 0 else mantissa / powers[min(-exponent, 308)]), at


@inline
def _same(text: Bytes, one: int, other: int, length: int) -> bool:
    i = 0
    while i < length and text[one + i] == text[other + i]:
        i += 1
    return i == length


@kernel
def split_columns(
    text: Bytes, size: int, classes: Bytes, columns: int, numeric: int, powers: Doubles,
    table: Ints, mask: int, spans: Ints, words: Ints, numbers: Doubles, capacity: int, counts: Longs,
) -> int:  # fmt: skip
    """Split rows of `columns` fields. Column `numeric` is parsed; every other field gets its word's number.

    classes maps a byte to 0 (part of a field), 1 (separator) or 2 (line end). spans gets each new word's start and
    length; counts gets the rows and words. Returns -1, or the start of the first bad line.
    """
    at = rows = known = 0
    while at < size:
        line = at
        column = 0
        while True:
            while classes[text[at]] == 1:
                at += 1
            if text[at] == _NEWLINE:
                break
            if column == columns:
                return line
            if column == numeric:
                numbers[rows], at = _number(text, at, powers)
                if at < 0 or classes[text[at]] == 0:
                    return line
            else:
                start = at
                code = 0
                while classes[text[at]] == 0:
                    code = code * 257 + text[at]
                    at = at + 1
                slot = (code * 0x1E3779B97F4A7C15 >> 36) & mask
                while table[slot] and not (
                    spans[2 * table[slot] - 1] == at - start
                    and _same(text, spans[2 * table[slot] - 2], start, at - start)
                ):
                    slot = (slot + 1) & mask
                if not table[slot]:
                    spans[2 * known] = start
                    spans[2 * known + 1] = at - start
                    known = known + 1
                    table[slot] = known
                words[column * capacity + rows] = table[slot] - 1
            column += 1
        if 0 < column < columns:
            return line
        rows = rows + (column > 0)
        at = at + 1
    counts[0] = rows
    counts[1] = known
    return -1


@inline
def _copy_word(names: Bytes, ends: Longs, number: int, out: Bytes, at: int) -> int:
    for i in range(ends[number], ends[number + 1]):
        out[at] = names[i]
        at += 1
    return at


@kernel
def print_scores(
    names: Bytes, ends: Longs, models: Ints, tests: Ints, millionths: Longs, endings: Ints, count: int, out: Bytes
) -> int:
    """Write lines `model test score ending`, and return their bytes. Each name comes with its space or line end."""
    at = 0
    for i in range(count):
        at = _copy_word(names, ends, tests[i], out, _copy_word(names, ends, models[i], out, at))
        out[at] = _MINUS
        at += millionths[i] < 0
        value = abs(millionths[i])
        length = 8
        rest = value // 10**7
        while rest:
            rest = rest // 10
            length = length + 1
        for place in range(length - 1, -1, -1):
            if place == length - 7:
                out[at + place] = _POINT
            else:
                out[at + place] = _ZERO + value % 10
                value = value // 10
        at = _copy_word(names, ends, endings[i], out, at + length)
    return at


@kernel
def frame_lengths(cells: Bytes, count: int, ahead: Longs, lengths: Longs) -> int:
    """Hop from frame to frame of binary posteriors, from the cell ahead[0], and return how many begin in `count` cells.

    ahead[0] becomes the number of cells by which the last one overruns them.
    """
    at = ahead[0]
    frames = 0
    while at < count:
        length = 0
        for byte in range(4, 0, -1):
            length = 256 * length + cells[5 * at + byte]
        lengths[frames] = length
        frames += 1
        at += 1 + 2 * length
    ahead[0] = at - count
    return frames
