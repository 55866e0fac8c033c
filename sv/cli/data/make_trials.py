"""sv make-trials: every enrolled speaker against every test."""

import click

from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.errors import SvError, blame
from sv.io.datadir import read_data
from sv.io.trials import format_trials
from sv.studies.overlap import refuse_overlap
from sv.studies.protocols import all_pairs


@stage("make-trials data/enrol data/test trials")
@click.argument("enrol_folder", metavar="ENROL")
@click.argument("test_folder", metavar="TEST")
@click.argument("target", metavar="TRIALS")
@switch("--same-gender", "Only pairs of one gender; both need a spk2gender.")
def command(run: Run, enrol_folder: str, test_folder: str, target: str, same_gender: bool) -> None:
    """Try every speaker of ENROL on every utterance of TEST. Each is a data directory or a folder of speakers."""
    enrol = read_data(enrol_folder)
    test = read_data(test_folder)
    with blame(test_folder):
        refuse_overlap(enrol, test)
    if same_gender and not (enrol.spk2gender and test.spk2gender):
        raise SvError(f"--same-gender needs a spk2gender in {enrol_folder} and in {test_folder}")
    stream = run.outputs.open(target)
    models = list(enrol.spk2utt)
    genders = enrol.spk2gender | test.spk2gender
    for key in sorted(test.utt2spk):
        trials = all_pairs(models, [key], test, genders if same_gender else None)
        stream.write(format_trials(trials).encode(errors="surrogateescape"))
        run.counts.update(trials=len(trials), targets=sum(is_target for *_, is_target in trials))
    if not run.counts["targets"]:
        run.notes.append("no targets, since the two share no speaker")
