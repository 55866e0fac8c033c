import os
import shlex

import click

from sv import limits
from sv.cli.parsing import switch
from sv.cli.stage import Run, seed_option, stage
from sv.corpora import protocols, splits
from sv.corpora.timit import read_timit
from sv.errors import SvError, blame
from sv.io.datadir import DataDir, read_data
from sv.io.trials import format_trials

_PAPERS_RATE = 16000


def _anchored(location: str, base: str) -> str:
    """A wav.scp entry that means the same from any folder."""
    return f"cd {shlex.quote(base)} && {location}" if location.endswith("|") else os.path.join(base, location)


def _write(
    run: Run, folder: str, data: DataDir, protocol: protocols.Protocol, study: str, jobs: int, seed: int
) -> None:
    measured = splits.measure_recordings(data)
    examples = {rate: key for key, (_, rate) in measured.items()}
    if len(examples) > 1:
        raise SvError(
            f"{data.name}: the sample rates differ: "
            + ", ".join(f"{key} has {rate} Hz" for rate, key in examples.items())
        )
    seconds, sets = splits.durations(data, measured), protocol.sets
    if study == "reverb":
        heard = protocols.room_sample(data.subset(sets["all/train"]), seconds, seed)
        heard.write(run.outputs, f"{folder}/room")
        sets["background"] = sorted(set(sets["all/train"]) - set(heard.utt2spk))
    data.write(run.outputs, f"{folder}/corpus")
    for name, keys in sets.items():
        group, _, role = name.partition("/")
        if keys and not role:
            data.subset(keys).write(run.outputs, f"{folder}/{name}")
        if group not in protocol.trials:
            continue
        trials: dict[str, list[protocols.Trial]] = {}
        for trial in sorted(protocol.trials[group]) if role == "test" else ():
            trials.setdefault(trial[1], []).append(trial)
        for number, shard in enumerate(splits.split(data.subset(keys), jobs, seconds), 1):
            shard.write(run.outputs, f"{folder}/{name}/{number}")
            if trials:
                ordered = (trial for keys in shard.spk2utt.values() for key in keys for trial in trials[key])
                run.outputs.write(f"{folder}/{name}/{number}.trials", format_trials(ordered))
    unused = len(data.utt2spk) - len({key for keys in sets.values() for key in keys})
    run.counts.update({"speakers": len(data.spk2utt), "utterances": len(data.utt2spk), "of them in no set": unused})


@stage("make-protocol --study=noise --nj=4 /corpora/timit data")
@click.argument("corpus")
@click.argument("folder", required=False)
@click.option("--study", type=click.Choice(["noise", "reverb"]), required=True, help="Which paper's protocol.")
@click.option("--manifest", metavar="FILE", help="For reverb: lines `utterance train|enrol|test`.")
@click.option(
    "--nj",
    type=click.IntRange(1, limits.JOBS),
    default=1,
    help="Shards of each set, or fewer where it has fewer speakers.",
)
@switch("--open-set", "For noise: half the speakers never enrol, and give all the impostor trials.")
@switch("--dev", "For noise: also make trials among the background speakers, as the group dev.")
@click.option(
    "--relative-to", default=".", metavar="DIR", help="Where the relative paths and commands of a wav.scp start."
)
@seed_option
def command(
    run: Run,
    corpus: str,
    folder: str | None,
    study: str,
    manifest: str | None,
    nj: int,
    open_set: bool,
    dev: bool,
    relative_to: str,
    seed: int,
) -> None:
    """Divide a corpus into a recipe's sets, shards and trials.

    Without FOLDER, print the protocol's name, the shard count, the working sample rate, the number of
    background utterances, and the groups.
    """
    data, timit_targets = read_timit(corpus) or (read_data(corpus), None)
    data.recordings = {
        key: _anchored(location, os.path.abspath(relative_to)) for key, location in data.recordings.items()
    }
    with blame(corpus):
        if study == "noise":
            protocol = protocols.noise_protocol(data, seed, timit_targets, open_set=open_set, dev=dev)
        else:
            protocol = protocols.reverb_protocol(data, seed, manifest)
    jobs = min(nj, *(len(data.subset(keys).spk2utt) for name, keys in protocol.sets.items() if "/" in name))
    if folder:
        return _write(run, folder, data, protocol, study, jobs, seed)
    rate = splits.measure(next(iter(data.recordings.values())))[1]
    rate = rate if rate < _PAPERS_RATE and rate % 100 == 0 else _PAPERS_RATE
    run.outputs.write(
        "-", f"{protocol.name} {jobs} {rate} {len(protocol.sets.get('background', ()))} {' '.join(protocol.groups)}\n"
    )
