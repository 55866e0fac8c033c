"""Slow versions, written straight from the definitions, that the kernels are tested against."""

import itertools

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm


def log_densities(gmm, frames):
    return np.log(gmm.weights) + norm.logpdf(frames[:, None].astype(float), gmm.means, np.sqrt(gmm.variances)).sum(
        axis=2
    )


def posteriors(gmm, frames):
    densities = log_densities(gmm, frames)
    return np.exp(densities - logsumexp(densities, axis=1, keepdims=True))


def score(ubm, model, frames, top):
    base = log_densities(ubm, frames)
    own = log_densities(model, frames)
    best = np.argsort(-base, axis=1)[:, : top or None]
    return np.mean(
        logsumexp(np.take_along_axis(own, best, 1), axis=1) - logsumexp(np.take_along_axis(base, best, 1), axis=1)
    )


def images(scene, reflection, order):
    """(position, facing, gain) of each image, by mirroring in one wall after another."""
    angle = np.radians(scene.azimuth or 0)
    found = {}
    latest = [(np.array(scene.source, float), np.array([np.cos(angle), np.sin(angle), 0]), 1.0)]
    for _ in range(order + 1):
        latest = [image for image in latest if found.setdefault(tuple(image[0].round(6)), image) is image]
        mirrored = []
        for (position, facing, gain), wall in itertools.product(latest, range(6)):
            position = position.copy()
            facing = facing.copy()
            axis = wall // 2
            position[axis] = 2 * scene.size[axis] * (wall % 2) - position[axis]
            facing[axis] = -facing[axis]
            mirrored.append((position, facing, gain * reflection[wall]))
        latest = mirrored
    return found.values()


def response(scene, reflection, order, rate, length):
    total = np.zeros(length)
    shape = scene.radiation
    for position, facing, gain in images(scene, reflection, order):
        way = scene.mic - position
        distance = np.linalg.norm(way)
        if scene.azimuth is not None:
            azimuth = np.arctan2(way[1], way[0]) - np.arctan2(facing[1], facing[0])
            elevation = np.arcsin(way[2] / distance)
            lobe = ((1 + np.cos(azimuth)) / 2) ** shape.pattern_p * ((1 + np.cos(elevation)) / 2) ** shape.pattern_q
            gain *= (lobe + shape.pattern_eps) / (1 + shape.pattern_eps)
        time = np.arange(length) - distance / 343 * rate
        total += gain / distance * np.sinc(time) * np.cos(np.pi * time / 64) ** 2 * (abs(time) < 32)
    return total


def lower_hull(points):
    hull = []
    for x, y in sorted(points, key=lambda point: (point[0], -point[1])):
        while len(hull) > 1 and (hull[-1][0] - hull[-2][0]) * (y - hull[-2][1]) <= (hull[-1][1] - hull[-2][1]) * (
            x - hull[-2][0]
        ):
            hull.pop()
        hull.append((x, y))
    return np.array(hull)


def crossing(false_alarm, miss):
    """Where a curve, given by rising false alarms, meets the diagonal."""
    return np.interp(0, false_alarm - miss, miss)


def error_db(actual, expected):
    length = max(len(actual), len(expected))
    actual, expected = (np.pad(each, (0, length - len(each))) for each in (actual, expected))
    return 10 * np.log10(np.sum((actual - expected) ** 2) / np.sum(expected**2))
