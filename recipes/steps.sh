# What the recipes share. A recipe only declares steps; `sv run-steps` then runs, side by side, those that the results
# need and that are out of date.
# shellcheck shell=bash disable=SC2034,SC2154

JOB=$'\x01' # stands for the shard's number
corpus="" work="" nj=1 seed=0 systems="" max_jobs_run="" dry_run=false clean=false
results=() notes=()
goals=(results.tsv results.txt report.html figures)

die() {
  echo "${recipe##*/}: error: $*" >&2
  exit 1
}

# COMMAND || withdraw: end after a fault in the inputs, so that no earlier run's results pass for theirs. Status 2 is a
# mistyped option, which says nothing about them.
withdraw() {
  (($? == 2)) || withdraw-results --dry-run="$dry_run" --work="$work" "${goals[@]}"
  exit 1
}

# step COMMAND...: paths are relative to the work folder. The last word and any --write-* option are the outputs.
# A step whose output holds $JOB runs once a shard; in any other, a word that holds $JOB stands for all the shards.
# Files on the command line are the inputs; --needs=PATH adds one that is not.
step() { printf '%s\0' "$#" "$@" >&3; }

# absolute VARIABLE [OPTION]: make the user's path in it hold from the work folder.
absolute() {
  [[ -z ${!1} || -e ${!1} ]] || die "--${2:-$1}: there is no ${!1}"
  [[ -z ${!1} || ${!1} == /* ]] || printf -v "$1" '%s/%s' "$PWD" "${!1}"
}

# numbers VARIABLE [WORD]: it must list numbers, or WORD. They become part of file names.
numbers() {
  local value
  printf -v "$1" '%s' "${!1//,/ }"
  for value in ${!1}; do
    [[ $value =~ ^-?[0-9]*\.?[0-9]+$ || $value == "${2:-}" ]] || die "--${1//_/-}: $value is not a number"
  done
}

# parse_options "NAME..." ARGUMENT...: set the recipe's own variables and the common ones, as --name value or --name=value.
# A variable that is an array takes its option any number of times.
parse_options() {
  local known=" $1 corpus work nj cmd seed systems max_jobs_run dry_run clean " name value
  shift
  while (($#)); do
    if [[ $1 == --help || $1 == -h ]]; then
      sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" && cat "$SV_ROOT/recipes/options.txt"
      exit
    fi
    name=${1%%=*} && name=${name#--} && name=${name//-/_}
    [[ $1 == --* && $name =~ ^[a-z0-9_]+$ && $known == *" $name "* ]] || die "there is no option $1; see --help"
    if [[ $1 == *=* ]]; then
      value=${1#*=}
    elif [[ ${!name:-} == false ]]; then
      value=true
    else
      (($# > 1)) || die "$1 needs a value"
      shift && value=$1
    fi
    shift
    if [[ $(declare -p "$name") == "declare -a"* ]]; then eval "$name+=(\"\$value\")"; else printf -v "$name" '%s' "$value"; fi
  done
  [[ -n $corpus && -n $work ]] || die "give --corpus DIR and --work DIR; see --help"
  absolute corpus
  [[ -e $corpus/wav.scp || $(realpath -m -- "$work")/ != "$(realpath -- "$corpus")"/* ]] || die "--work must not lie inside --corpus"
  systems=${systems//,/ }
  set -f # lists of numbers and names are split on purpose, and must not expand to file names
  plan=$(mktemp)
  exec 3>"$plan"
  exec 4<"$plan"
  rm "$plan"
}

# divide_corpus OPTION...: declare the sets, shards and trials, and learn what make-protocol prints.
divide_corpus() {
  local summary group options=(--seed="$seed" --nj="$nj" "$@" "$corpus")
  summary=$(make-protocol --feat-config="$recipe/conf/mfcc.conf" "${options[@]}") || withdraw
  read -r protocol nj rate background groups <<<"$summary"
  # Only a data directory has relative paths; a folder's plan is the same from anywhere.
  [[ ! -e $corpus/wav.scp ]] || options=(--relative-to="$PWD" "${options[@]}")
  step make-protocol "${options[@]}" data
  local parts=()
  for group in $groups; do parts+=("data/$group/test/$JOB.trials"); done
  step cat "${parts[@]}" ">" trials
}

# front_end NAME [OPTION...]: the recipe's conf/mfcc.conf, at its own rate or else the corpus's, as conf/NAME.conf.
front_end() {
  step printf '%s\n' "" --sample-frequency="$rate" "${@:2}" "|" cat "$recipe/conf/mfcc.conf" - ">" "conf/$1.conf"
}

# decode SET: the set's audio, decoded once, as tmp/SET/wav.
decode() { step copy-table --resample="$rate" --channel=0 "data/$1/$JOB" "ark:tmp/$1/wav.$JOB"; }

# result CONDITION SYSTEM: join the groups' scores, tmp/GROUP/scores/CONDITION/SYSTEM.JOB, as one row of the results.
result() {
  local group parts=()
  for group in $groups; do parts+=("tmp/$group/scores/$1/$2.$JOB"); done
  step cat "${parts[@]}" ">" "scores/$1/$2"
  [[ " ${results[*]-} " == *" scores/$1/$2 "* ]] || results+=("scores/$1/$2")
}

# finish STUDY [REPORT OPTION...]: run everything, and print the table.
finish() {
  ((${#results[@]})) || die "these options leave nothing to run"
  step tabulate --seed="$seed" --data=data/corpus --write-table=results.txt trials "${results[@]}" results.tsv
  step make-report --study="$1" --protocol="$protocol" --data=data/corpus --trials=trials --write-figures=figures "${@:2}" \
    --note="Corpus: $corpus" --note="Seed: $seed" --note="Sample rate: $rate Hz" "${notes[@]/#/--note=}" \
    results.tsv "${results[@]}" report.html
  exec run-steps --work="$work" --nj="$nj" --cmd="$cmd" --dry-run="$dry_run" --clean="$clean" --show=results.txt \
    ${max_jobs_run:+--max-jobs-run="$max_jobs_run"} - "${goals[@]}" <&4 3>&- 4<&-
}
