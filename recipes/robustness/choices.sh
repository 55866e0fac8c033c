# The robustness recipe's options, turned into lists of systems and conditions. Nothing here runs a job.
# shellcheck shell=bash disable=SC2034,SC2154

most_conditions=500
fewest_training=20
trained_here="gmm|robust|ivector"

# What run.sh reads. A KIND is system or enhancer.
own_names=()           # sv's own systems
scorer_names=()        # outside systems
enhancer_names=()      # outside denoisers
conditions=()          # all but clean
row_conditions=(clean) # those, clean, and each that is enrolled in place
declare -A given=()    # by KIND/NAME: its file or its command
declare -A files_of=() # by KIND/NAME: the files that it depends on, one a line
declare -A parts_of=() # by condition: the numbers of its parts, in the order in which sound meets them

# read_choices ARGUMENT...
read_choices() {
  systems="gmm robust campplus"
  at_once=1
  nj=$(OMP_NUM_THREADS="" nproc)
  front_end="" trials="" enrolment="" tests="" train=""
  system=() scorer=() enhancer=() noise=() rirs=() # these may be repeated
  snrs=- t60s=- channels=- durations=-             # a dash tells "not given" from "given as empty"
  together=false enrol_in_place=false
  parse_options "system scorer enhancer front_end trials enrolment tests train at_once
    noise rirs snrs t60s channels durations together enrol_in_place" "$@"
  if ((${#noise[@]} + ${#rirs[@]} == 0)) && [[ $snrs$t60s$channels$durations == ---- ]]; then
    noise=(white)
    t60s=0.6
    channels=telephone
  fi
  if ((${#noise[@]})); then
    [[ -n $snrs ]] || die "--noise needs at least one of --snrs"
    [[ $snrs != - ]] || snrs="5 15"
  fi
  local name
  for name in snrs t60s channels durations; do [[ ${!name} != - ]] || printf -v $name ''; done
  [[ -z $snrs ]] || ((${#noise[@]})) || noise=(white)
  within snrs -100 200 dB
  within t60s 0.01 10 seconds
  within durations 0.1 3600 seconds
  [[ $at_once =~ ^[1-9][0-9]{0,5}$ ]] || die "--at-once: $at_once is not a whole number from 1"
  for name in trials enrolment train; do absolute $name; done
  choose_systems
}

# Systems

# name_value OPTION VALUE: split NAME=REST, and keep REST as given[KIND/NAME]. Scorers and sv's systems share their names.
name_value() {
  local kind=system
  [[ $1 != enhancer ]] || kind=enhancer
  name=${2%%=*} value=${2#*=}
  [[ $2 == ?*=?* ]] || die "--$1: $2 is not NAME=$([[ $1 == system ]] && echo FILE || echo COMMAND)"
  [[ $name != *[[:space:]/+]* && $name != .* && ${#name} -le 64 ]] ||
    die "--$1: the name $name must be short, and have no space, slash, + or leading dot"
  [[ -z ${given["$kind/$name"]-} ]] || die "--$1: there are two ${kind}s called $name"
  given["$kind/$name"]=$value
}

# is_trained_here NAME
is_trained_here() { [[ $1 =~ ^($trained_here)$ ]]; }

choose_systems() {
  local each name value
  for each in $systems; do
    name_value systems "$each=$each"
    own_names+=("$name")
    ! is_trained_here "$name" || continue
    [[ ! -e $name || -d $name ]] || die "--systems takes names; for the file $name, give --system NAME=$name"
    check systems check-inputs --system="$name"
    files_of["system/$name"]=${found[0]}
  done
  for each in "${system[@]}"; do
    name_value system "$each"
    ! is_trained_here "$name" || die "--system: $name is the recipe's own; choose another name"
    own_names+=("$name")
    [[ $value != \~/* ]] || value=$HOME/${value#\~/}
    front_end_for "$value"
    check system check-inputs --system="$value" "${front_end_option[@]}"
    [[ ! -f $value ]] || given["system/$name"]=$IN${found[0]}
    files_of["system/$name"]=${found[0]}
  done
  for each in "${scorer[@]}"; do
    name_value scorer "$each"
    scorer_names+=("$name")
    check "scorer $name" check-inputs --program="$value"
    files_of["system/$name"]=$(printf '%s\n' "${found[@]}")
  done
  for each in "${enhancer[@]}"; do
    name_value enhancer "$each"
    enhancer_names+=("$name")
    check "enhancer $name" check-inputs --program="$value"
    files_of["enhancer/$name"]=$(printf '%s\n' "${found[@]}")
  done
  ((${#own_names[@]} + ${#scorer_names[@]})) || die "there is no system to run; give --systems, --system or --scorer"
  # Commands stay out of the report, which is passed around, since they may hold a token.
  for each in "${system[@]}"; do notes+=("System ${each%%=*}: ${each#*=}"); done
}

# front_end_for SYSTEM: only a bare network takes --front-end.
front_end_for() {
  front_end_option=()
  [[ -z $front_end || ${1,,} != *.onnx ]] || front_end_option=(--front-end="$front_end")
}

# own_system NAME: set `system_words` to what enrol-robust and score-robust take as that SYSTEM.
own_system() {
  system_words=("${IN}models/$1/system")
  ! is_trained_here "$1" || return 0
  front_end_for "${given["system/$1"]}"
  system_words=("$NEEDS${files_of["system/$1"]}" "${front_end_option[@]}" "${given["system/$1"]}")
}

# outside NAME scorer|enhancer: set `program` to the options that run it, and to the files that it depends on.
outside() {
  local key=${2/scorer/system}/$1 file
  program=(--name="$1" --command="${given["$key"]}" --directory="$PWD")
  while IFS= read -r file; do [[ -z $file ]] || program+=("$NEEDS$file"); done <<<"${files_of["$key"]}"
}

# Trials

divide_trials() {
  local summary recordings name options=(--seed="$seed" --nj="$nj" ${tests:+--tests="$tests"})
  for name in trials enrolment train; do [[ -z ${!name} ]] || options+=("--$name=$IN${!name}"); done
  for name in corpus enrolment train; do [[ ! -e ${!name}/wav.scp ]] || options+=(--relative-to="$PWD"); done
  options+=("$IN$corpus")
  summary=$(divide-trials --feat-config="$recipe/conf/mfcc.conf" "${options[@]//$IN/}") || withdraw
  read -r nj rate recordings is_plain <<<"$summary"
  if ((recordings < fewest_training)) && [[ " $systems " =~ \ ($trained_here)\  ]]; then
    die "${BASH_REMATCH[1]} must be trained on $fewest_training recordings or more, but only $recordings can be spared; give --train DIR, or other --systems"
  fi
  step divide-trials "${options[@]}" "${OUT}data"
  step env LC_ALL=C sort "${IN}data/trials" ">" "${OUT}trials"
}

# Conditions. A part is one noise, room, channel or duration. Part N is called part_names[N], and stage_N is its command.

part_names=()

# part KIND NAME SOURCE STAGE...: add its number to the list KIND, unless it was given before. KIND is noises, rooms,
# lines (the channels) or cuts, and SOURCE is the option that asked for it, which messages quote.
part() {
  local number=${#part_names[@]}
  local -n list=$1 stage=stage_$number
  [[ ${claimed["$2"]-} != "$3" ]] || return 0
  claim "$2" "$3"
  part_names+=("$2")
  list+=("$number")
  stage=("${@:4}")
}

# condition NOISE ROOM CHANNEL: each is a part's number, or empty. Sound meets the room first, and the channel last.
condition() {
  local number name=""
  for number in $1 $2 $3; do name+=${name:++}${part_names[number]}; done
  [[ -z $2$3 ]] || claim "$name" "--together"
  parts_of["$name"]="$2 $1 $3"
  conditions+=("$name")
  row_conditions+=("$name")
  ((${#conditions[@]} <= most_conditions)) || die "these options give more than $most_conditions conditions"
}

# is_enrolled_in CONDITION
is_enrolled_in() { [[ ${claimed["$1_in_place"]-} == --enrol-in-place ]]; }

choose_conditions() {
  local each snr noises=() rooms=() lines=() cuts=() noise_part room_part line_part
  claim clean "the clean speech"
  for each in "${noise[@]}"; do
    noise_source "$each"
    for snr in $snrs; do
      part noises "${stem}_${snr}dB" "--noise $each" \
        add-noise --snr="$snr" --noise="$noise_word" --noise-channel=0 --resample --seed="$seed"
    done
  done
  for each in "${rirs[@]}"; do
    [[ -n $each ]] || die "--rirs is empty; give a recording or a folder"
    absolute each rirs
    check rirs check-inputs --rirs="$each"
    stem_of "$each"
    part rooms "$stem" "--rirs $each" contaminate-rir --rir="$IN$each" --rir-channel=0 --resample --seed="$seed"
  done
  for each in $t60s; do
    simulated_room "$each"
    part rooms "t60_$each" "--t60s $each" contaminate-rir "${response[@]}"
  done
  for each in ${channels//,/ }; do
    if [[ $each =~ ^([0-9]{1,6})-([0-9]{1,6})$ ]]; then
      ((10#${BASH_REMATCH[1]} + 100 <= 10#${BASH_REMATCH[2]} && 10#${BASH_REMATCH[2]} <= 4000)) ||
        die "--channels: the band $each must rise by 100 Hz or more, and end at 4000 or below"
      part lines "$each" "--channels $each" telephone --band="${each/-/,}" --codec=none
    elif [[ $each =~ ^(telephone|mu-law|a-law|g726|g723\.1|opus)$ ]]; then
      part lines "$each" "--channels $each" telephone --codec="${each/telephone/mu-law}"
    else
      die "--channels: $each is not telephone, a-law, g726, g723.1, opus, or a band such as 300-3400"
    fi
  done
  for each in $durations; do part cuts "${each}s" "--durations $each" copy-table --duration="$each"; done

  for each in "${noises[@]}" "${rooms[@]}" "${lines[@]}"; do condition "$each" "" ""; done
  if $together; then
    local alone=${#conditions[@]}
    for noise_part in "${noises[@]}" ""; do
      for room_part in "${rooms[@]}" ""; do
        for line_part in "${lines[@]}" ""; do
          each=${noise_part:+1}${room_part:+1}${line_part:+1}
          ((${#each} < 2)) || condition "$noise_part" "$room_part" "$line_part"
        done
      done
    done
    ((${#conditions[@]} > alone)) || die "--together needs two of these: a noise, a room and a channel"
  fi
  if $enrol_in_place; then
    ((${#conditions[@]})) || die "--enrol-in-place needs a noise, a room or a channel"
    for each in "${conditions[@]}"; do claim "${each}_in_place" --enrol-in-place && row_conditions+=("${each}_in_place"); done
  fi
  for each in "${cuts[@]}"; do condition "$each" "" ""; done
  notes+=("Noise: ${noise[*]:-none}" "Measured responses: ${rirs[*]:-none}")
}

# Keeping the disk small

# take_turn QUEUE: each entry of QUEUE lists the rows that one brief output served. Set `turn` to wait for the entry that
# is --at-once from the end.
take_turn() {
  local -n queue=$1
  local row
  turn=()
  ((${#queue[@]} >= at_once)) || return 0
  while IFS= read -r row; do [[ -z $row ]] || turn+=("$AFTER$row"); done <<<"${queue[-at_once]}"
}

# all_shards PATH: set `table` to one table of PATH.1, PATH.2 and so on, which saves joining them on disk.
all_shards() {
  local number reader="ark:cat"
  table=()
  for ((number = 1; number <= nj; number++)); do
    table+=("$NEEDS$1.$number")
    reader+=" ${1@Q}.$number"
  done
  table+=("$reader |")
}
