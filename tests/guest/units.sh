# shellcheck shell=dash
# Runs the package's two units under systemd, changed only in where their messages go.
for unit in collect-profiler collect-flight-recorder; do
  mkdir /etc/systemd/system/$unit.service.d
  printf '[Service]\nStandardOutput=append:/out/%s.txt\n' $unit \
    >/etc/systemd/system/$unit.service.d/messages.conf
done
# The package's own copy of the workload has no symbols.
printf '[Service]\nType=oneshot\nExecStart=/bin/collect-stress spin --ms 2000\n' \
  >/etc/systemd/system/shop.service
systemctl daemon-reload
signal() { systemctl kill --kill-who=main --signal=USR2 "$1"; }
exists() { [ "$(find "$1" -name "$2")" ]; }

systemctl start collect-profiler
echo $? >status-without-server
systemctl stop collect-profiler

# The server is down for the first profile, and up for the last.
mkdir -p /etc/default /tmp/www/cgi-bin received
echo 'PYROSCOPE_URL=http://127.0.0.1:4040/cgi-bin' >/etc/default/collect-profiler
cat >/tmp/www/cgi-bin/ingest <<'END'
#!/bin/sh
echo "$QUERY_STRING" >/out/received/$$.query
head -c "$CONTENT_LENGTH" >/out/received/$$.pb.gz
printf 'Content-Type: text/plain\r\n\r\n'
END
chmod +x /tmp/www/cgi-bin/ingest
systemctl start collect-profiler
await test -e /run/collect-profiler/perf.data
systemctl start shop
signal collect-profiler
await grep -q 'kept for later' collect-profiler.txt
httpd -p 127.0.0.1:4040 -h /tmp/www
systemctl start shop
systemctl stop collect-profiler
systemctl show --value --property=Result collect-profiler >profiler-result
ls /var/lib/collect-profiler >spool

systemctl start collect-flight-recorder
pid=$(systemctl show --value --property=MainPID collect-flight-recorder)
await grep -q perf_event "/proc/$pid/maps"
systemctl start shop
signal collect-flight-recorder
await exists /var/lib/collect 'perf.data.2*'
systemctl start shop
systemctl stop collect-flight-recorder
systemctl show --value --property=Result collect-flight-recorder >recorder-result
stat -c '%a %n' /var/lib/collect /var/lib/collect/* >dumps
collect report --json /var/lib/collect/perf.data* >dumps.json
