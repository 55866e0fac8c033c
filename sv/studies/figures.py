"""Figures, with Matplotlib."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import PurePath
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy.special import ndtri

from sv.errors import SvError
from sv.evaluation.roc import Roc
from sv.io.lines import printable
from sv.room.decay import decay_curve, measure_t60
from sv.room.geometry import Scene
from sv.studies.outline import COLUMNS, Outline

Curve = dict[str, tuple[float, float, float]]  # place on the x axis -> EER, low, high

_STYLE = {
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "font.size": 9,
    "axes.grid": True,
    "grid.alpha": 0.3,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_DET_TICKS = np.array([0.1, 0.5, 1, 2, 5, 10, 20, 40, 60])
_EER_TICKS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50]
_MARKERS = "os^Dv<>"
_BAR_SPACING = 0.05
_DASHES = ("-", "--", ":", "-.")
styled = matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def _figure(columns: int = 1, width: float = 6.4, height: float = 4.0, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).ravel())


def _legend(axes: Axes, labels: list[str]) -> None:
    """Add a legend. Its labels are given outright, since Matplotlib hides one that starts with an underscore."""
    axes.legend(axes.get_lines()[: len(labels)], labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def render(figure: Figure, name: str) -> bytes:
    """Return a figure in the format of the name's suffix, with no date inside, so that a rerun gives the same bytes."""
    suffix = "png" if name == "-" else PurePath(name).suffix[1:].lower()
    metadata: dict[str, dict[str, None]] = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    if suffix not in metadata:
        raise SvError(f"{name}: a picture's name must end in .png, .pdf or .svg")
    buffer = BytesIO()
    for label in figure.findobj(Text):
        label.set_text(printable(label.get_text()))
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure.savefig(buffer, format=suffix, dpi=130, metadata=metadata[suffix])
    figure.set_layout_engine("none")  # another format can reuse this layout
    return buffer.getvalue()


@styled
def det_figure(systems: dict[str, Roc], title: str = "") -> Figure:
    """Draw each system's misses against its false alarms, on normal-deviate axes."""
    figure, (axes,) = _figure(height=4.4)
    for number, roc in enumerate(systems.values()):
        miss, false_alarm = ndtri(np.clip(roc.corners, 1e-7, 1 - 1e-7))
        axes.plot(false_alarm, miss, linewidth=1.3, linestyle=_DASHES[number // 10 % 4])
    _legend(axes, [f"{name} ({100 * roc.eer:.1f}%)" for name, roc in systems.items()])
    ticks = ndtri(_DET_TICKS / 100)
    labels = [f"{tick:g}" for tick in _DET_TICKS]
    axes.plot(ticks, ticks, color="grey", linewidth=0.6)
    axes.set(
        xticks=ticks, xticklabels=labels, yticks=ticks, yticklabels=labels, xlim=ticks[[0, -1]], ylim=ticks[[0, -1]]
    )
    axes.set(xlabel="False alarms (%)", ylabel="Misses (%)", title=title)
    return figure


@styled
def eer_figure(curves: dict[str, Curve], levels: dict[str, float], label: str, title: str) -> Figure:
    """Draw curves with their intervals as bars, and a horizontal line for each level."""
    figure, (axes,) = _figure(width=8.2)
    places = list(dict.fromkeys(place for curve in curves.values() for place in curve))
    for number, curve in enumerate(curves.values()):
        # Each curve stands a little aside, so that no bar hides another.
        aside = (number - (len(curves) - 1) / 2) * min(_BAR_SPACING, 0.6 / len(curves))
        x = np.array([places.index(place) for place in curve]) + aside
        eer, low, high = np.maximum(np.transpose(list(curve.values())), _EER_TICKS[0])
        (line,) = axes.plot(x, eer, marker=_MARKERS[number % len(_MARKERS)], markersize=4, linewidth=1)
        axes.vlines(x, low, high, color=line.get_color(), linewidth=1.4)
    axes.set_xlim(-0.5, len(places) - 0.5)
    for number, level in enumerate(levels.values()):
        axes.axhline(max(level, _EER_TICKS[0]), color="0.25", linestyle=_DASHES[(number + 1) % 4], linewidth=1)
    _legend(axes, [*curves, *levels])
    axes.set_yscale("log")
    bounds = axes.get_ylim()
    ticks = _EER_TICKS if bounds[1] > 12 * bounds[0] else sorted([*_EER_TICKS, 1.5, 3, 4, 7, 15, 30, 40])
    axes.minorticks_off()
    axes.set(
        yticks=ticks,
        yticklabels=[f"{tick:g}" for tick in ticks],
        xticks=range(len(places)),
        xticklabels=list(map(printable, places)),
    )
    axes.set(ylim=bounds, xlabel=label, ylabel="EER (%)", title=title)
    return figure


@styled
def heat_figure(conditions: list[str], systems: list[str], eers: Mapping[Any, float]) -> Figure:
    """Draw the EERs in percent, keyed by (condition, system), as coloured and numbered cells."""
    values = np.array([[eers.get((condition, system), np.nan) for system in systems] for condition in conditions])
    width = 1.4 + 0.075 * max(map(len, conditions)) + 0.55 * max(len(systems), 3)
    height = 0.8 + 0.045 * max(map(len, systems)) + 0.27 * max(len(conditions), 4)
    figure, (axes,) = _figure(width=width, height=height)
    # The scale is the same in every report, so that two can be laid side by side.
    scale = LogNorm(0.5, 50, clip=True)
    shown = np.ma.masked_invalid(np.maximum(values, 0.5))
    image = axes.imshow(shown, cmap="YlOrRd", norm=scale, aspect="auto")
    for (row, column), eer in np.ndenumerate(values):
        if not np.isnan(eer):
            colour = "white" if eer > 12 else "black"
            axes.text(column, row, f"{eer:.1f}", ha="center", va="center", color=colour, in_layout=False)
    axes.set_xticks(range(len(systems)), map(printable, systems), rotation=35, ha="left", rotation_mode="anchor")
    axes.set_yticks(range(len(conditions)), map(printable, conditions))
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    bar = figure.colorbar(image, ticks=_EER_TICKS[2:], format="%g", label="EER (%)", aspect=8 * height)
    bar.minorticks_off()
    return figure


def _draw_response(wave: Axes, decay: Axes, response: np.ndarray, rate: float) -> None:
    time = np.arange(len(response)) / rate
    wave.plot(time, response, linewidth=0.5)
    wave.set(xlabel="Time (s)", ylabel="Amplitude", title="Response")
    decay.plot(time, decay_curve(response))
    decay.set(
        xlabel="Time (s)",
        ylabel="Energy left (dB)",
        ylim=(-70, 2),
        title=f"Decay: T60 measures {measure_t60(response, rate):.2f} s",
    )


def _draw_plan(plan: Axes, scene: Scene) -> None:
    length, width, height = scene.size
    for name, (x, y, _), marker in (("source", scene.source, "o"), ("mic", scene.mic, "s")):
        plan.plot(x, y, marker, clip_on=False)
        plan.annotate(name, (x, y), xytext=(5, 6), textcoords="offset points")
    if scene.azimuth is not None:
        x, y, _ = scene.source
        step = 0.18 * min(length, width) * np.exp(1j * np.radians(scene.azimuth))
        plan.annotate("", (x + step.real, y + step.imag), (x, y), arrowprops={"arrowstyle": "->"})
    plan.spines[:].set_visible(True)
    plan.set(xlim=(0, length), ylim=(0, width), aspect="equal", xlabel="x (m)", ylabel="y (m)")
    plan.set_title(f"Plan; {height:g} m high")


@styled
def response_figure(response: np.ndarray, rate: float, title: str, scene: Scene | None = None) -> Figure:
    """Draw a response at `rate` Hz and its decay, and beside them the room's plan if there is a `scene`."""
    figure, axes = _figure(3 if scene else 2, 10 if scene else 7.5, 3.1)
    figure.suptitle(title)
    _draw_response(axes[-2], axes[-1], response, rate)
    if scene:
        _draw_plan(axes[0], scene)
    return figure


@styled
def waveform_figure(outline: Outline, title: str) -> Figure:
    """Draw a recording's outline."""
    figure, (axes,) = _figure(width=9, height=3)
    axes.plot(outline.seconds, outline.values, linewidth=0.5)
    axes.set(xlabel="Time (s)", ylabel="Amplitude", title=title)
    return figure


@styled
def array_figure(values: np.ndarray, title: str) -> Figure:
    """Draw a vector as a line, or (frames, dim) values as an image, which is in dB if all are positive."""
    figure, (axes,) = _figure(width=9, height=3)
    axes.set_title(title)
    if values.ndim == 1:
        axes.plot(values)
        return figure
    is_energy = values.min() > 0
    shown = values[:: -(-len(values) // COLUMNS)]  # Matplotlib too would show only the frame nearest each pixel
    image = axes.imshow(
        (10 * np.log10(shown) if is_energy else shown).T,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, len(values) - 0.5, -0.5, values.shape[1] - 0.5),
    )
    figure.colorbar(image, label="dB" if is_energy else "")
    axes.grid(False)
    axes.set(xlabel="Frame", ylabel="Dimension")
    return figure
