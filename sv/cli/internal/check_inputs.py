"""sv check-inputs: trying a recipe's noises, responses, systems and programs."""

import os

import click

from sv.cli.options.systems import front_end_option
from sv.cli.parsing import switch
from sv.cli.stage import Run, stage
from sv.embedding.catalogue import is_network_name, locate
from sv.errors import SvError
from sv.studies.outside import Program
from sv.studies.validation import check_noises, check_responses
from sv.system.loading import load_system


@stage("check-inputs --noise=musan/music", "check-inputs --program='python score.py'")
@click.option("--noise", metavar="AUDIO|FOLDER", help="Noise, which must not be silent.")
@switch("--halves", "Nor must either half of it be.")
@click.option("--rirs", metavar="AUDIO|FOLDER", help="Measured responses.")
@click.option("--system", "system_name", metavar="SYSTEM", help="A system. A network is downloaded now if it must be.")
@front_end_option
@click.option("--program", metavar="COMMAND", help="An outside scorer or enhancer.")
def command(
    run: Run, noise: str | None, halves: bool, rirs: str | None, system_name: str | None, front_end: str | None,
    program: str | None,
) -> None:  # fmt: skip
    """Check what a recipe's options name before any job runs, and print the files behind a system or a program."""
    files = []
    if noise:
        check_noises(noise, in_halves=halves)
    if rirs:
        check_responses(rirs)
    if system_name:
        load_system(system_name, front_end=front_end)
        files.append(os.path.abspath(locate(system_name) if is_network_name(system_name) else system_name))
    if program is not None:
        try:
            files += Program("the command", program, os.getcwd()).files()
        except SvError as error:
            raise click.UsageError(str(error)) from None
    run.outputs.write("-", "".join(f"{path}\n" for path in files))
