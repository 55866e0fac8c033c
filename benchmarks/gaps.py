"""How far the results of a race's two parties are apart. They write to the files `ours` and `theirs`."""

from sv.gmm.model import DiagGmm
from sv.io.audio import Audio
from sv.io.tables import read_table


def arrays(specifier):
    """Yield each entry of a table as an array: a recording's samples, a model's means, or the array itself."""
    for _, value in read_table(specifier):
        if isinstance(value, Audio):
            yield value.samples
        else:
            yield value.means if isinstance(value, DiagGmm) else value


def largest_gap(ours, theirs, *, relative=False):
    """Return the largest difference in any pair of arrays or, if `relative`, its share of the peer's largest value."""

    def gap(own, other):
        other = other.astype(float)
        return abs(own - other).max() / (abs(other).max() if relative else 1)

    return max(gap(own, other) for own, other in zip(ours, theirs, strict=True))


def table_gap(*, relative=False):
    """Return the largest gap between the parties' archives."""
    return largest_gap(arrays("ark:ours"), arrays("ark:theirs"), relative=relative)
