# shellcheck shell=dash
# Runs before every scenario, in the same shell.

# await COMMAND...: returns once the command succeeds, or after a minute.
await() {
  for _ in $(seq 600); do
    "$@" && return
    sleep 0.1
  done
}
# start NAME ARGUMENTS...: records in the background, and returns when that has begun. Sets
# $recorder, and leaves NAME.data, the summary in NAME.json and the messages in NAME.txt.
start() {
  name=$1
  shift
  collect record -o "$name.data" --summary "$name.json" "$@" 2>"$name.txt" &
  recorder=$!
  await has_begun
}
has_begun() { test -e "$name.data" || ! kill -0 "$recorder" 2>/dev/null; }
# stop [PID]: ends that recorder, or the last one started, and returns its status.
stop() {
  kill -TERM "${1:-$recorder}"
  wait "${1:-$recorder}"
}
# said PATTERN: whether the last recorder has printed it.
said() { [ "$(grep -c "$1" "$name.txt")" != 0 ]; }
