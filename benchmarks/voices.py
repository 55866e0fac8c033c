"""python -m benchmarks.voices: how often enrol's check for different people errs. Run benchmarks.days first."""

import os

import click

from benchmarks.chapters import DATA, HALVES, Protocol
from sv.cli.options.front_end import read_feat_config
from sv.system import load_system, load_ubm_system
from sv.system.enrolment import widest_split


@click.command()
@click.option("--half", type=click.Choice(HALVES), default="held-out")
@click.option("--work", default="exp/days")
def main(half, work):
    """Print how often each system refuses an enrolment."""
    os.environ["SV_MODEL_DIR"] = f"{DATA}/networks"
    os.chdir(f"{work}/{half}")
    protocol = Protocol(half)
    tests = protocol.tests()
    # Add to three recordings of one day a fourth: the same person's from another day, or a stranger's of their sex.
    genders = protocol.data.spk2gender
    visitors = {protocol.data.utt2spk[key]: key for key in tests}
    systems = {"campplus": load_system("campplus"), "robust": load_system("robust.system")}
    systems["GMM-UBM"] = load_ubm_system("ubm", read_feat_config("mfcc.conf").config, vad="energy")
    print("| enrol refuses | Own recording | Stranger's |\n|---|---|---|")
    for name, system in systems.items():
        fourths = {speaker: system.statistics(tests[key], key) for speaker, key in visitors.items()}
        refusals = {True: [], False: []}
        for speaker, keys in protocol.speakers.items():
            three = [system.statistics(protocol.enrolment[key], key) for key in keys[:3]]
            for visitor, fourth in fourths.items():
                if genders[visitor] == genders[speaker]:
                    likeness = widest_split(system.likeness([*three, fourth]))[1]
                    refusals[visitor == speaker].append(likeness < system.lowest_likeness)
        print(f"| {name} | {' | '.join(f'{sum(each)} of {len(each)}' for each in refusals.values())} |")


if __name__ == "__main__":
    main()
