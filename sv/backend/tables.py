"""From tables of vectors, and lists that name their keys, to arrays."""

from collections.abc import Iterable, Iterator

import numpy as np

from sv.backend.scatter import Scatter, add_by_speaker
from sv.errors import SvError
from sv.io.folders import listed_key
from sv.io.lists import read_spk2utt
from sv.io.tables import read_table
from sv.io.vectors import Vectors, read_count
from sv.jobs.batch import Batch
from sv.jobs.speakers import owners_of, refuse_missing


class Grouping:
    """A grouping finds speakers' utterances, which the file `listing` gave, in the table `source`."""

    def __init__(self, batch: Batch, groups: dict[str, list[str]], listing: str, source: str) -> None:
        self._batch = batch
        self._listing = listing
        self._source = source
        self.speakers = list(groups)
        self.counts = np.array([len(keys) for keys in groups.values()])
        self.owners = owners_of(groups, listing)

    @classmethod
    def read(cls, batch: Batch, spk2utt: str, source: str) -> "Grouping":
        """Take the speakers of a spk2utt file."""
        return cls(batch, read_spk2utt(spk2utt), spk2utt, source)

    def labelled(self, blocks: Iterable[Vectors]) -> Iterator[tuple[Vectors, np.ndarray]]:
        """Yield the listed vectors, once for each of their speakers, with the speakers' numbers."""
        missing = dict(self.owners)
        places = {speaker: place for place, speaker in enumerate(self.speakers)}
        for block in blocks:
            owners = [missing.pop(key, ()) for key in block.keys]
            rows = [row for row, own in enumerate(owners) for _ in own]
            unused = owners.count(())
            self._batch.counts.update({"utterances": len(owners) - unused, "other utterances not used": unused})
            if rows:
                numbers = np.array([places[speaker] for own in owners for speaker in own])
                yield Vectors([block.keys[row] for row in rows], block.values[rows]), numbers
        refuse_missing(missing, self._listing, "utterance", self._source)
        self._batch.counts["speakers"] = len(self.speakers)

    def means(self, blocks: Iterable[Vectors]) -> Vectors:
        """Return each speaker's mean vector."""
        sums = None
        for block, numbers in self.labelled(blocks):
            sums = np.zeros((len(self.speakers), block.values.shape[1])) if sums is None else sums
            add_by_speaker(sums, block.values, numbers)
        assert sums is not None
        return Vectors(self.speakers, sums / self.counts[:, None])

    def scatter(self, blocks: Iterable[Vectors]) -> Scatter:
        """Return what LDA and PLDA are fitted to. No utterance may be two speakers'."""
        for key, own in self.owners.items():
            if len(own) > 1:
                hint = "; give a spk2utt, not a utt2spk" if self.counts.max() == 1 else ""
                raise SvError(f"{self._listing}: the utterance {key} is listed for both {own[0]} and {own[1]}{hint}")
        return Scatter.gather(((block.values, numbers) for block, numbers in self.labelled(blocks)), len(self.speakers))


def _aliases(names: list[str]) -> dict[str, str]:
    """Map the key that a folder would give each path among these names, as VoxCeleb's are, to that name."""
    return {listed_key(name): name for name in names if "/" in name}


def with_aliases(names: list[str]) -> set[str]:
    """Return every key under which a table may hold one of these names."""
    return {*names, *_aliases(names)}


def pick_vectors(
    batch: Batch, blocks: Iterable[Vectors], keys: list[str], *, listing: str, source: str, noun: str
) -> Vectors:
    """Return the vectors of these keys, in their order. The file `listing` names them, as its `noun`s."""
    missing = {key: place for place, key in enumerate(keys)}
    aliases = {alias: name for alias, name in _aliases(keys).items() if alias not in missing}
    picked = None
    for block in blocks:
        picked = np.empty((len(keys), block.values.shape[1]), np.float32) if picked is None else picked
        places = np.array([missing.pop(aliases.get(key, key), -1) for key in block.keys], np.intp)
        is_wanted = places >= 0
        picked[places[is_wanted]] = block.values[is_wanted]
        batch.counts[f"other {noun}s not used"] += int(np.count_nonzero(~is_wanted))
    refuse_missing(missing, listing, noun, source)
    assert picked is not None
    return Vectors(keys, picked)


def setting_aside(blocks: Iterable[Vectors], keys: set[str], aside: list[Vectors]) -> Iterator[Vectors]:
    """Yield the blocks, and append to `aside` the vectors of these keys, so that a table need be read only once."""
    for block in blocks:
        rows = [row for row, key in enumerate(block.keys) if key in keys]
        aside.append(Vectors([block.keys[row] for row in rows], block.values[rows]))
        yield block


def pooled_scatter(blocks: Iterable[Vectors]) -> Scatter:
    """Return the spread of all the vectors, as if they were one speaker's."""
    return Scatter.gather(((block.values, np.zeros(len(block.keys), np.intp)) for block in blocks), 1)


def mean_vector(blocks: Iterable[Vectors]) -> np.ndarray:
    """Return the (D,) mean of all the vectors."""
    total = np.zeros(1)
    count = 0
    for block in blocks:
        total = total + block.values.sum(axis=0, dtype=np.float64)
        count += len(block.keys)
    return total / count


def read_counts(specifier: str, models: list[str], listing: str) -> np.ndarray:
    """Read how many utterances each of these models is the mean of, from a table such as Kaldi's num_utts.ark."""
    counts = dict(read_table(specifier, read_count))
    refuse_missing([model for model in models if model not in counts], listing, "model", specifier)
    return np.array([counts[model] for model in models])
