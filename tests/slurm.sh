#!/usr/bin/env bash
# slurm.sh start|stop DIR: a one-node Slurm on 127.0.0.1, from Debian's slurmctld, slurmd, slurm-client and munge.
# Run it as root, then export SLURM_CONF=DIR/slurm.conf.
set -euo pipefail
dir=$2
export SLURM_CONF=$dir/slurm.conf

if [[ $1 == stop ]]; then
  scancel --user=root || true
  for daemon in slurmd slurmctld munged; do kill "$(cat "$dir/$daemon.pid")" || true; done
  exit
fi

mkdir -p "$dir/state" "$dir/spool"
chmod 755 "$dir"
(umask 077 && head -c 1024 /dev/urandom >"$dir/munge.key")
read -r control node < <(python3 -c '
import socket
sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(each.getsockname()[1] for each in sockets))')
host=$(hostname -s)
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$control
SlurmdPort=$node
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket=$dir/munge.socket
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=3
# Small, so that tests meet the limit.
MaxArraySize=4
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=16000
PartitionName=shared Nodes=ALL Default=YES State=UP
CONF
munged --force --key-file="$dir/munge.key" --socket="$dir/munge.socket" --pid-file="$dir/munged.pid" \
  --log-file="$dir/munged.log" --seed-file="$dir/munge.seed"
slurmctld
slurmd
for _ in $(seq 100); do
  [[ $(sinfo --noheader --format=%t) != idle ]] || exit 0
  sleep 0.2
done
tail "$dir"/*.log >&2
exit 1
