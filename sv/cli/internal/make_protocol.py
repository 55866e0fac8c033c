"""sv make-protocol: the sets, shards and trials of a paper's recipe."""

import click

from sv import limits
from sv.cli.options.front_end import read_feat_config
from sv.cli.options.runners import relative_to_option
from sv.cli.parsing import switch
from sv.cli.stage import Run, seed_option, stage
from sv.corpora.timit import read_timit
from sv.errors import blame
from sv.io.datadir import read_data
from sv.studies import protocols
from sv.studies.layout import anchored, write_protocol
from sv.studies.overlap import refuse_overlap
from sv.studies.survey import survey, working_rate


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
@relative_to_option
@click.option("--feat-config", metavar="FILE", help="A front end that may set the working sample rate.")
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
    feat_config: str | None,
    seed: int,
) -> None:
    """Divide a corpus into a recipe's sets, shards and trials.

    Without FOLDER, print the protocol's name, the shard count, the working sample rate, the number of
    background utterances, and the groups.
    """
    data, timit_targets = read_timit(corpus) or (read_data(corpus), None)
    data = anchored(data, relative_to)
    with blame(corpus):
        if study == "noise":
            protocol = protocols.noise_protocol(data, seed, timit_targets, open_set=open_set, dev=dev)
        else:
            protocol = protocols.reverb_protocol(data, seed, manifest)
        if folder and not timit_targets:  # TIMIT's own layout keeps its sets apart
            refuse_overlap(*map(data.subset, protocol.learnt_and_tested()))
    modelled = {key for name, keys in protocol.sets.items() if "/" in name for key in keys}
    survey(data.subset(sorted(modelled)), thorough=bool(folder))
    jobs = min(nj, *(len(data.subset(keys).spk2utt) for name, keys in protocol.sets.items() if "/" in name))
    if folder:
        unused = write_protocol(run.outputs, folder, data, protocol, study=study, jobs=jobs, seed=seed)
        run.counts.update({"speakers": len(data.spk2utt), "utterances": len(data.utt2spk), "of them in no set": unused})
        return
    rate = round(read_feat_config(feat_config, sample_frequency=working_rate(data)).config.sample_frequency)
    background = protocol.sets.get("background", ())
    run.outputs.write("-", f"{protocol.name} {jobs} {rate} {len(background)} {' '.join(protocol.groups)}\n")
