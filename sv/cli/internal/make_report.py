"""sv make-report: a recipe's page, figures and LaTeX."""

import click

from sv import __version__
from sv.cli.stage import Run, seed_option, stage
from sv.errors import SvError, blame
from sv.io.audio import Audio
from sv.io.datadir import read_data
from sv.io.lines import read_lines
from sv.io.objects import load
from sv.io.rooms import read_rooms
from sv.io.trial_lists import read_trials
from sv.studies.comparison import Comparison, RowKey
from sv.studies.results import Row, condition_and_system, read_results


def _score_files(results: str, rows: list[Row], sources: tuple[str, ...]) -> dict[RowKey, str]:
    given = {condition_and_system(source): source for source in sources}
    for row in rows:
        if (row.condition, row.system) not in given:
            raise SvError(f"{results}: no score file is given for {row.condition}/{row.system}")
    return {RowKey(row.condition, row.system): given[row.condition, row.system] for row in rows}


def _clean_files(files: dict[RowKey, str], carry: tuple[str, ...], carry_from: tuple[str, ...]) -> dict[RowKey, str]:
    if len(carry) != len(carry_from):
        raise SvError("each --carry needs one --carry-from")
    own = {key: files[clean] for key in files if (clean := key._replace(condition="clean")) in files}
    return own | {RowKey(*condition_and_system(row)): source for row, source in zip(carry, carry_from)}


def _named(lines: list[str]) -> dict[str, str]:
    return dict(line.partition(": ")[::2] for line in lines)


@stage("make-report --study=noise --data=data/all --trials=trials results.tsv scores/*/* report.html")
@click.argument("results", metavar="RESULTS")
@click.argument("sources", metavar="SCORES...", nargs=-1)
@click.argument("target", metavar="REPORT")
@click.option(
    "--study", "layout", type=click.Choice(["noise", "reverb", "robustness"]), required=True, help="Which layout."
)
@click.option("--data", required=True, metavar="DIR", help="The corpus, as a data directory.")
@click.option("--trials", "trial_file", required=True, metavar="FILE", help="The trials behind the results.")
@click.option("--protocol", help="The name that make-protocol gave; TIMIT marks the paper's own corpus.")
@click.option(
    "--baseline",
    multiple=True,
    metavar="SYSTEM",
    help="Compare with this system. A condition that lacks it takes the next one given, or its own first.",
)
@click.option("--carry", multiple=True, metavar="CONDITION/SYSTEM", help="A row with no clean/SYSTEM; may be repeated.")
@click.option("--carry-from", multiple=True, metavar="SCORES", help="The clean scores that set its threshold.")
@click.option(
    "--rooms", multiple=True, metavar="FILE", help="A rooms.tsv whose responses are conditions; may be repeated."
)
@click.option("--note", multiple=True, metavar="NAME: TEXT", help="A line for the table of settings; may be repeated.")
@click.option("--preface", metavar="FILE", help="For robustness: lines `NAME: TEXT` that open the report.")
@click.option("--write-figures", metavar="DIR", help="Where the figures go, as PNG and PDF.")
@click.option("--write-tex", metavar="FILE", help="The tables, as a LaTeX document.")
@click.option("--write-measures", metavar="FILE", help="Each row's Cllr, and its errors at the clean threshold.")
@click.option("--write-differences", metavar="FILE", help="The paired differences between rows.")
@seed_option
def command(
    run: Run, results: str, sources: tuple[str, ...], target: str, layout: str, data: str, trial_file: str,
    protocol: str | None, baseline: tuple[str, ...], carry: tuple[str, ...], carry_from: tuple[str, ...],
    rooms: tuple[str, ...], note: tuple[str, ...], preface: str | None, write_figures: str | None,
    write_tex: str | None, write_measures: str | None, write_differences: str | None, seed: int,
) -> None:  # fmt: skip
    """Write a study's tables and figures as one self-contained page."""
    from sv.studies import latex, paper_reports, sections
    from sv.studies.robustness_report import robustness_report
    from sv.studies.study import Study

    if not target.endswith(".html"):
        raise SvError(f"{target}: the last argument is the output, and must end in .html")
    rows = read_results(results)
    corpus = read_data(data)
    files = _score_files(results, rows, sources)
    comparison = Comparison(read_trials(trial_file), corpus, files, _clean_files(files, carry, carry_from), seed)
    study = Study(rows, comparison, baseline)
    opening = _named([line for _, line in read_lines(preface)] if preface else [])
    responses = {
        room.name: (room.scene, load(room.file, Audio))
        for path in rooms
        for room in read_rooms(path)
        if room.name in study.conditions
    }
    facts = _named(list(note)) | ({"Protocol": protocol} if protocol else {})
    facts["Corpus size"] = f"{len(corpus.spk2utt)} speakers, {len(corpus.utt2spk)} utterances"
    facts |= {f"Trials ({row.group})": f"{row.targets} target, {row.nontargets} nontarget" for row in rows}
    facts["Version"] = f"sv {__version__}"
    with blame(target):
        if layout == "robustness":
            page = robustness_report(study, opening | {"Counts": facts["Trials (all)"] + " trials in each cell."})
        elif layout == "noise":
            page = paper_reports.noise_report(study, is_timit=protocol == "TIMIT")
        else:
            page = paper_reports.reverb_report(study, responses)
        sections.baseline_differences(page, study)
        sections.carried_thresholds(page, study)
        sections.costs(page, study)
        sections.det_curves(page, study)
    page.heading("Corpus and settings")
    page.table(["", ""], [[name, text] for name, text in facts.items()])
    run.outputs.write(target, page.html())
    if write_tex:
        run.outputs.write(write_tex, latex.document(page, opening | facts))
    if write_measures:
        run.outputs.write(write_measures, study.format_measures())
    if write_differences:
        run.outputs.write(write_differences, study.format_differences())
    if write_figures:
        run.outputs.folder(write_figures)
        for name, content in page.files.items():
            run.outputs.write(f"{write_figures}/{name}", content)
    run.counts["figures"] = len(page.files) // 2
