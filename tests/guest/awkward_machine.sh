# shellcheck shell=dash disable=SC2154,SC2119 # common.sh sets $recorder.
# For a guest with four CPUs, of which CPU 3 is isolated. test_guest.py checks what this leaves.
event=syscalls:sys_enter_getppid
cpus=/sys/devices/system/cpu

calls_on() { taskset -c "$1" collect-stress syscalls -n "$2"; }
is_pinned() { grep -lx "collect/$1" /proc/"$recorder"/task/*/comm | sed s/comm$/status/ | xargs grep -qx "Cpus_allowed_list:.$1"; }

# A CPU goes and comes back; another is offline from the start, and leaves a hole in the list.
echo 0 >$cpus/cpu2/online
start hotplug -e $event -a
calls_on 1 1000
echo 0 >$cpus/cpu1/online
await said 'CPU 1 went offline'
echo 1 >$cpus/cpu1/online
echo 1 >$cpus/cpu2/online
await said 'CPU 1 came online'
await said 'CPU 2 came online'
calls_on 1 200
calls_on 2 30
await is_pinned 1 && touch repinned
stop

echo 0 >$cpus/cpu2/online
collect record -o task-hotplug.data -e $event sh -c \
  "echo 1 >$cpus/cpu2/online; taskset -c 2 collect-stress syscalls -n 500"

taskset -p f $$
start isolated -e $event -a
cat /proc/"$recorder"/task/*/status | grep Cpus_allowed_list >isolated.cpus
calls_on 3 2000
stop
taskset -p 7 $$

# Function-call interrupts that the idle, isolated CPU takes while a recording is under way.
interrupts() { awk '$1 == "CAL:" { print $5 }' /proc/interrupts; }
start beside -e $event -C 0
beside=$recorder
start including -e $event -a
sleep 1
before=$(interrupts)
sleep 4
echo $(($(interrupts) - before)) >isolated.interrupts
stop
stop "$beside"

echo +cpuset >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/narrow
echo 1 >/sys/fs/cgroup/narrow/cpuset.cpus
echo 0 >/sys/fs/cgroup/narrow/cgroup.procs
start cpuset -e $event -a
echo 0 >/sys/fs/cgroup/cgroup.procs
calls_on 0 700
stop

# A real-time task holds a CPU, from during a run and from before one. The kernel's throttling lets
# in only ordinary threads, which a reader is not.
start hog -e $event -a
taskset -c 2 chrt -f 50 sh -c 'collect-stress syscalls -n 3000; touch /tmp/made; while :; do :; done' &
hog=$!
await test -e /tmp/made
await said 'holds CPU 2'
stop
# Several times, since a reader that is stranded there at the wrong moment would hang the run.
for _ in $(seq 8); do collect record -o hog-first.data -e $event collect-stress syscalls -n 400; done
kill -KILL $hog

for level in 3 2 1 0; do
  echo $level >/proc/sys/kernel/perf_event_paranoid
  su user -c "collect record -o task$level.data -e cpu-clock true; echo \$? >task$level.status
              collect record -o all$level.data -e dummy -a true; echo \$? >all$level.status
              collect doctor" >paranoid$level.txt 2>&1
done

collect record -o kprobe.data -e kprobe:__x64_sys_getppid/name=in/ \
  -e kretprobe:__x64_sys_getppid/name=out/ collect-stress forks -n 600 -t 3
# shellcheck disable=SC2016
collect record -o fetched.data -e 'kprobe:do_sys_openat2 path=$arg2:ustring' \
  -e 'kretprobe:do_sys_openat2 fd=$retval:s64' cat /no/such
collect record -e kprobe:no_such_function true 2>kprobe.txt
mount -t tracefs tracefs /sys/kernel/tracing
cat /sys/kernel/tracing/kprobe_events >kprobes.left

# This kernel cannot read inherited groups.
triggers="-e syscalls:sys_enter_getuid/on=inner/ -e syscalls:sys_enter_getgid/off=inner/"
# shellcheck disable=SC2086
{
  collect record -o toggled.data -e $event/name=inner/ $triggers collect-stress windows -n 1600 -t 8
  collect stat -x, -o toggled.csv -e $event/name=inner/ $triggers collect-stress windows -n 1600 -t 8
  collect stat -e task-clock/name=inner/ $triggers true 2>toggled-clock.txt
  collect stat -x, -o toggled-all.csv -a -e cpu-clock/name=inner/ -e $event/name=inner/ $triggers \
    taskset -c 1 collect-stress windows -n 200
}

# A stopped reader finds all the events at once. How many take it a second depends on the host.
for events in 20000 40000 80000 160000; do
  echo $events >watchdog.events
  # shellcheck disable=SC2016 # The inner shell expands it.
  collect record -o watchdog.data -z22 -m 16M -e $event sh -c \
    'killall -STOP collect; taskset -c 0 collect-stress syscalls -n "$0"; killall -CONT collect' \
    $events 2>watchdog.txt
  if grep -q 'gave up' watchdog.txt; then break; fi
done

# The limit on the sample rate falls during a run, and then events are opened on another CPU.
echo 0 >$cpus/cpu1/online
start lowered -e cpu-clock -F 800 -a
echo 500 >/proc/sys/kernel/perf_event_max_sample_rate
echo 1 >$cpus/cpu1/online
await said 'CPU 1 came online\|error'
taskset -c 1 collect-stress spin --ms 100
stop

collect record -o throttle.data --summary throttle.json -e cpu-clock -c 200000 \
  collect-stress spin --ms 500 2>throttle.txt
