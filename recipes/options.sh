# Reading and checking a recipe's options. All of this happens before any job runs.
# shellcheck shell=bash disable=SC2034,SC2154

# The options that every recipe has; options.txt describes them.
corpus=""
work=""
nj=1
seed=0
systems=""
baseline=""
max_jobs_run=""
dry_run=false
clean=false

# die MESSAGE...: end with one line.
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

# check OPTION STAGE...: run a stage that tries a value of the user's OPTION, and keep the paths it prints in `found`.
check() {
  local said line status=0
  said=$("${@:2}" 2>&1) || status=$?
  if ((status)); then
    echo "${recipe##*/}: error: --$1: ${said#*sv *: error: }" >&2
    (exit "$status") || withdraw
  fi
  found=()
  while IFS= read -r line; do [[ $line != /* ]] || found+=("$line"); done <<<"$said"
}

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

# within VARIABLE LOW HIGH [UNIT]: it must list numbers in this range.
within() {
  local value
  numbers "$1"
  for value in ${!1}; do
    awk "BEGIN { exit !($2 <= $value && $value <= $3) }" || die "--${1//_/-}: $value is not from $2 to $3${4:+ $4}"
  done
}

# stem_of PATH: set `stem` to a folder's name, or to a file's without its suffix.
stem_of() {
  stem=$(realpath --no-symlinks -- "$1") && stem=${stem##*/}
  [[ -d $1 || $stem != ?*.* ]] || stem=${stem%.*}
}

# noise_source VALUE [CHECK OPTION...]: check a --noise. Set `stem` to its name, and `noise_word` to what add-noise takes.
noise_source() {
  stem=$1 noise_word=$1
  [[ $1 != white && $1 != pink ]] || return 0
  [[ -n $1 ]] || die "--noise is empty; give white, pink, a recording or a folder"
  absolute noise_word noise
  check noise check-inputs --noise="$noise_word" "${@:2}"
  stem_of "$noise_word"
  noise_word=$IN$noise_word
}

# claim CONDITION SOURCE: only one of the user's values may give a condition its name.
declare -A claimed=()
claim() {
  [[ $1 != *[$'\t\r\n']* ]] || die "$2 has a tab or a line break in its name; rename it"
  [[ ${claimed["$1"]-$2} == "$2" ]] || die "${claimed["$1"]} and $2 would both be the condition $1; rename one"
  claimed["$1"]=$2
}

# simulated_room T60: set `response` to contaminate-rir's options for the room in $room, $source, $mic and $azimuth.
simulated_room() {
  response=(--room="$room" --source="$source" --mic="$mic" --t60="$1")
  [[ $azimuth == - ]] || response+=(--azimuth="$azimuth")
  check t60s contaminate-rir "${response[@]}" --sample-frequency="$rate" --write-rir=/dev/null
}

# parse_options "NAME..." ARGUMENT...: set the recipe's own variables and the common ones, as --name value or --name=value.
# A variable that is an array takes its option any number of times, and one that is true or false needs no value.
parse_options() {
  local known=" ${1//$'\n'/ } corpus work nj cmd seed systems baseline max_jobs_run dry_run clean " name value switches=" "
  for name in $known; do [[ ! ${!name-} =~ ^(true|false)$ ]] || switches+="$name "; done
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
    elif [[ $switches == *" $name "* ]]; then
      value=true
    else
      (($# > 1)) || die "$1 needs a value"
      shift && value=$1
    fi
    shift
    [[ $value != *[$'\x01'-$'\x06']* ]] || die "--${name//_/-} holds a control character"
    [[ $switches != *" $name "* || $value =~ ^(true|false)$ ]] || die "--${name//_/-} is $value, not true or false"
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
