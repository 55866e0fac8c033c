"""The entry point. Only the stage that is asked for is imported."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Any, NamedTuple, NoReturn

import click

from sv import __version__
from sv.errors import SvError


class Section(NamedTuple):
    """A section is a heading of `sv --help`. Its stages are modules of sv.cli.FOLDER."""

    title: str
    folder: str
    stages: str
    listed: bool = True


SECTIONS = (
    Section("Verify people", "people", "enrol verify identify"),
    Section(
        "Systems, and tables of speakers",
        "systems",
        "train-robust enrol-robust score-robust adapt-room extract-embeddings",
    ),
    Section("Scores", "scores", "compute-eer normalize-scores calibrate fuse-scores"),
    Section(
        "Data",
        "data",
        "make-data validate-data split-data make-trials copy-table export-audio describe plot synth-voices",
    ),
    Section(
        "Features and signals",
        "signals",
        "extract-feats compute-vad normalize-feats add-noise track-noise spec-sub contaminate-rir telephone augment",
    ),
    Section("GMM-UBM", "gmm", "train-ubm acc-stats sum-accs update-ubm map-adapt ame-adapt estimate-channel score"),
    Section("I-vectors", "ivectors", "train-full-ubm compute-posteriors train-extractor update-model extract-ivectors"),
    Section(
        "Back ends, for any vectors",
        "vectors",
        "train-transform transform-vectors train-plda adapt-plda score-embeddings",
    ),
    Section("Recipes and jobs", "recipes", "recipe run-local run-slurm"),
    Section(
        "Inside the recipes",
        "internal",
        "run-steps withdraw-results check-inputs make-protocol divide-trials list-rooms run-scorer run-enhancer "
        "pick-best tabulate make-report",
        listed=False,
    ),
)
STAGES = {name: section for section in SECTIONS for name in section.stages.split()}


class LazyGroup(click.Group):
    """This group imports a stage's module only when the stage is run or described."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the stages that users call."""
        return [name for name, section in STAGES.items() if section.listed]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import a stage, and return its command."""
        if cmd_name not in STAGES:
            return None
        return import_module(f"sv.cli.{STAGES[cmd_name].folder}.{cmd_name.replace('-', '_')}").command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Find the stage that is named, or suggest the one that was meant."""
        if args[0] not in STAGES and not ctx.resilient_parsing:
            from difflib import get_close_matches

            for near in get_close_matches(args[0], STAGES, 1):
                ctx.fail(f"there is no stage {args[0]!r}; did you mean {near}?")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the stages under their sections' headings."""
        for section in SECTIONS:
            if section.listed:
                commands = {name: self.get_command(ctx, name) for name in section.stages.split()}
                with formatter.section(section.title):
                    formatter.write_dl([(name, each.get_short_help_str(90)) for name, each in commands.items() if each])


@click.group("sv", cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, message="sv %(version)s")
def sv() -> None:
    """Speaker verification in noise and reverberation. `sv STAGE --help` describes a stage."""


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit status. Every failure that a user can cause is one line."""
    status = 1
    message = ""
    try:
        return sv.main(arguments or ["--help"], "sv", standalone_mode=False) or 0
    except click.ClickException as error:
        status = error.exit_code
        message = " ".join(error.format_message().split())
    except SvError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
    except MemoryError:
        message = "out of memory"
    except click.Abort:
        return 128 + signal.SIGINT
    name = f"sv {arguments[0]}" if arguments and arguments[0] in STAGES else "sv"
    print(f"{name}: error: {message}", file=sys.stderr)
    return status


def _terminate(number: int, frame: object) -> NoReturn:
    """Unwind, so that temporary files are removed and jobs are cancelled."""
    raise SystemExit(128 + number)


def main() -> NoReturn:
    """Set the process up for short numerical work, run the command line, and exit."""
    # Stages divide their own work among --num-threads; threads inside BLAS would only add to that.
    os.environ.update(dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    # glibc would hand each utterance's arrays back to the system, and fault them in again for the next.
    if sys.platform == "linux":
        import ctypes

        mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
        mallopt(-1, 1 << 26)  # M_TRIM_THRESHOLD
        mallopt(-3, 1 << 25)  # M_MMAP_THRESHOLD
    gc.set_threshold(100_000)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _terminate)
    status = run(sys.argv[1:])
    sys.stderr.flush()
    # Every output is closed by now, and tearing down NumPy and LLVM takes longer than a short stage.
    os._exit(status)
