"""Writes a perf.data stream by hand, for what this machine cannot be made to record on demand:
hundreds of CPUs, throttling, missed periods, or samples at exact times."""

import struct

MS = 1_000_000
START = 1000 * MS
LOST, COMM, THROTTLE, UNTHROTTLE, SAMPLE, LOST_SAMPLES, HEADER_ATTR = 2, 3, 5, 6, 9, 13, 64
MISC_USER, MISC_MISSED_PERIODS = 2, 1 << 14
IP, TID, TIME, CPU, PERIOD, IDENTIFIER = 1, 2, 4, 128, 256, 1 << 16
SAMPLE_ID_ALL = 1 << 18
CALLCHAIN, RAW = 32, 1024
EVENT_UPDATE, UPDATE_NAME = 78, 2
CPU_CLOCK, PAGE_FAULTS, BPF_OUTPUT = 0, 2, 10
ID, OFF_CPU_ID, PID = 1, 2, 100


class MadeUpRecording:
    """One software event. Times are in nanoseconds from the start, and must ascend."""

    def __init__(self, config=CPU_CLOCK, period=MS, with_cpu=True):
        self.period = period
        self.with_cpu = with_cpu
        self.data = bytearray(b"PERFILE2" + struct.pack("Q", 16))
        fields = IP | TID | TIME | PERIOD | IDENTIFIER | (CPU if with_cpu else 0)
        attr = struct.pack("II5Q", 1, 128, config, period, fields, 0, SAMPLE_ID_ALL)
        self.add(HEADER_ATTR, attr.ljust(128, b"\0") + struct.pack("Q", ID))
        self.add(COMM, struct.pack("II8s", PID, PID, b"made-up") + self.trailer(0, 0))

    def add(self, kind, body, misc=0):
        self.data += struct.pack("IHH", kind, misc, 8 + len(body)) + body

    def stamp(self, time, cpu, tid=PID):
        return struct.pack("IIQ", PID, tid, START + time) + struct.pack("Q", cpu) * self.with_cpu

    def trailer(self, time, cpu):
        return self.stamp(time, cpu) + struct.pack("Q", ID)

    def sample(self, time, cpu=0, tid=PID):
        self.add(SAMPLE, struct.pack("QQ", ID, 0x1000) + self.stamp(time, cpu, tid)
                 + struct.pack("Q", self.period), MISC_USER)

    def throttle(self, time, cpu=0, kind=THROTTLE):
        self.add(kind, struct.pack("3Q", START + time, ID, ID) + self.trailer(time, cpu))

    def unthrottle(self, time, cpu=0):
        self.throttle(time, cpu, UNTHROTTLE)

    def ring_was_full(self, time, cpu, records):
        self.add(LOST, struct.pack("QQ", ID, records) + self.trailer(time, cpu))

    def missed_periods(self, time, cpu, count):
        self.add(LOST_SAMPLES, struct.pack("Q", count) + self.trailer(time, cpu),
                 MISC_MISSED_PERIODS)

    def declare_off_cpu_time(self, in_raw_data):
        """Adds the event of `perf record --off-cpu`. Since perf 6.16 its samples are raw data."""
        self.in_raw_data = in_raw_data
        fields = IP | TID | TIME | IDENTIFIER | CPU | (RAW if in_raw_data else PERIOD | CALLCHAIN)
        attr = struct.pack("II5Q", 1, 128, BPF_OUTPUT, 1, fields, 0, SAMPLE_ID_ALL)
        self.add(HEADER_ATTR, attr.ljust(128, b"\0") + struct.pack("Q", OFF_CPU_ID))
        self.add(EVENT_UPDATE, struct.pack("QQ16s", UPDATE_NAME, OFF_CPU_ID, b"offcpu-time"))

    def off_cpu_total(self, ns):
        """A sum for the end of the file, with a stack of two frames and a false time."""
        task, chain = struct.pack("II", PID, PID), struct.pack("Qq2Q", 3, -512, 0x1000, 0x2000)
        rest = struct.pack("Q", ns) + chain
        if self.in_raw_data:
            rest = struct.pack("I", len(task + rest) + 12) + task + rest + bytes(12)
            task = bytes(8)
        self.add(SAMPLE, struct.pack("QQ", OFF_CPU_ID, 0x1000) + task
                 + struct.pack("QQ", 0xffffffff << 32, 0) + rest, MISC_USER)

    def save(self, lab):
        lab.data.write_bytes(self.data)
