# shellcheck shell=dash disable=SC2154,SC2119 # common.sh sets $recorder.
# Runs collect beside other profilers, on a kernel that has bugs there. See test_kernel_bugs.py.

# gated WORKLOAD...: starts a workload that waits for `release`, and sets $workload.
gated() {
  rm -f /tmp/gate /tmp/ready
  mkfifo /tmp/gate
  collect-stress "$@" --gate </tmp/gate >/tmp/ready &
  workload=$!
  exec 3>/tmp/gate
  await grep -q ready /tmp/ready
}
release() {
  echo >&3
  exec 3>&-
}
# attempt NAME ARGUMENTS...: records to the end, and leaves the exit status in NAME.status too.
attempt() {
  name=$1
  shift
  collect record -o "$name.data" --summary "$name.json" "$@" 2>"$name.txt"
  echo $? >"$name.status"
}

collect doctor >doctor.txt

attempt overlapping -c 1 -e page-faults:u -e page-faults collect-stress faults -n 300
attempt toggled -c 1 -e page-faults/name=inner/ -e page-faults \
  -e syscalls:sys_enter_getuid/on=inner/ collect-stress windows -n 1
attempt apart -c 1 -e page-faults:u,page-faults:k,minor-faults:u collect-stress faults -n 300

# Two collects sample one process's page faults, and only one of them takes call chains.
gated faults -n 300
start first -c 1 -e page-faults -g -p "$workload"
first=$recorder
start second -c 1 -e page-faults -p "$workload"
release
wait "$first"
echo $? >first.status
wait "$recorder"
echo $? >second.status

# The kernel tells its newest listener first. So perf comes after one collect, and before the other.
start older -e dummy -a
older=$recorder
mkfifo /tmp/control /tmp/ack
perf record -q -B -N --no-bpf-event --synth=no -D -1 --control fifo:/tmp/control,/tmp/ack \
  -e dummy -a -o perf.data &
perf=$!
echo enable >/tmp/control
head -c 4 /tmp/ack
start newer -e dummy -a
collect-stress syscalls -n 1
load-bpf-program
stop
echo $? >newer.status
kill -TERM $perf
wait $perf
stop "$older"
echo $? >older.status

# A perf that asks for build ids must not corrupt collect's maps either.
start victim -e dummy -a
perf record -q -B -N --no-bpf-event --synth=no --buildid-mmap -e dummy -a -o /tmp/ids.data \
  collect-stress syscalls -n 1
stop

collect record -q -o - -e dummy collect-stress syscalls -n 1 >stream.data
