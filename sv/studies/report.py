"""The two recipes' reports, laid out as their papers are."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sv.evaluation.roc import Roc
from sv.io.audio import FULL_SCALE, Audio
from sv.room.geometry import Scene
from sv.studies import figures, papers
from sv.studies.page import Cell, Page
from sv.studies.results import Row

_GROUPS = {"f": "Female", "m": "Male", "all": "All"}
_TYPE_A = ("ACI", "ACII", "ACIII", "ACIV", "ACV")
_SNR = re.compile(r"(.+)_(-?[\d.]+)dB")
_ORDER = re.compile(r"order_(\d+|full)(?:_t60_(.+))?")
_TREATMENTS = {
    "AC0": "clean models, clean tests",
    "ACI, AC1": "clean models, noisy tests",
    "ACII, AC2": "clean models; the noise is subtracted from the tests",
    "ACIII, AC3": "models trained in the same noise",
    "ACIV, AC4": "models trained in the same noise; it is subtracted in training and test",
    "ACV, AC5": "as ACII and AC2, with the models enhanced by AME",
    "AC5_power": "as AC5, with the mel filters on the power spectrum instead of the magnitude",
    "VTS": "not in the paper: no subtraction; the models' means, deltas and variances are adapted to the noise",
    "robust": "not in the paper: blind, with no clean copy, padding or knowledge of the noise",
}


@dataclass
class Study:
    rows: list[Row]
    is_papers_corpus: bool
    roc: Callable[[str, str], Roc]  # of a condition and a system
    rooms: dict[str, tuple[Scene, Audio]]

    def __post_init__(self) -> None:
        self.cells = {(row.condition, row.system, row.group): row for row in self.rows}
        self.conditions = list(dict.fromkeys(row.condition for row in self.rows))

    def systems(self, *conditions: str) -> list[str]:
        return list(dict.fromkeys(row.system for row in self.rows if row.condition in conditions))

    def level(self, label: str, condition: str, system: str) -> dict[str, float]:
        row = self.cells.get((condition, system, "all"))
        return {label: row.eer} if row else {}

    def curve(self, points: dict[str, tuple[str, str]]) -> figures.Curve:
        rows = {place: self.cells.get((*point, "all")) for place, point in points.items()}
        return {place: (row.eer, row.eer_low, row.eer_high) for place, row in rows.items() if row}

    def table(
        self, page: Page, columns: dict[str, str], systems: list[str], printed: Callable[[str, str, str], str]
    ) -> None:
        """`columns` maps headings to conditions; `printed` gives the paper's value for a cell, if any."""

        def cell(*place: str) -> Cell:
            row = self.cells.get((place[0], place[1], place[2]))
            notes = filter(None, [printed(*place)])
            return (f"{row.eer:.1f}", f"{row.eer_low:.1f} to {row.eer_high:.1f}", *notes) if row else ""

        groups = [group for group in _GROUPS if any(row.group == group for row in self.rows)]
        rows: list[list[Cell]] = [
            [
                _GROUPS[group] * (system == systems[0]),
                system,
                *(cell(condition, system, group) for condition in columns.values()),
            ]
            for group in groups
            for system in systems
        ]
        page.table(["Speakers", "System", *columns], rows)

    def det(self, page: Page, condition: str, systems: list[str], name: str) -> None:
        rocs = {system: self.roc(condition, system) for system in systems if (condition, system, "all") in self.cells}
        if rocs:
            page.figure(f"det_{name}", figures.det_figure(rocs, condition), f"DET curves for {condition}")

    def others(self, page: Page, shown: list[str]) -> None:
        if rest := [condition for condition in self.conditions if condition not in shown]:
            page.heading("Further conditions")
            rows: list[list[Cell]] = [
                [r.condition, r.system, r.summary] for r in self.rows if r.condition in rest and r.group == "all"
            ]
            page.table(["Condition", "System", "EER in % [95% interval]"], rows)


def _introduce(page: Page, study: Study, paper: str, corpus: str) -> None:
    page.paragraph(
        f"The study of {paper}. Cells give the EER in %, its 95% interval by a bootstrap over speakers, and in "
        "blue the paper's value."
    )
    if not study.is_papers_corpus:
        page.paragraph(
            f"The paper's values were measured on {corpus}. These results are from another corpus, so compare "
            "trends, not values."
        )


def noise_report(study: Study) -> Page:
    page = Page("Speaker verification in noise")
    _introduce(page, study, papers.NOISE_PAPER, "TIMIT")
    page.paragraph(
        "Every AC row takes its speech frames from the clean signal, and type B rows get a second of noise "
        "alone at each end."
    )
    page.table(
        ["System", "Treatment"],
        [
            [name, text]
            for name, text in _TREATMENTS.items()
            if set(name.split(", ")) & set(study.systems(*study.conditions))
        ],
    )

    def printed(*place: str) -> str:
        value = papers.TIMIT_EERS.get((place[0], place[1], place[2]))
        return f"TIMIT: {value:.1f}" if value else ""

    noises: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_SNR.fullmatch, study.conditions)):
        noises.setdefault(match[1], {})[f"{match[2]} dB"] = match[0]
    clean = {"clean": "clean"} if "clean" in study.conditions else {}
    if clean and not noises:
        study.table(page, clean, study.systems("clean"), printed)
    for noise, columns in noises.items():
        for kind, title in (
            ("a", "Type A: a fixed spectrum added to the mel energies (the paper's Table 2)"),
            ("b", "Type B: noise added to the waveform (the paper's Table 3)"),
        ):
            systems = [system for system in study.systems(*columns.values()) if (system in _TYPE_A) == (kind == "a")]
            if not systems:
                continue
            page.heading(f"{title}, {noise}")
            with_clean = [system for system in study.systems("clean") if system == "AC0"] + systems
            study.table(page, columns | clean, with_clean, printed)
            curves = {
                system: study.curve({snr[:-3]: (name, system) for snr, name in columns.items()}) for system in systems
            }
            levels = study.level("AC0 (clean)", "clean", "AC0")
            page.figure(
                f"eer_{noise}_type_{kind}",
                figures.eer_figure(curves, levels, "SNR (dB)", noise),
                f"EER against SNR in {noise}",
            )
            study.det(page, columns.get("10 dB", next(iter(columns.values()))), systems, f"{noise}_type_{kind}")
    study.others(page, ["clean", *(name for columns in noises.values() for name in columns.values())])
    return page


def _order_curve(study: Study, condition: str, t60: str | None = None) -> figures.Curve:
    orders = [match for system in study.systems(condition) if (match := _ORDER.fullmatch(system)) and match[2] == t60]
    return study.curve(
        {
            match[1]: (condition, match[0])
            for match in sorted(orders, key=lambda match: float(match[1].replace("full", "inf")))
        }
    )


def _draw_room(page: Page, study: Study, condition: str) -> None:
    scene, audio = study.rooms[condition]
    figure = figures.response_figure(audio.mono(0).samples / FULL_SCALE, audio.rate, condition, scene)
    page.figure(f"room_{condition}", figure, f"Plan, response and decay of {condition}")


def reverb_report(study: Study) -> Page:
    page = Page("Speaker verification in reverberation")
    _introduce(page, study, papers.REVERB_PAPER, "APASCI")
    page.paragraph(
        "Training and enrolment speech is dry (mismatch), gets the tests' own response (match), or gets a "
        "simulated response of at most "
        "I reflections (order_I). The robust systems are not in the paper: they know only the room's size and "
        "T60, and robust also hears "
        "a minute of other people in it."
    )
    simulated = [name for name in study.rooms if re.fullmatch(r"t60_[\d.]+", name)]
    measured = [name for name in study.rooms if name not in simulated]
    clean = study.level("clean", "clean", "match")
    if simulated:
        page.heading("Simulated rooms (the paper's Figure 3, which prints no values)")
        study.table(
            page,
            {f"T60 {name[4:]} s": name for name in simulated} | {"clean": "clean"},
            list(dict.fromkeys(study.systems(*simulated) + study.systems("clean"))),
            lambda *_: "",
        )
        ends = {name: [study.curve({system: (name, system)}) for system in ("mismatch", "match")] for name in simulated}
        curves = {f"T60 {name[4:]} s": ends[name][0] | _order_curve(study, name) | ends[name][1] for name in simulated}
        if curves := {label: curve for label, curve in curves.items() if curve}:
            page.figure(
                "eer_simulated",
                figures.eer_figure(curves, clean, "Image order of the training response", "Simulated rooms"),
                "EER against order",
            )
        shown = "t60_0.6" if "t60_0.6" in simulated else simulated[-1]
        study.det(page, shown, study.systems(shown), shown)
        _draw_room(page, study, shown)
    if measured:
        page.heading("Measured rooms (the paper's Figures 4 and 5)")

        def printed(condition: str, system: str, group: str) -> str:
            return (
                f"APASCI, its room: {papers.APASCI_EERS[system]}"
                if group == "all" and system in papers.APASCI_EERS
                else ""
            )

        study.table(page, {name: name for name in measured}, study.systems(*measured), printed)
    for name in measured:
        page.heading(name)
        curves = {"the room's T60": _order_curve(study, name), "T60 0.3 s": _order_curve(study, name, "0.3")}
        levels = {
            row.system: row.eer
            for row in study.rows
            if (row.condition, row.group) == (name, "all") and not _ORDER.fullmatch(row.system)
        }
        if curves := {label: curve for label, curve in curves.items() if curve}:
            page.figure(
                f"eer_{name}",
                figures.eer_figure(curves, levels, "Image order of the training response", name),
                f"EER against order in {name}",
            )
        study.det(page, name, [system for system in study.systems(name) if "_t60_" not in system], name)
        _draw_room(page, study, name)
    study.others(page, ["clean", *study.rooms])
    return page
