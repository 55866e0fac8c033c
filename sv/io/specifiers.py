"""Kaldi's table specifiers."""

import re
from dataclasses import dataclass

from sv.errors import SvError

_PREFIX = re.compile(r"((?:[a-z]{1,3},)*(?:ark|scp)(?:,[a-z]{1,3})*):(.*)", re.DOTALL)
# Promises about order and hints about buffering, none of which changes a result.
_READ_HINTS = {"t", "b", "o", "no", "s", "ns", "cs", "ncs", "np", "bg"}


@dataclass(frozen=True)
class Specifier:
    """A specifier names an archive, a script file or both, and says how an output is written."""

    ark: str | None = None
    scp: str | None = None
    binary: bool = True
    flush: bool = False


def is_specifier(text: str) -> bool:
    """Tell whether text begins as a table's name does, such as ark: or ark,scp:."""
    return bool(_PREFIX.fullmatch(text))


def _split(text: str, allowed: set[str]) -> tuple[list[str], str]:
    match = _PREFIX.fullmatch("ark:-" if text == "-" else text)
    if not match or not match[2].strip():
        raise SvError(f"{text!r} is not a table; write ark:FILE, scp:FILE, ark,t:FILE or ark:- for a pipe")
    options = match[1].split(",")
    if unknown := [option for option in options if option not in allowed | {"ark", "scp"}]:
        reason = "it would drop bad entries silently" if unknown[0] == "p" else "it does not apply here"
        raise SvError(f"{text}: the table option {unknown[0]!r} is not supported: {reason}")
    return options, match[2]


def parse_input(text: str) -> Specifier:
    """Parse what Kaldi calls an rspecifier. `-` stands for ark:-."""
    options, name = _split(text, _READ_HINTS)
    if "ark" in options and "scp" in options:
        raise SvError(f"{text}: an input is ark or scp, not both")
    return Specifier(ark=name) if "ark" in options else Specifier(scp=name)


def parse_output(text: str) -> Specifier:
    """Parse what Kaldi calls a wspecifier. `-` stands for ark:-."""
    options, name = _split(text, {"t", "b", "f", "nf"})
    if "ark" not in options:
        raise SvError(f"{text}: writing to the files that an scp lists is not supported; use ark,scp:ARK,SCP")
    ark = name
    scp = None
    if "scp" in options:
        ark, _, scp = name.partition(",")
        if not ark or not scp or options.index("scp") < options.index("ark") or ark == "-" or ark[0] == "|":
            raise SvError(f"{text}: write ark,scp:ARK,SCP, where ARK is a file")
    return Specifier(ark, scp, "t" not in options, "f" in options)
