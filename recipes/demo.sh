#!/usr/bin/env bash
# demo.sh WORK [CORPUS]: a small version of both recipes.
set -euo pipefail
work=$1 corpus=${2:-}

if [[ -z $corpus ]]; then
  corpus=$work/synthetic-voices
  sv synth-voices "$corpus"
fi
sv recipe timit-noise --corpus "$corpus" --work "$work/noise" --snrs 10 --systems "AC0 AC1 AC2 AC5 robust"
sv recipe apasci-reverb --corpus "$corpus" --work "$work/reverb" --t60s 0.6 --systems "mismatch order_8 match"
echo
echo "The reports are $work/noise/report.html and $work/reverb/report.html."
[[ -n ${2:-} ]] || echo "These voices are synthetic, so the error rates say nothing about people. For real speech: make demo CORPUS=DIR"
