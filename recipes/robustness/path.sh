# Puts the stages on PATH under their bare names.
# shellcheck shell=bash
SV_ROOT=${SV_ROOT:-$(sv recipe --print-root)}
export PATH=$SV_ROOT/bin:$PATH LC_NUMERIC=C
