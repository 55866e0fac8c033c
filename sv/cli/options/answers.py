"""How verify and identify print their decisions."""

import json
from collections.abc import Callable, Iterator, Sequence

from sv.cli.parsing import switch
from sv.cli.stage import Run
from sv.io.recordings import RecordingInput
from sv.io.sources import is_stream, read_sources
from sv.system.decisions import Decision, Gallery

json_option = switch(
    "--json",
    "One line of JSON a recording: key, decision, score, threshold, speech_seconds and cause.",
    argument="as_json",
)


def _line(key: str, word: str, decision: Decision, as_json: bool) -> str:
    if not as_json:
        return f"{word} {decision.score:.6f} {key}{' ' + decision.cause if decision.cause else ''}\n"
    fields = {
        "key": key,
        "decision": word,
        "score": round(decision.score, 6),
        "threshold": round(decision.threshold, 6),
        "speech_seconds": decision.speech_seconds,
        "cause": decision.cause,
    }
    return json.dumps(fields) + "\n"


def print_answers(
    run: Run, gallery: Gallery, sources: Sequence[str], audio_input: RecordingInput, *,
    word: Callable[[Decision], str], as_json: bool,
) -> None:  # fmt: skip
    """Print a line for each recording: from a pipe as it arrives, and otherwise once all have been judged."""
    streaming = any(map(is_stream, sources))
    run.may_fork = gallery.system.may_fork
    if streaming:
        run.threads = 1  # workers read ahead, and so would wait for recordings that are yet to come

    def lines() -> Iterator[str]:
        entries = audio_input.convert(read_sources(sources), gallery.system.rate, allow_empty=True)
        for key, decision in run.map(gallery.decide, entries, noun="recordings"):
            run.counts["with too little speech"] += bool(decision.cause)
            yield _line(key, word(decision), decision, as_json)

    output = run.outputs.open("-")
    for text in lines() if streaming else ["".join(lines())]:
        output.write(text.encode(errors="surrogateescape"))
        output.flush()
