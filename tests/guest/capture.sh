# shellcheck shell=dash disable=SC2154
# Batched capture beside perf's path, in a cgroup, and across CPU hotplug.
events=$(sed 's/.*collect_events=\([^ ]*\).*/\1/' /proc/cmdline)
ln -s /bin/collect-stress /tmp/workload

start bpf -a -e "$events"
by_bpf=$recorder
start perf -a -e "$events" --capture perf -k monotonic
/tmp/workload mixed -n 20
stop
stop "$by_bpf"

mkdir -p /sys/fs/cgroup/outer/inner /sys/fs/cgroup/other
# A cgroup gets the perf_event controller only once the root has enabled some other one.
collect record -a --capture bpf -e syscalls:sys_enter_getppid -G outer true 2>no-controller.txt
echo +pids >/sys/fs/cgroup/cgroup.subtree_control
start cgroup -a --capture bpf -e syscalls:sys_enter_getppid -G outer
for place in outer:1 outer/inner:20 other:300 .:4000; do
  sh -c "echo \$\$ >/sys/fs/cgroup/${place%:*}/cgroup.procs; exec /tmp/workload syscalls -n ${place#*:}"
done
stop

# The last records before CPU 1 goes are still in its stage, and the flood after it needs a ring.
cycle_cpu() {
  taskset -c 1 /tmp/workload syscalls -n 7
  echo 0 >/sys/devices/system/cpu/cpu1/online
  await has_closed_an_event
  echo 1 >/sys/devices/system/cpu/cpu1/online
  await has_reopened
  taskset -c 1 /tmp/workload syscalls -n 5000
}
count_events() { find "/proc/$recorder/fd" -type l -exec readlink {} \; | grep -c perf_event; }
has_closed_an_event() { [ "$(count_events)" -lt "$open_events" ]; }
has_reopened() { [ "$(count_events)" -ge "$open_events" ]; }

# Waits, on the whole machine and across a hotplug. These kernels sample a wait at its start.
start waits --off-cpu-thresh 1 --call-graph dwarf,512 -a
/tmp/workload lock-sleep --ms 100 --report >rounds.txt
stop

cycle_cpu_when_told() { read -r _ open_events recorder <go && cycle_cpu; }
mkfifo go
(cycle_cpu_when_told && taskset -c 1 sleep 0.01) &
start waits-hotplug --off-cpu -p $!
echo "go $(count_events) $recorder" >go
wait "$recorder"
rm go

start hotplug -a -e syscalls:sys_enter_getppid
open_events=$(count_events)
cycle_cpu
stop

mkfifo go
cycle_cpu_when_told &
start task-hotplug --capture bpf -e syscalls:sys_enter_getppid -p $!
echo "go $(count_events) $recorder" >go
wait "$recorder"
rm go

collect trace --bytes 9 -o trace.txt sh -c 'echo some words >/tmp/traced; /tmp/workload opens -n 3'
collect trace --capture perf -e openat -o trace-without-bpf.txt /tmp/workload opens -n 3 2>notes.txt

collect doctor >doctor.txt

# This cannot be undone, so it comes last.
mount -t securityfs none /sys/kernel/security
mount -t tracefs none /sys/kernel/tracing
echo confidentiality >/sys/kernel/security/lockdown
collect doctor >locked-down.txt
