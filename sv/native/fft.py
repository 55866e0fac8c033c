"""Real FFTs of 16 signals at once, one in each lane.

Arrays are [sample][lane]. A spectrum is [bin][real, imaginary][lane]. The tables come from sv.native.plans.
"""

from sv.native.compiler import Floats, Ints, inline
from sv.native.simd import Vec, load, splat, store


@inline
def _get(array: Floats, at: int) -> tuple[Vec, Vec]:
    return load(array, 32 * at), load(array, 32 * at + 16)


@inline
def _put(array: Floats, at: int, real: Vec, imag: Vec) -> None:
    store(array, 32 * at, real)
    store(array, 32 * at + 16, imag)


@inline
def _put_turned(array: Floats, at: int, real: Vec, imag: Vec, roots: Floats, root: int) -> None:
    cos, sin = roots[2 * root], roots[2 * root + 1]
    _put(array, at, real * cos - imag * sin, real * sin + imag * cos)


@inline
def _complex_fft(data: Floats, count: int, roots: Floats) -> None:
    """In place, two radix-2 stages at a time; the result is in bit-reversed order."""
    span = count
    while span >= 4:
        quarter, step = span >> 2, 2 * count // span
        for start in range(0, count, span):
            for k in range(quarter):
                i = start + k
                ar, ai = _get(data, i)
                br, bi = _get(data, i + quarter)
                cr, ci = _get(data, i + 2 * quarter)
                dr, di = _get(data, i + 3 * quarter)
                pr, pi, qr, qi = ar + cr, ai + ci, br + dr, bi + di
                ur, ui, vr, vi = ar - cr, ai - ci, bi - di, dr - br
                _put(data, i, pr + qr, pi + qi)
                _put_turned(data, i + quarter, pr - qr, pi - qi, roots, 2 * k * step)
                _put_turned(data, i + 2 * quarter, ur + vr, ui + vi, roots, k * step)
                _put_turned(data, i + 3 * quarter, ur - vr, ui - vi, roots, 3 * k * step)
        span = quarter
    if span == 2:
        for i in range(0, count, 2):
            ar, ai = _get(data, i)
            br, bi = _get(data, i + 1)
            _put(data, i, ar + br, ai + bi)
            _put(data, i + 1, ar - br, ai - bi)


@inline
def real_fft(data: Floats, size: int, roots: Floats, order: Ints, spectrum: Floats) -> None:
    """Bins 0 to size/2 of `data`, which is destroyed. A size that is no power of two takes the plain sum."""
    half = size >> 1
    if size & (size - 1):
        for k in range(half + 1):
            real = imag = splat(0.0)
            root = 0
            for n in range(size):
                real += load(data, 16 * n) * roots[2 * root]
                imag += load(data, 16 * n) * roots[2 * root + 1]
                root = root + k - size if root + k >= size else root + k
            _put(spectrum, k, real, imag)
        return
    _complex_fft(data, half, roots)
    for k in range(half // 2 + 1):
        ar, ai = _get(data, order[k])
        br, bi = _get(data, order[(half - k) & (half - 1)])
        even_r, even_i, odd_r, odd_i = (ar + br) * 0.5, (ai - bi) * 0.5, (ai + bi) * 0.5, (br - ar) * 0.5
        cos, sin = roots[2 * k], roots[2 * k + 1]
        tr, ti = odd_r * cos - odd_i * sin, odd_r * sin + odd_i * cos
        _put(spectrum, k, even_r + tr, even_i + ti)
        _put(spectrum, half - k, even_r - tr, ti - even_i)


@inline
def inverse_real_fft(spectrum: Floats, size: int, roots: Floats, order: Ints, data: Floats) -> None:
    """`size` times the signal whose bins are in `spectrum`, which is destroyed. Powers of two only."""
    half = size >> 1
    for k in range(half // 2 + 1):
        ar, ai = _get(spectrum, k)
        br, bi = _get(spectrum, half - k)
        even_r, even_i, tr, ti = ar + br, ai - bi, ar - br, ai + bi
        cos, sin = roots[2 * k], roots[2 * k + 1]
        odd_r, odd_i = tr * cos + ti * sin, ti * cos - tr * sin
        # Swapping the real and imaginary parts, before and after, inverts a forward transform.
        _put(spectrum, k, even_i + odd_r, even_r - odd_i)
        _put(spectrum, half - k, odd_r - even_i, even_r + odd_i)
    _complex_fft(spectrum, half, roots)
    for n in range(half):
        imag, real = _get(spectrum, order[n])
        _put(data, n, real, imag)
