#!/usr/bin/env bash
# install.sh SCRATCH: a wheel on the oldest Python and the lowest dependencies that pyproject.toml allows, and a git
# install on the newest, each outside the checkout, must run the demo, and so both recipes.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
cd "$1"

# check VERSION PIP-ARGUMENT...
check() {
  micromamba create -q -y -p "$PWD/python$1" -c conda-forge "python=$1" >/dev/null
  "python$1/bin/python" -m venv "env$1"
  "env$1/bin/pip" install --quiet "${@:2}"
  PATH=$PWD/env$1/bin:$PATH "$("env$1/bin/sv" recipe --print-root)/recipes/demo.sh" "demo$1"
  test -s "demo$1/noise/report.html" -a -s "demo$1/reverb/report.html"
}

python3 -m pip wheel --quiet --no-deps --wheel-dir wheel "$root"
sed -n 's/^ *"\([a-z_]*\)>=\([0-9.]*\)",$/\1==\2/p' "$root/pyproject.toml" >lowest.txt
grep -q ^numba== lowest.txt
check 3.10 --constraint lowest.txt wheel/sv-*.whl >oldest.log 2>&1 &
oldest=$!
check 3.13 "git+file://$root" >newest.log 2>&1 &
newest=$!
wait $oldest || { tail -n 40 oldest.log && exit 1; }
wait $newest || { tail -n 40 newest.log && exit 1; }
echo "The wheel and the git install both ran the demo."
