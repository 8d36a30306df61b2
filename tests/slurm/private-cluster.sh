#!/usr/bin/env bash
# Runs a command beside a one-node Slurm that nothing else can see or reach. Needs root.
#
# The cluster has its own network (loopback only), mounts, host name and process ids. So it
# neither reads nor changes a Slurm that the machine has, and it dies with this script.
# It kills a job that passes its memory, and has a partition with a pretended GPU.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [[ ${1:-} != --inside ]]; then
    for program in slurmctld slurmd munged ip unshare; do
        command -v $program >/dev/null ||
            { echo "No $program: install slurm-wlm, munge and iproute2." >&2; exit 1; }
    done
    [[ $EUID == 0 ]] || { echo "The private cluster needs root." >&2; exit 1; }
    exec unshare --net --mount --uts --ipc --pid --mount-proc --fork --kill-child \
        bash "$0" --inside "$@"
fi
shift
[[ $$ == 1 ]] || { echo "Not in a private namespace." >&2; exit 1; }

unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}"
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo # Name lookups want one address besides 127.0.0.1.
# The inner `srun` reads only the default config folder, so cover that with our own.
for folder in /etc/slurm /run; do mount -t tmpfs -o mode=755 private $folder; done
mkdir /run/munge /run/slurm

cat >/etc/slurm/slurm.conf <<CONF
ClusterName=depbayes
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge=3600
KillWait=2
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=UsePss,OverMemoryKill
GresTypes=gpu
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile=/run/slurm/controller.log
SlurmdLogFile=/run/slurm/node.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 Gres=gpu:1
PartitionName=gpu Nodes=localhost MaxTime=INFINITE State=UP
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF
echo "Name=gpu File=/dev/null" >/etc/slurm/gres.conf

mungekey --create --keyfile /run/munge/key
munged --key-file /run/munge/key --log-file /run/munge/log --seed-file /run/munge/seed
slurmctld -c
slurmd -N localhost
for _ in {1..60}; do
    if [[ $(sinfo --noheader --format %T 2>/dev/null) == idle ]]; then
        DEPBAYES_PRIVATE_CLUSTER=1 "$@"
        exit
    fi
    sleep 1
done
tail /run/slurm/*.log >&2
exit 1
