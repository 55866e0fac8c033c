"""sv recipe: finding a recipe's script, and running or copying it."""

import os
import shutil
import sys
from pathlib import Path

import click

from sv.cli.parsing import example_text

RECIPES = ("robustness", "timit-noise", "apasci-reverb")
_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries bin/ and recipes/ inside the package; a checkout has them beside it.
ROOT = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parent


@click.command(
    "recipe",
    context_settings={"allow_interspersed_args": False},
    epilog=example_text(
        "sv recipe robustness --corpus speech --work exp/mine --scorer 'mine=python score.py'",
        "sv recipe timit-noise --corpus /corpora/timit --work exp/noise",
        "sv recipe --copy-to mine apasci-reverb",
    ),
)
@click.argument("name", type=click.Choice(RECIPES), required=False)
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@click.option("--copy-to", metavar="DIR", help="Copy the recipe there for editing, instead of running it.")
@click.option("--print-root", is_flag=True, help="Print the folder that holds bin/ and recipes/.")
def command(name: str | None, options: tuple[str, ...], copy_to: str | None, print_root: bool) -> None:
    """Test any system in noise and rooms, or run a paper's study. `sv recipe NAME --help` lists its options."""
    if print_root:
        return click.echo(ROOT)
    if not name:
        raise click.UsageError(f"name a recipe: {', '.join(RECIPES)}")
    if copy_to:
        shutil.copytree(ROOT / "recipes" / name, copy_to)
        return None
    # The stages must be this very installation, whatever else PATH holds.
    own_folders = [os.path.dirname(sys.executable), os.path.dirname(os.path.abspath(sys.argv[0]))]
    environment = os.environ | {
        "SV_ROOT": str(ROOT),
        "PATH": os.pathsep.join([*own_folders, os.environ["PATH"]]),
        "SV_CALLERS_PATH": os.environ["PATH"],
    }
    os.execvpe("bash", ["bash", str(ROOT / "recipes" / name / "run.sh"), *options], environment)
