"""sv map-adapt: speakers' GMMs from a UBM."""

import click

from sv.cli.options.models import relevance_option, spk2utt_option
from sv.cli.stage import Run, stage
from sv.errors import SvError
from sv.gmm.adapt import map_adapt
from sv.gmm.model import DiagGmm
from sv.gmm.stats import Stats, accumulate
from sv.io.objects import Value, as_matrix, load
from sv.io.tables import read_entries
from sv.jobs.speakers import sum_by_speaker


@stage("map-adapt --spk2utt=data/enrol/spk2utt ubm.gmm scp:feats.scp ark,scp:models.ark,models.scp")
@click.argument("ubm_file", metavar="UBM")
@click.argument("source", metavar="FEATS")
@click.argument("target", metavar="MODELS")
@spk2utt_option
@relevance_option
@click.option("--update-flags", default="m", help="What to adapt: means (m), variances (v), weights (w).")
def command(
    run: Run, ubm_file: str, source: str, target: str, spk2utt: str | None, relevance: float, update_flags: str
) -> None:
    """Make speaker models from a UBM by MAP adaptation."""
    if not update_flags or set(update_flags) - set("mvw"):
        raise SvError(f"--update-flags is {update_flags!r}, but takes the letters m, v and w")
    ubm = load(ubm_file, DiagGmm)
    writer = run.table(target)

    def statistics(key: str, value: Value) -> Stats:
        return accumulate(ubm, as_matrix(value), squares="v" in update_flags)

    for speaker, stats in sum_by_speaker(run, source, read_entries(source), spk2utt, statistics):
        writer.write(speaker, map_adapt(ubm, stats, relevance=relevance, update=update_flags))
