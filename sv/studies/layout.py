"""Writing a protocol's sets, shards and trials as the folders that a recipe reads."""

import os
import shlex
from dataclasses import replace

from sv.io.datadir import DataDir
from sv.io.outputs import Outputs
from sv.io.trials import format_trials
from sv.studies import protocols, splits
from sv.studies.survey import require_one_rate


def anchored(data: DataDir, base: str) -> DataDir:
    """Return a data directory whose wav.scp, read from the folder `base`, means the same from any folder."""
    base = os.path.abspath(base)
    recordings = {
        key: f"cd {shlex.quote(base)} && {location}" if location.endswith("|") else os.path.join(base, location)
        for key, location in data.recordings.items()
    }
    return replace(data, recordings=recordings)


def write_protocol(
    outputs: Outputs, folder: str, data: DataDir, protocol: protocols.Protocol, *, study: str, jobs: int, seed: int
) -> int:
    """Write each set in `jobs` shards below `folder`, and return the number of utterances that are in no set."""
    measured = splits.measure_recordings(data)
    require_one_rate(data.name, {key: rate for key, (_, rate) in measured.items()})
    seconds = splits.durations(data, measured)
    sets = protocol.sets
    if study == "reverb":
        heard = protocols.room_sample(data.subset(sets["all/train"]), seconds, seed)
        heard.write(outputs, f"{folder}/room")
        sets["background"] = sorted(set(sets["all/train"]) - set(heard.utt2spk))
    data.write(outputs, f"{folder}/corpus")
    for name, keys in sets.items():
        group, _, role = name.partition("/")
        if keys and not role:
            data.subset(keys).write(outputs, f"{folder}/{name}")
        if group not in protocol.trials:
            continue
        trials = protocols.group_by_test(sorted(protocol.trials[group])) if role == "test" else {}
        for number, shard in enumerate(splits.split(data.subset(keys), jobs, seconds), 1):
            shard.write(outputs, f"{folder}/{name}/{number}")
            if trials:
                ordered = (trial for keys in shard.spk2utt.values() for key in keys for trial in trials[key])
                outputs.write(f"{folder}/{name}/{number}.trials", format_trials(ordered))
    return len(data.utt2spk) - len({key for keys in sets.values() for key in keys})
