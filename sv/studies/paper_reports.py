"""The two papers' own parts of their recipes' reports, laid out as the papers are."""

import math
import re

from sv.io.audio import FULL_SCALE, Audio
from sv.room.geometry import Scene
from sv.studies import figures, papers, sections
from sv.studies.page import Cell, Page
from sv.studies.study import Study, with_interval

Rooms = dict[str, tuple[Scene, Audio]]  # each condition's geometry and response

_SEXES = {"f": "female", "m": "male"}
_TYPE_A = ("ACI", "ACII", "ACIII", "ACIV", "ACV")
_NOISE_TYPES = {
    "a": "Type A: a fixed spectrum added to the mel energies (the paper's Table 2)",
    "b": "Type B: noise added to the waveform (the paper's Table 3)",
}
_SNR = re.compile(r"(?P<noise>.+)_(?P<snr>-?[\d.]+)dB")
_ORDER = re.compile(r"order_(?P<order>\d+|full)(_t60_(?P<t60>.+))?")
_TREATMENTS = {
    "AC0": "clean models, clean tests",
    "ACI, AC1": "clean models, noisy tests",
    "ACII, AC2": "clean models; the noise is subtracted from the tests",
    "ACIII, AC3": "models trained in the same noise",
    "ACIV, AC4": "models trained in the same noise; it is subtracted in training and test",
    "ACV, AC5": "as ACII and AC2, with the models enhanced by AME",
    "AC5_power": "as AC5, with the mel filters on the power spectrum instead of the magnitude",
    "VTS": "not in the paper: no subtraction; the models' means, deltas and variances are adapted to the noise",
    "robust": "not in the paper: it gets no clean copy, padding or knowledge of the noise",
}


def _level(study: Study, label: str, condition: str, system: str) -> dict[str, float]:
    eer = study.eer(condition, system)
    return {label: eer.value} if eer else {}


def _curve(study: Study, points: dict[str, tuple[str, str]]) -> figures.Curve:
    """Return the EERs at places on an axis, each given by its condition and system."""
    return {place: eer for place, point in points.items() if (eer := study.eer(*point))}


def _conclude(page: Page, study: Study, shown: list[str]) -> None:
    """Add the conditions that the paper's layout has no place for, and then all rows as a heat map."""
    rows: list[list[Cell]] = [
        [condition, system, with_interval(eer)]
        for condition in study.conditions
        for system in study.systems(condition)
        if condition not in shown and (eer := study.eer(condition, system))
    ]
    if rows:
        page.heading("Further conditions")
        page.table(["Condition", "System", "EER"], rows, "EER in % in further conditions", headings=2)
    page.heading("Every row")
    sections.heat_map(page, study)


def _introduce(page: Page, paper: str, other_corpus: str | None) -> None:
    page.paragraph(
        f"The study of {paper}. Cells give the EER in %, its 95% interval by a bootstrap over speakers, and in "
        "blue the paper's value. Where a clean threshold is carried into a condition, a GMM that was trained or "
        "adapted for it keeps the clean GMM's, and a robust system its own from before any adapting."
    )
    if other_corpus:
        page.paragraph(
            f"The paper's values were measured on {other_corpus}. These results are from another corpus, so compare "
            "trends, not values."
        )


def _timit_values(condition: str, system: str, group: str) -> str:
    """Return the first paper's figure for a cell. It gives each sex apart, so a cell of all speakers gets both."""
    values = {sex: papers.TIMIT_EERS.get((condition, system, sex)) for sex in _SEXES}
    if group in values:
        return f"TIMIT: {values[group]:.1f}" if values[group] else ""
    return "\n".join(f"TIMIT, {_SEXES[sex]}: {value:.1f}" for sex, value in values.items() if value)


def _apasci_values(condition: str, system: str, group: str) -> str:
    is_printed = group == "all" and system in papers.APASCI_EERS
    return f"APASCI, its room: {papers.APASCI_EERS[system]}" if is_printed else ""


def _noise_section(page: Page, study: Study, noise: str, kind: str, conditions: dict[str, str]) -> None:
    """Add the table and the figure for one noise of type a or b. `conditions` maps each SNR to its condition."""
    is_type_a = kind == "a"
    systems = [system for system in study.systems(*conditions.values()) if (system in _TYPE_A) == is_type_a]
    if not systems:
        return
    page.heading(f"{_NOISE_TYPES[kind]}, {noise}")
    columns = {f"{snr} dB": condition for snr, condition in conditions.items()}
    if "clean" in study.conditions:
        columns["clean"] = "clean"
    clean_systems = [system for system in study.systems("clean") if system == "AC0"]
    beside = ", beside the paper's on TIMIT" if noise == "white" else ""
    caption = f"EER in % in {noise} noise of type {kind.upper()}{beside}"
    study.eer_table(page, caption, columns, clean_systems + systems, _timit_values)
    curves = {
        system: _curve(study, {snr: (condition, system) for snr, condition in conditions.items()}) for system in systems
    }
    figure = figures.eer_figure(curves, _level(study, "AC0 (clean)", "clean", "AC0"), "SNR (dB)", noise)
    page.figure(f"eer_{noise}_type_{kind}", figure, f"EER against SNR in {noise}")


def noise_report(study: Study, *, is_timit: bool) -> Page:
    """Begin the page with the first paper's tables."""
    page = Page("Speaker verification in noise")
    _introduce(page, papers.NOISE_PAPER, None if is_timit else "TIMIT")
    page.paragraph(
        "Every AC row takes its speech frames from the clean signal, and type B rows get a second of noise "
        "alone at each end."
    )
    present = set(study.systems(*study.conditions))
    treatments: list[list[Cell]] = [
        [names, text] for names, text in _TREATMENTS.items() if present.intersection(names.split(", "))
    ]
    page.table(["System", "Treatment"], treatments)

    noises: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_SNR.fullmatch, study.conditions)):
        noises.setdefault(match["noise"], {})[match["snr"]] = match.string
    if "clean" in study.conditions and not noises:
        caption = "EER in % on clean speech, beside the paper's on TIMIT"
        study.eer_table(page, caption, {"clean": "clean"}, study.systems("clean"), _timit_values)
    for noise, conditions in noises.items():
        for kind in _NOISE_TYPES:
            _noise_section(page, study, noise, kind, conditions)
    _conclude(page, study, ["clean", *(name for conditions in noises.values() for name in conditions.values())])
    return page


def _order_curve(study: Study, condition: str, t60: str | None = None) -> figures.Curve:
    """Return the EERs by rising image order, of the systems that assume this T60 or, with None, the true one."""
    matches = filter(None, map(_ORDER.fullmatch, study.systems(condition)))
    points = {match["order"]: (condition, match.string) for match in matches if match["t60"] == t60}
    rising = sorted(points, key=lambda order: math.inf if order == "full" else int(order))
    return _curve(study, {order: points[order] for order in rising})


def _draw_orders(
    page: Page, name: str, curves: dict[str, figures.Curve], levels: dict[str, float], *, title: str, description: str
) -> None:
    if curves := {label: curve for label, curve in curves.items() if curve}:
        figure = figures.eer_figure(curves, levels, "Image order of the training response", title)
        page.figure(f"eer_{name}", figure, description)


def _draw_room(page: Page, rooms: Rooms, condition: str) -> None:
    scene, audio = rooms[condition]
    figure = figures.response_figure(audio.mono(0).samples / FULL_SCALE, audio.rate, condition, scene)
    page.figure(f"room_{condition}", figure, f"Plan, response and decay of {condition}")


def _simulated_section(page: Page, study: Study, rooms: Rooms, names: list[str]) -> None:
    page.heading("Simulated rooms (the paper's Figure 3, which prints no values)")
    columns = {f"T60 {name.removeprefix('t60_')} s": name for name in names}
    systems = list(dict.fromkeys(study.systems(*names) + study.systems("clean")))
    study.eer_table(page, "EER in % in simulated rooms", columns | {"clean": "clean"}, systems)
    curves = {}
    for label, name in columns.items():
        first = _curve(study, {"mismatch": (name, "mismatch")})
        last = _curve(study, {"match": (name, "match")})
        curves[label] = first | _order_curve(study, name) | last
    levels = _level(study, "clean", "clean", "match")
    _draw_orders(page, "simulated", curves, levels, title="Simulated rooms", description="EER against order")
    _draw_room(page, rooms, "t60_0.6" if "t60_0.6" in names else names[-1])


def _measured_section(page: Page, study: Study, rooms: Rooms, names: list[str]) -> None:
    page.heading("Measured rooms (the paper's Figures 4 and 5)")
    caption = "EER in % in measured rooms, beside the paper's on APASCI"
    study.eer_table(page, caption, {name: name for name in names}, study.systems(*names), _apasci_values)
    for name in names:
        page.heading(name)
        curves = {"the room's T60": _order_curve(study, name), "T60 0.3 s": _order_curve(study, name, "0.3")}
        rows = (row for row in study.rows if row.condition == name and row.group == "all")
        levels = {row.system: row.eer for row in rows if not _ORDER.fullmatch(row.system)}
        _draw_orders(page, name, curves, levels, title=name, description=f"EER against order in {name}")
        _draw_room(page, rooms, name)


def reverb_report(study: Study, rooms: Rooms) -> Page:
    """Begin the page with the second paper's figures."""
    page = Page("Speaker verification in reverberation")
    _introduce(page, papers.REVERB_PAPER, "APASCI")
    page.paragraph(
        "Training and enrolment speech is dry (mismatch), gets the tests' own response (match), or gets a simulated "
        "response of at most I reflections (order_I). The robust systems are not in the paper: they know only the "
        "room's size and T60, and robust also hears a minute of other people in it."
    )
    if simulated := [name for name in rooms if re.fullmatch(r"t60_[\d.]+", name)]:
        _simulated_section(page, study, rooms, simulated)
    if measured := [name for name in rooms if name not in simulated]:
        _measured_section(page, study, rooms, measured)
    _conclude(page, study, ["clean", *rooms])
    return page
