import click

from sv import __version__
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.evaluation.roc import Roc
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.objects import load
from sv.io.rooms import read_rooms
from sv.io.trial_lists import load_scores, read_trials


@stage("make-report --study=noise --data=data/all --trials=trials results.tsv scores/*/* report.html")
@click.argument("results", metavar="RESULTS")
@click.argument("sources", metavar="SCORES...", nargs=-1)
@click.argument("target", metavar="REPORT")
@click.option("--study", type=click.Choice(["noise", "reverb"]), required=True, help="Which paper's layout.")
@click.option("--data", required=True, metavar="DIR", help="The corpus, as a data directory.")
@click.option("--trials", "trial_file", required=True, metavar="FILE", help="The trials behind the results.")
@click.option(
    "--protocol", default="other", help="The name that make-protocol gave; TIMIT marks the paper's own corpus."
)
@click.option(
    "--rooms", multiple=True, metavar="FILE", help="A rooms.tsv whose responses are conditions; may be repeated."
)
@click.option("--note", multiple=True, metavar="NAME: TEXT", help="A line for the table of settings; may be repeated.")
@click.option("--write-figures", metavar="DIR", help="Where the figures go, as PNG and PDF.")
def command(
    run: Run,
    results: str,
    sources: tuple[str, ...],
    target: str,
    study: str,
    data: str,
    trial_file: str,
    protocol: str,
    rooms: tuple[str, ...],
    note: tuple[str, ...],
    write_figures: str | None,
) -> None:
    """Write a study's tables and figures as one self-contained page."""
    from sv.studies import report
    from sv.studies.results import read_results

    if not target.endswith(".html"):
        raise SvError(f"{target}: the last argument is the output, and must end in .html")
    rows, trials, corpus = read_results(results), read_trials(trial_file), read_data(data)
    files = {tuple(source.split("/")[-2:]): source for source in sources}

    def roc(condition: str, system: str) -> Roc:
        if (condition, system) not in files:
            raise SvError(f"{results}: no score file is given for {condition}/{system}")
        scores = load_scores(files[condition, system], trials)[0]
        return Roc(scores[trials.labels()], scores[~trials.labels()])

    conditions = {row.condition for row in rows}
    responses = {
        room.name: (room.scene, load(room.file, Audio))
        for path in rooms
        for room in read_rooms(path)
        if room.name in conditions
    }
    with blame(target):
        page = (report.noise_report if study == "noise" else report.reverb_report)(
            report.Study(rows, protocol == "TIMIT", roc, responses)
        )
    counts = {f"Trials ({row.group})": f"{row.targets} target, {row.nontargets} nontarget" for row in rows}
    facts = dict(line.partition(": ")[::2] for line in note) | {"Protocol": protocol}
    facts |= {
        "Corpus size": f"{len(corpus.spk2utt)} speakers, {len(corpus.utt2spk)} utterances",
        **counts,
        "Version": f"sv {__version__}",
    }
    page.heading("Corpus and settings")
    page.table(["", ""], [[name, text] for name, text in facts.items()])
    run.outputs.write(target, page.html())
    if write_figures:
        run.outputs.folder(write_figures)
        for name, content in page.files.items():
            run.outputs.write(f"{write_figures}/{name}", content)
    run.counts["figures"] = len(page.files) // 2
