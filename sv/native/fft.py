"""Real FFTs of NARROW signals at once, one in each lane.

Arrays are [sample][lane]. A spectrum is [bin][real, imaginary][lane]. The tables come from sv.native.plans.
"""

from sv.native.compiler import Floats, Ints, inline
from sv.native.simd import NARROW, Vec, load_narrow, shifted, splat_narrow, store


@inline
def _get(array: Floats, at: int) -> tuple[Vec, Vec]:
    return load_narrow(array, NARROW * 2 * at), load_narrow(array, NARROW * (2 * at + 1))


@inline
def _put(array: Floats, at: int, real: Vec, imag: Vec) -> None:
    store(array, NARROW * 2 * at, real)
    store(array, NARROW * (2 * at + 1), imag)


@inline
def _put_turned(array: Floats, at: int, real: Vec, imag: Vec, roots: Floats, root: int) -> None:
    if root:
        cos = roots[2 * root]
        sin = roots[2 * root + 1]
        real, imag = real * cos - imag * sin, real * sin + imag * cos
    _put(array, at, real, imag)


@inline
def _butterfly(data: Floats, quarter: int, roots: Floats, root: int) -> None:
    """Transform four values that lie `quarter` apart, and turn the results by powers of this root of unity."""
    ar, ai = _get(data, 0)
    br, bi = _get(data, quarter)
    cr, ci = _get(data, 2 * quarter)
    dr, di = _get(data, 3 * quarter)
    pr = ar + cr
    pi = ai + ci
    qr = br + dr
    qi = bi + di
    ur = ar - cr
    ui = ai - ci
    vr = bi - di
    vi = dr - br
    _put(data, 0, pr + qr, pi + qi)
    _put_turned(data, quarter, pr - qr, pi - qi, roots, 2 * root)
    _put_turned(data, 2 * quarter, ur + vr, ui + vi, roots, root)
    _put_turned(data, 3 * quarter, ur - vr, ui - vi, roots, 3 * root)


@inline
def _complex_fft(data: Floats, count: int, roots: Floats) -> None:
    """Transform in place, two radix-2 stages at a time. The result is in bit-reversed order."""
    span = count
    while span >= 4:
        quarter = span >> 2
        step = 2 * count // span
        for start in range(0, count, span):
            _butterfly(shifted(data, 2 * NARROW * start), quarter, roots, 0)
        for k in range(1, quarter):
            for start in range(k, count, span):
                _butterfly(shifted(data, 2 * NARROW * start), quarter, roots, k * step)
        span = quarter
    if span == 2:
        for i in range(0, count, 2):
            ar, ai = _get(data, i)
            br, bi = _get(data, i + 1)
            _put(data, i, ar + br, ai + bi)
            _put(data, i + 1, ar - br, ai - bi)


@inline
def real_fft(data: Floats, size: int, roots: Floats, order: Ints, spectrum: Floats, bins: int) -> None:
    """Write at least the first `bins` of the size/2 + 1 bins of `data`, which is destroyed.

    A size that is no power of two takes the plain sum.
    """
    half = size >> 1
    if size & (size - 1):
        for k in range(bins):
            real = imag = splat_narrow(0.0)
            root = 0
            for n in range(size):
                real += load_narrow(data, NARROW * n) * roots[2 * root]
                imag += load_narrow(data, NARROW * n) * roots[2 * root + 1]
                root = root + k - size if root + k >= size else root + k
            _put(spectrum, k, real, imag)
        return
    _complex_fft(data, half, roots)
    for k in range(min(half // 2 + 1, bins)):
        ar, ai = _get(data, order[k])
        br, bi = _get(data, order[(half - k) & (half - 1)])
        even_r = (ar + br) * 0.5
        even_i = (ai - bi) * 0.5
        odd_r = (ai + bi) * 0.5
        odd_i = (br - ar) * 0.5
        cos = roots[2 * k]
        sin = roots[2 * k + 1]
        tr = odd_r * cos - odd_i * sin
        ti = odd_r * sin + odd_i * cos
        _put(spectrum, k, even_r + tr, even_i + ti)
        _put(spectrum, half - k, even_r - tr, ti - even_i)


@inline
def inverse_real_fft(spectrum: Floats, size: int, roots: Floats, order: Ints, data: Floats) -> None:
    """Write `size` times the signal whose bins are in `spectrum`, which is destroyed. `size` is a power of two."""
    half = size >> 1
    for k in range(half // 2 + 1):
        ar, ai = _get(spectrum, k)
        br, bi = _get(spectrum, half - k)
        even_r = ar + br
        even_i = ai - bi
        tr = ar - br
        ti = ai + bi
        cos = roots[2 * k]
        sin = roots[2 * k + 1]
        odd_r = tr * cos + ti * sin
        odd_i = ti * cos - tr * sin
        # Swapping the real and imaginary parts, before and after, inverts a forward transform.
        _put(spectrum, k, even_i + odd_r, even_r - odd_i)
        _put(spectrum, half - k, odd_r - even_i, even_r + odd_i)
    _complex_fft(spectrum, half, roots)
    for n in range(half):
        imag, real = _get(spectrum, order[n])
        _put(data, n, real, imag)
