"""Takes things away from a child process, as a container or an old kernel would."""

import ctypes
import errno
import os
import resource
import struct

IO_URING_SETUP, IO_URING_ENTER = 425, 426


def deny(system_call):
    """A preexec_fn that makes one system call fail with EPERM."""

    def install():
        steps = [(0x20, 0, 0, 0), (0x15, 0, 1, system_call),
                 (0x06, 0, 0, 0x50000 | errno.EPERM), (0x06, 0, 0, 0x7FFF0000)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        program = struct.pack("HP", len(steps), ctypes.addressof(code))
        libc = ctypes.CDLL(None)
        assert libc.prctl(38, 1, 0, 0, 0) == 0  # PR_SET_NO_NEW_PRIVS
        assert libc.prctl(22, 2, program, 0, 0) == 0  # PR_SET_SECCOMP with a filter

    return install


def limit(which, soft, hard=None):
    return lambda: resource.setrlimit(which, (soft, hard or resource.getrlimit(which)[1]))


def with_fault(lab, fault):
    """An environment in which support/faults.cpp injects this fault."""
    return {**os.environ, "LD_PRELOAD": str(lab.programs.workloads / "libfaults.so"),
            "COLLECT_FAULT": fault}


def mounted(kind, options="rw"):
    """Words that run a command with such a file system on mnt, and then copy its files out."""
    script = (f'mkdir mnt && mount -t {kind} -o {options} none mnt && "$@"; '
              'status=$?; cp mnt/* .; exit $status')
    return ["unshare", "-m", "sh", "-c", script, "sh"]
