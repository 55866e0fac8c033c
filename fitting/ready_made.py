"""python -m fitting.ready_made SPEECH...: fit the ready-made campplus, and the reader of a recording's traits.

It writes sv/system/campplus.system and sv/frontend/acoustics.npz, and prints what each part is worth. Each SPEECH has a
folder for each speaker and a spk2gender; the first is LibriSpeech speakers who are in no trial. SV_TEST_DATA gives the
choosing half of the trials across days. Speakers enrolled with the old numbers are refused by the new ones, so a
release that refits them has to ship the old system too.
"""

from dataclasses import replace

import click
import numpy as np

from fitting.hearings import CUT_SECONDS, SPEEDS, hear_background, hear_days
from sv.backend.calibration import Calibration
from sv.backend.cosine import Cosine
from sv.backend.strangers import Strangers
from sv.embedding.network import load_network
from sv.evaluation.calibration import fit_calibration
from sv.evaluation.roc import Roc
from sv.frontend import acoustics
from sv.system.files import encode_system
from sv.system.loading import READY_MADE
from sv.system.rehearsal import Cast
from sv.system.vectors import VectorSystem, sign

CREDIT = (
    "Fitted on LibriSpeech (Panayotov, Chen, Povey and Khudanpur, ICASSP 2015; CC BY 4.0), speechocean762 (Zhang and "
    "others, Interspeech 2021; CC BY 4.0) and CMU's AN4, with CAM++ from 3D-Speaker (Wang and others, "
    "Interspeech 2023; Apache-2.0)."
)
PLACE_AXES = 4
VOICE_AXES = 5
_HIDDEN = 300
_RIDGE = 10.0
_TRAIT_SCALE = 5  # brings the traits to about 1
_TALKERS = len(CUT_SECONDS)


def leading_axes(vectors, count):
    """Return the (count, size) directions in which vectors reach furthest from zero."""
    return np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, ::-1][:, :count].T


def prepare(backend, vectors):
    """Return (count, size) vectors as the back end takes tests."""
    return np.array([backend.prepare_test(vector) for vector in vectors])


def displacements(background, backend):
    """Return, as (places, talkers, size), what each recording's vector has that its talker's clean one has not."""
    heard = prepare(backend, background.heard.vectors)
    clean = prepare(backend, background.clean)[background.talker]
    return (heard - clean * (heard * clean).sum(axis=1, keepdims=True)).reshape(-1, _TALKERS, heard.shape[1])


def fit_backend(background, place_axes=PLACE_AXES, voice_axes=VOICE_AXES):
    """Ignore the directions in which places move all voices, and then those that most voices have much of."""
    places = leading_axes(displacements(background, Cosine()).mean(axis=1), place_axes)
    voices = leading_axes(background.clean - background.clean @ places.T @ places, voice_axes)
    return Cosine(np.vstack([places, voices]).astype(np.float32))


def fit_reader(background, backend):
    """Predict a place's shift along three leading axes, and how much of its shift the back end leaves in."""
    shifts = displacements(background, Cosine()).mean(axis=1)
    left = displacements(background, backend)
    shared = (np.square(left.sum(axis=1)).sum(axis=1) - np.square(left).sum(axis=(1, 2))) / (_TALKERS**2 - _TALKERS)
    targets = np.column_stack([shifts @ leading_axes(shifts, 3).T, np.sqrt(shared.clip(0))])
    targets = _TRAIT_SCALE * targets.repeat(_TALKERS, axis=0)[background.heard.has_speech]
    measures = background.heard.measures[background.heard.has_speech].astype(np.float64)

    # The hidden layer is random, and only the last is fitted. Both see standardised measures.
    count = acoustics.MEASURES
    standardise = np.eye(count + 1)
    standardise[:count, :count] /= measures.std(axis=0)
    standardise[count, :count] = -measures.mean(axis=0) / measures.std(axis=0)
    generator = np.random.default_rng(1)
    inner = np.vstack([generator.normal(0, count**-0.5, (count, _HIDDEN)), generator.normal(0, 0.5, _HIDDEN)])
    standard = np.column_stack([measures, np.ones(len(measures))]) @ standardise
    inputs = np.hstack([standard, np.maximum(standard @ inner, 0)])
    outer = np.linalg.solve(inputs.T @ inputs + _RIDGE * np.eye(inputs.shape[1]), inputs.T @ targets)
    bounds = np.quantile(inputs @ outer, [0.005, 0.995], axis=0)
    outer[: count + 1] = standardise @ outer[: count + 1]
    return acoustics.TraitReader(*(each.astype(np.float32) for each in (standardise @ inner, outer, bounds)))


def fit_strangers(background, backend, reader):
    """Return the model of strangers among the first corpus's talkers, and their normalised scores."""
    rows = np.flatnonzero(background.heard.has_speech & (background.corpus == 0))
    cast = Cast(rows // _TALKERS, background.talker[rows], background.crowd[rows], background.is_clean[rows])
    enrolments, tests = cast.trials()
    vectors = prepare(backend, background.heard.vectors[rows])
    traits = reader(background.heard.measures[rows])
    trials = ((vectors[enrolments] * vectors[tests]).sum(axis=1), traits[enrolments], traits[tests])
    strangers = Strangers.fit(reader, *trials)
    return strangers, strangers.normalise(*trials)


def score_day(day, enrolment, backend, strangers):
    """Return the Roc of one condition's trials across days, less the tests that hold too little speech."""

    def by_speaker(values):
        return values.reshape(len(day.is_target), -1, values.shape[1]).sum(axis=1)

    totals = by_speaker(prepare(backend, enrolment.vectors))
    lengths = np.linalg.norm(totals, axis=1, keepdims=True)
    scores = totals / lengths @ prepare(backend, day.tests.vectors).T
    if strangers:
        enrolled = by_speaker(strangers.reader(enrolment.measures)) / lengths
        scores = strangers.normalise(scores, enrolled[:, None], strangers.reader(day.tests.measures))
    is_tried = day.is_tried & day.tests.has_speech
    return Roc(scores[is_tried & day.is_target], scores[is_tried & ~day.is_target])


def score_days(days, backend, strangers):
    """Return each condition's Roc with clean enrolment, and then each one's with enrolment in place."""
    clean = [score_day(day, day.clean_enrolment, backend, strangers) for day in days]
    return clean, [score_day(day, day.enrolment_in_place, backend, strangers) for day in days]


def fit_thresholds(background, background_scores, rocs):
    """Fit thresholds half to the background, which has many speakers, and half to the days' real conditions."""
    targets, nontargets = (np.concatenate([getattr(roc, kind) for roc in rocs]) for kind in ("targets", "nontargets"))
    speakers = len(np.unique(background.talker[background.corpus == 0])) // len(SPEEDS)
    pairs = speakers**2 // 4  # of one sex
    fits = [
        Calibration.fit(scores, speakers=speakers, pairs=pairs, same_sex=True)
        for scores in (background_scores, nontargets)
    ]
    is_target = np.arange(len(targets) + len(nontargets)) < len(targets)
    ratio = fit_calibration(np.concatenate([targets, nontargets])[:, None], is_target)
    thresholds = np.mean([fit.thresholds for fit in fits], axis=0)
    return replace(fits[0], thresholds=tuple(thresholds.round(6).tolist()), ratio=tuple(ratio.round(6).tolist()))


def print_ablation(background, days, reader):
    """Print each variant's errors, at the threshold that admits 1% of the strangers on clean speech."""
    variants = {
        "Stock": (Cosine(), False),
        "As shipped": (fit_backend(background), True),
        "No place axes": (fit_backend(background, place_axes=0), True),
        "No voice axes": (fit_backend(background, voice_axes=0), True),
        "No model of strangers": (fit_backend(background), False),
    }
    kinds = np.array([day.kind for day in days])
    print("| Variant | EER, clean | Degraded | In place | Accepted in place: noise | Rooms | Telephone |")
    print("|---" * 7 + "|")
    for name, (backend, is_normalised) in variants.items():
        strangers = fit_strangers(background, backend, reader)[0] if is_normalised else None
        clean, in_place = score_days(days, backend, strangers)
        eers = np.array([[roc.eer for roc in rocs] for rocs in (clean, in_place)])
        accepted = np.array([roc.rates(clean[0].threshold_at(0.01))[1] for roc in in_place])
        figures = [eers[0, kinds == "clean"].mean(), *eers[:, kinds != "clean"].mean(axis=1)]
        figures += [accepted[kinds == kind].mean() for kind in ("noise", "room", "telephone")]
        print(f"| {name} | " + " | ".join(f"{100 * figure:.1f}" for figure in figures) + " |")


def fit_and_save(network, background, days):
    """Fit every part of the ready-made system, and write the files that ship."""
    backend = fit_backend(background)
    reader = fit_reader(background, backend)
    strangers, background_scores = fit_strangers(background, backend, reader)
    clean, in_place = score_days(days, backend, strangers)
    calibration = fit_thresholds(background, background_scores, clean + in_place)
    signature = sign(backend.ignored, reader.outer)
    system = VectorSystem(network, backend, signature, calibration=calibration, strangers=strangers, credit=CREDIT)
    READY_MADE["campplus"].write_bytes(encode_system(system))
    np.savez(acoustics.READER_FILE, **vars(reader))
    print_ablation(background, days, reader)


@click.command()
@click.argument("folders", metavar="SPEECH...", nargs=-1, required=True)
def main(folders):
    """Hear the corpora, and refit the ready-made system."""
    network = load_network("campplus")
    fit_and_save(network, hear_background(network, folders), hear_days(network))


if __name__ == "__main__":
    main()
