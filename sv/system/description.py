"""One line about a system's or a speaker's file."""

import os

from sv.embedding.catalogue import NETWORKS
from sv.embedding.network import NetworkExtractor
from sv.io.inputs import file_head
from sv.system import files, speaker_files
from sv.system.loading import load_system
from sv.system.vectors import VectorSystem


def _describe_system(system: VectorSystem) -> str:
    calibrated = f"calibrated on {system.calibration.speakers} speakers" if system.calibration else "not calibrated"
    adapted = "adapted" if system.room_extractor or system.room_locals else "not adapted"
    if isinstance(system.extractor, NetworkExtractor):
        network = system.extractor
        name = network.name or f"a {network.front_end} network"
        return f"system on {name}, {system.rate} Hz, vectors of {network.size}, {adapted}, {calibrated}"
    assert system.augmentation
    place = system.augmentation.conditions
    scope = f"a room of {','.join(f'{side:g}' for side in place.room)} m and T60 {place.t60:g} s"
    if not place.room:
        scope = "any place" if place.anywhere else "noise"
    return f"robust system for {scope}, {system.rate} Hz, {adapted}, {calibrated}"


def describe_file(name: str) -> str | None:
    """Describe a system or a speaker whose model is a vector. Return None for anything else."""
    head = file_head(name, 32)
    if head.startswith(f"{speaker_files.MARK} ".encode()):
        return f"speaker, enrolled on {speaker_files.load_speaker(name).speech_seconds:.1f} s of speech"
    is_named = name in NETWORKS and not os.path.exists(name)
    return (
        _describe_system(load_system(name))
        if is_named or name.lower().endswith(".onnx") or head.startswith(files.MARK.encode())
        else None
    )
