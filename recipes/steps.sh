# What the recipes share. A recipe only declares steps; `sv run-steps` then runs, side by side, those that the results
# need and that are out of date.
# shellcheck shell=bash disable=SC2034,SC2154
# shellcheck source-path=SCRIPTDIR
. "$SV_ROOT/recipes/options.sh"

# A step marks its paths. A mark stands just before the path, which ends the word: "ark:${IN}tmp/feats.$JOB".
IN=$'\x02'    # read: another step's output, or an absolute path
OUT=$'\x03'   # written, below the work folder
BRIEF=$'\x04' # written below tmp/, but only when a job needs it, and removed once the last such job has ended
NEEDS=$'\x05' # read, but left off the command line
AFTER=$'\x06' # another step's output, which this step only waits for
JOB=$'\x01'   # the shard's number

results=() # the score files that are rows
notes=()   # lines "NAME: TEXT" for the report's table of settings
report=()  # further words for make-report
goals=(results.tsv results.txt results.tex measures.tsv differences.tsv report.html figures)

# step COMMAND...: a step whose last output holds $JOB runs once a shard. In any other, a word that holds $JOB stands
# for all the shards.
step() { printf '%s\0' "$#" "$@" >&3; }

# tell_report WORD...: give make-report more options, or more files that it needs.
tell_report() { report+=("$@"); }

# divide_corpus OPTION...: declare a paper's sets, shards and trials, and learn what make-protocol prints.
divide_corpus() {
  local summary group parts=() options=(--seed="$seed" --nj="$nj" "$@" "$IN$corpus")
  summary=$(make-protocol --feat-config="$recipe/conf/mfcc.conf" "${options[@]//$IN/}") || withdraw
  read -r protocol nj rate background groups <<<"$summary"
  tell_report --protocol="$protocol"
  # Only a data directory has relative paths; a folder's plan is the same from anywhere.
  [[ ! -e $corpus/wav.scp ]] || options=(--relative-to="$PWD" "${options[@]}")
  step make-protocol "${options[@]}" "${OUT}data"
  for group in $groups; do parts+=("${IN}data/$group/test/$JOB.trials"); done
  step cat "${parts[@]}" ">" "${OUT}trials"
}

# front_end NAME [OPTION...]: the recipe's conf/mfcc.conf, at its own rate or else the corpus's, as conf/NAME.conf.
front_end() {
  step printf '%s\n' "" --sample-frequency="$rate" "${@:2}" "|" cat "$IN$recipe/conf/mfcc.conf" - ">" "${OUT}conf/$1.conf"
}

# decode SET: the set's audio, decoded once, as tmp/SET/wav.
decode() { step copy-table --resample="$rate" --channel=0 "${IN}data/$1/$JOB" "ark:${OUT}tmp/$1/wav.$JOB"; }

# join_scores NAME FILE: join the groups' scores, tmp/GROUP/scores/NAME.JOB.
join_scores() {
  local group parts=()
  for group in $groups; do parts+=("${IN}tmp/$group/scores/$1.$JOB"); done
  step cat "${parts[@]}" ">" "$OUT$2"
}

# report_row CONDITION SYSTEM: make scores/CONDITION/SYSTEM a row of the results.
declare -A is_row=() is_system=()
report_row() {
  local row=$1/$2 system=$2
  [[ -n ${is_row["$row"]-} ]] || results+=("${IN}scores/$row")
  is_row["$row"]=1
  is_system["$system"]=1
}

# result CONDITION SYSTEM [CLEAN]: join the groups' scores as a row. Its threshold comes from the row clean/SYSTEM, or
# from the groups' scores called CLEAN, which need be no row.
result() {
  local condition=$1 system=$2 clean_scores=${3-}
  join_scores "$condition/$system" "scores/$condition/$system"
  report_row "$condition" "$system"
  if [[ -n $clean_scores ]]; then
    join_scores "$clean_scores" "thresholds/$clean_scores"
    tell_report --carry="$condition/$system" --carry-from="${IN}thresholds/$clean_scores"
  fi
}

# finish STUDY [REPORT OPTION...]: run everything, and print the table.
finish() {
  ((${#results[@]})) || die "these options leave nothing to run"
  [[ -z $baseline || -n ${is_system["$baseline"]-} ]] || die "--baseline: $baseline is none of the systems that are run"
  local inputs=(--seed="$seed" --data="${IN}data/corpus")
  step tabulate "${inputs[@]}" --write-table="${OUT}results.txt" "${IN}trials" "${results[@]}" "${OUT}results.tsv"
  notes=("Corpus: $corpus" "Seed: $seed" "Sample rate: $rate Hz" "${notes[@]}")
  step make-report --study="$1" "${inputs[@]}" --trials="${IN}trials" ${baseline:+--baseline="$baseline"} "${@:2}" \
    "${report[@]}" "${notes[@]/#/--note=}" --write-figures="${OUT}figures" --write-tex="${OUT}results.tex" \
    --write-measures="${OUT}measures.tsv" --write-differences="${OUT}differences.tsv" \
    "${IN}results.tsv" "${results[@]}" "${OUT}report.html"
  exec run-steps --work="$work" --nj="$nj" --cmd="$cmd" --dry-run="$dry_run" --clean="$clean" --show=results.txt \
    ${max_jobs_run:+--max-jobs-run="$max_jobs_run"} - "${goals[@]}" <&4 3>&- 4<&-
}
