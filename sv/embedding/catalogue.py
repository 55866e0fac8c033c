"""The networks that have a name, and where their files come from."""

import hashlib
import os
from dataclasses import dataclass

from sv.errors import SvError
from sv.native import cache

INSTALL_ADVICE = 'networks need Python 3.11 or later and an extra: in sv\'s folder, run pip install ".[networks]"'
_HUB_FOLDER_VARIABLES = ("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME", "HOME")


@dataclass(frozen=True)
class Published:
    """This names a file on the Hugging Face hub. `fingerprint` is what any true export answers, where that is known."""

    repository: str
    file: str
    revision: str
    front_end: str
    fingerprint: tuple[float, ...] = ()


NETWORKS = {
    "campplus": Published(
        repository="csukuangfj/speaker-embedding-models",
        file="3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
        revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
        front_end="3d-speaker",
        fingerprint=(-1.53739, 0.13379, -1.50353, -1.88922, 0.89459, 1.29913, 0.56958, -1.43846),
    ),
    "resnet34": Published(
        repository="Wespeaker/wespeaker-voxceleb-resnet34-LM",
        file="voxceleb_resnet34_LM.onnx",
        revision="f0c48c298fd835726c27956a5d617bad7115627e",
        front_end="wespeaker",
    ),
}
NOT_FOUND = f"is not a file, nor one of the networks {', '.join(NETWORKS)} or of $SV_MODEL_DIR"


def _in_model_folder(name: str) -> str | None:
    folder = os.environ.get("SV_MODEL_DIR")
    path = os.path.join(folder, f"{name}.onnx") if folder and os.sep not in name else ""
    return path if os.path.isfile(path) else None


def is_network_name(word: str) -> bool:
    """Tell whether a word names a network. A file of that very name comes first."""
    return not os.path.isfile(word) and (word in NETWORKS or _in_model_folder(word) is not None)


def locate(name: str) -> str:
    """Return the path of a named network: $SV_MODEL_DIR/NAME.onnx, or the hub's file, which is downloaded once."""
    if path := _in_model_folder(name):
        return path
    # Importing the hub's client would add over half to the time of a verify, so the path that it gave is remembered.
    folders = [os.environ.get(variable) for variable in _HUB_FOLDER_VARIABLES]
    entry = f"hub-{hashlib.sha256(ascii((NETWORKS[name], folders)).encode()).hexdigest()[:24]}"
    path = os.fsdecode(bytes(cache.fetch(entry) or b""))
    if not os.path.isfile(path):
        path = os.path.abspath(_download(name))
        cache.store(entry, os.fsencode(path))
    return path


def _download(name: str) -> str:
    """Return the path of a network in the hub's own cache, after fetching it if it is not there."""
    published = NETWORKS[name]
    import logging

    try:
        from huggingface_hub import hf_hub_download
    except ImportError:
        raise SvError(INSTALL_ADVICE) from None
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it logs each retry
    try:
        return hf_hub_download(published.repository, published.file, revision=published.revision)
    except Exception as error:  # the classes are those of whichever HTTP library this version uses
        cause = error.strerror if isinstance(error, OSError) and error.errno else "it is offline, or refuses"
        folder = os.environ.get("SV_MODEL_DIR")
        absent = f"is not in $SV_MODEL_DIR ({folder}), and " if folder else ""
        raise SvError(
            f"{absent}cannot be downloaded from the hub ({cause}); on a machine that is online, fetch "
            f"https://huggingface.co/{published.repository}/resolve/{published.revision}/{published.file} "
            f"as {name}.onnx, and set SV_MODEL_DIR to its folder"
        ) from None
