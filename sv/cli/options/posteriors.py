"""The options that say where an extractor's posteriors come from."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click

from sv.cli.parsing import Range, options_of, refuse_options
from sv.cli.stage import Run
from sv.embedding.ivector.model import IvectorModel
from sv.embedding.ivector.tables import Aligner
from sv.errors import SvError, blame
from sv.gmm.full import FullGmm
from sv.gmm.model import DiagGmm
from sv.gmm.posteriors import PosteriorOptions
from sv.kaldi_files import load_model

posterior_scale_option = click.option(
    "--posterior-scale", type=Range(0, 1e3, min_open=True), default=1.0, help="Multiply the posteriors by this."
)


@dataclass(frozen=True)
class PosteriorChoice:
    """This is what the user said of posteriors. `table` and `ubm_file` are empty where they were not given."""

    table: str
    ubm_file: str
    options: PosteriorOptions
    scale: float

    def aligner(self, run: Run, model: IvectorModel, model_file: str) -> Aligner:
        """Take the table, or --ubm, or the UBM that the extractor carries, or the final.ubm beside it."""
        if self.table:
            refuse_options(["ubm", *(each.name for each in fields(PosteriorOptions))], "with --posteriors")
            return Aligner(self.table, scale=self.scale)
        if model.ubm and not self.ubm_file:
            return Aligner(model.ubm, self.options, self.scale)
        ubm_file = self.ubm_file
        if not ubm_file:
            ubm_file = os.path.join(os.path.dirname(model_file), "final.ubm")
            if not (os.path.isfile(model_file) and os.path.isfile(ubm_file)):
                raise SvError(
                    f"{model_file}: carries no UBM, and has no final.ubm beside it; give --ubm or --posteriors"
                )
            run.notes.append(f"posteriors from {ubm_file}")
        ubm = load_ubm(ubm_file)
        with blame(ubm_file):
            model.check_ubm(ubm)
        return Aligner(ubm, self.options, self.scale)


def load_ubm(name: str) -> DiagGmm | FullGmm:
    """Read a UBM with either kind of covariance."""
    ubm: Any = load_model(name, DiagGmm, FullGmm)
    return ubm


def posterior_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options on posteriors. The command gets `choice`, a PosteriorChoice."""

    @click.option("--posteriors", metavar="TABLE", help="Each frame's posteriors, from Kaldi or compute-posteriors.")
    @click.option("--ubm", metavar="FILE", help="Compute them with this UBM, and not the extractor's own.")
    @options_of(PosteriorOptions, "pruning")
    @posterior_scale_option
    @functools.wraps(function)
    def gather(
        *arguments: Any, posteriors: str | None, ubm: str | None, pruning: PosteriorOptions, posterior_scale: float,
        **values: Any,
    ) -> Any:  # fmt: skip
        choice = PosteriorChoice(posteriors or "", ubm or "", pruning, posterior_scale)
        return function(*arguments, choice=choice, **values)

    return gather
