"""Fast convolution of many signals with one response."""

import numpy as np

from sv.errors import check_vector, require_count
from sv.native.loader import LANES, Kernels, aligned, round_up
from sv.native.plans import fft_plan

_kernels = Kernels("sv.native.convolve_kernels")
_CHUNK_BLOCKS = 256


class Convolver:
    """A convolver holds the spectra of a response's parts, for partitioned overlap-save convolution."""

    def __init__(self, response: np.ndarray) -> None:
        check_vector("the response", response)
        # About 16 parts balance the transforms against the products. Below 256 samples, the loops are too short.
        self._hop = hop = min(max(1 << (len(response) // 24).bit_length(), 256), 4096)
        parts = np.concatenate([response, np.zeros(-len(response) % hop, response.dtype)]).reshape(-1, hop)[::-1]
        self._parts = len(parts)
        spectra = np.fft.rfft(parts, 2 * hop).T / (2 * hop)
        self._spectra = np.ascontiguousarray(spectra, np.complex64).view(np.float32)

    def __call__(self, signal: np.ndarray, start: int, count: int) -> np.ndarray:
        """Return samples `start` to `start + count` of the full convolution, as float32."""
        require_count("the number of samples", count, 1, 1 << 40)
        hop = self._hop
        parts = self._parts
        size = 2 * self._hop
        total = round_up(-(-count // hop))
        out = aligned(total * hop)
        work = aligned(2 * size + 2, LANES)
        roots, order = fft_plan(size)
        for first in range(0, total, _CHUNK_BLOCKS):
            blocks = min(_CHUNK_BLOCKS, total - first)
            needed = round_up(blocks + parts - 1)
            origin = start + (first - parts) * hop
            piece = aligned((needed + 1) * hop)
            source = signal[max(origin, 0) : max(origin + len(piece), 0)]
            lead = max(-origin, 0)
            piece[:lead] = 0
            piece[lead : lead + len(source)] = source
            piece[lead + len(source) :] = 0
            pitch = needed | LANES  # no power of two, whose rows would share cache sets
            table = aligned(size + 2, pitch)
            _kernels.block_spectra(
                signal=piece,
                blocks=needed,
                hop=hop,
                size=size,
                roots=roots,
                order=order,
                work=work,
                table=table,
                pitch=pitch,
            )
            _kernels.filter_blocks(
                table=table,
                pitch=pitch,
                blocks=blocks,
                response=self._spectra,
                parts=parts,
                size=size,
                roots=roots,
                order=order,
                work=work,
                out=out[first * hop :],
            )
        return out[:count]
