"""Long jobs on two cores against one."""

from pathlib import Path

from benchmarks.harness import Race, cross, prepare, shell


def two_cores():
    """Yield the races. The first is of two processes that share nothing, which is the most that a machine can give."""
    folder = prepare("10 h")
    shell("""
        awk 'NR % 2' 1h/wav.scp >half.scp
        head -n 40 half.scp >few.scp
        sv train-robust --anywhere=false --calibrate=false --output=few.system scp:few.scp
        sv enrol-robust few.system scp:few.scp ark:few.ark
    """)
    cross("few.scp", f"{folder}/wav.scp", "few.trials")
    # These fill the caches, so that no long job has to.
    shell("""
        head -n 1 few.trials | sv score-robust few.system ark:few.ark scp:few.scp - ours
        sv score ubm256 ark:models256.ark ark:1h/feats.ark 1h/trials ours
        sv extract-embeddings campplus wav/0.wav ark:ours
    """)
    alone = f"sv acc-stats ubm256 ark:{folder}/feats.ark"
    peers = {"one after the other": f"{alone} theirs; {alone} copy"}
    yield Race(
        "Two separate processes at once", f"{alone} ours & {alone} copy; wait $!", peers, warm_up=":", patience=3
    )
    for name, command in {
        "extract-feats from WAV, 10 h": f"extract-feats --config=front.conf scp:{folder}/wav.scp ark:",
        "extract-feats from FLAC, 10 h": f"extract-feats --config=front.conf scp:{folder}/flac.scp ark:",
        "EM pass, 10 h": f"acc-stats ubm256 ark:{folder}/feats.ark ",
        "score, 10 h": f"score ubm256 ark:models256.ark ark:{folder}/feats.ark {folder}/trials ",
        "score-robust on supervectors, 10 h": f"score-robust few.system ark:few.ark scp:{folder}/wav.scp few.trials ",
        "extract-embeddings, 30 minutes": "extract-embeddings campplus scp:half.scp ark:",
    }.items():
        yield Race(
            name,
            f"sv {command}ours --num-threads=2",
            {"one core": f"sv {command}theirs"},
            lambda: Path("ours").read_bytes() != Path("theirs").read_bytes(),
            target=1.8,
            warm_up=":",
            patience=3,
        )
