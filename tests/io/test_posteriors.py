import struct
from io import BufferedReader, BytesIO

import pytest

from sv.io.posteriors import read_posteriors


@pytest.mark.parametrize("frames", [1, 7, 500])
def test_binary_posteriors_are_read_to_their_end_and_no_further(rng, frames):
    lengths = rng.integers(0, 300, frames).tolist()
    data = b"\0B" + struct.pack("<bi", 4, frames)
    for length in lengths:
        data += struct.pack("<bi", 4, length)
        data += b"".join(struct.pack("<bibf", 4, gaussian, 4, gaussian / 512) for gaussian in range(length))
    stream = BufferedReader(BytesIO(data + b"next"))
    posteriors = read_posteriors(stream)
    assert posteriors.lengths.tolist() == lengths
    assert posteriors.gaussians.tolist() == [gaussian for length in lengths for gaussian in range(length)]
    assert (posteriors.weights == posteriors.gaussians / 512).all()
    assert stream.read() == b"next"
