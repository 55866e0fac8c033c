"""From the SYSTEM of a command line, which is a name or one of several kinds of file, to a system."""

import os
from pathlib import Path

from sv.backend.cosine import Cosine
from sv.embedding.catalogue import NOT_FOUND, is_network_name
from sv.embedding.frames import FrameExtractor
from sv.embedding.network import NetworkExtractor, load_network
from sv.errors import SvError, blame
from sv.frontend.config import FrontendConfig
from sv.gmm.model import DiagGmm
from sv.io.audio_files import is_audio
from sv.io.audio_input import AudioInput
from sv.io.inputs import is_pipe, read_bytes
from sv.io.objects import is_object
from sv.system import files, speaker_files
from sv.system.ubm import UbmSystem
from sv.system.vectors import VectorSystem

READY_MADE = {"campplus": Path(__file__).with_name("campplus.system")}
_SIGNATURE_VALUES = 3
_ONNX_START = b"\x08"  # protobuf's tag for a model's first field, its format's version
_IS_A_SPEAKER = "is a speaker's file, not a system; a speaker goes in --model"


def network_system(network: NetworkExtractor) -> VectorSystem:
    """Return the system that ships for a network, or else the network with a plain cosine."""
    if network.name in READY_MADE:
        return files.decode_system(READY_MADE[network.name].read_bytes(), network)
    return VectorSystem(network, Cosine(), network.fingerprint[:_SIGNATURE_VALUES])


def load_system(name: str | os.PathLike[str], *, front_end: str | None = None) -> VectorSystem:
    """Open a ready-made system by name, a file from train-robust, or a bare network by name or file.

    `front_end`, 3d-speaker or wespeaker, is for a bare network whose file does not tell it.
    """
    name = os.fspath(name)
    if is_network_name(name):
        return network_system(load_network(name, front_end))
    with blame(name):
        if not os.path.exists(name) and not is_pipe(name):
            raise SvError(NOT_FOUND)
        data = read_bytes(name)
        if data.startswith(_ONNX_START):
            return network_system(NetworkExtractor(data, front_end))
        if speaker_files.is_speaker(data):
            raise SvError(_IS_A_SPEAKER)
        if is_object(data[:16]) and b"<DiagGMM>" in data[:32]:
            raise SvError("is a GMM, which only enrol, verify and identify take as a system, and with --feat-config")
        if is_audio(data[:16]):
            raise SvError("is a recording, but the SYSTEM, such as campplus, comes first")
        if not files.is_system(data):
            raise SvError("is not a system from train-robust, nor an ONNX network")
        if front_end:
            raise SvError("carries its own front end, so --front-end has no effect")
        return files.decode_system(data)


def load_ubm_system(path: str | os.PathLike[str], config: FrontendConfig, *, vad: str, seed: int = 0) -> UbmSystem:
    """Open a UBM as a system, with the front end that it was trained on. `vad` is none, energy or snr."""
    name = os.fspath(path)
    with blame(name):
        data = b"" if is_network_name(name) else read_bytes(name)
        if not is_object(data[:16]):
            raise SvError("is not a UBM, and only a UBM goes with --feat-config")
        stored = speaker_files.decode_speaker(data)
        if stored.speech_seconds is not None:
            raise SvError(_IS_A_SPEAKER)
        assert isinstance(stored.model, DiagGmm)
        return UbmSystem(stored.model, FrameExtractor(config, AudioInput(), vad, seed))
