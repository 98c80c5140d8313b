"""collect trace says what strace says of the same program."""

import pytest

import straces

pytestmark = pytest.mark.plain_build

PYTHON = "/usr/bin/python3"
# The pipes keep the two processes in step, so that every run makes the same calls.
CLIENT_AND_SERVER = r"""
import os, socket
def talk(family, address):
    server = socket.create_server(address, family=family)
    done, tell = os.pipe()
    if os.fork() == 0:
        client = socket.socket(family)
        client.connect(server.getsockname())
        client.sendall(b"GET / HTTP/1.0\r\n\r\n" * 3)
        client.recvmsg(100)
        client.shutdown(socket.SHUT_RDWR)
        os.read(done, 1)
        os._exit(7)
    peer, _ = server.accept()
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    peer.recvfrom(100, socket.MSG_PEEK)
    peer.sendmsg([b"\0\1ok", b"\xff"])
    os.write(tell, b".")
    os.wait()
talk(socket.AF_INET, ("127.0.0.1", 0))
talk(socket.AF_UNIX, "socket")
try: socket.socket(socket.AF_UNIX).connect("\0no such name")
except OSError: os.unlink("socket")
"""
ODD_CALLS = r"""
import ctypes, fcntl, mmap, os, resource, signal, threading, time
os.umask(0o27)
fd = os.open("a\n\"b\\\xe9\x017", os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_SYNC, 0o640)
os.writev(fd, [b"one", b"two" * 20]); os.lseek(fd, -3, os.SEEK_END); os.readv(fd, [bytearray(9)])
os.pwrite(fd, b"x", 2**33); os.pread(fd, 3, 1); os.ftruncate(fd, 10); os.fchmod(fd, 0o4755)
fcntl.fcntl(fd, fcntl.F_SETFL, fcntl.fcntl(fd, fcntl.F_GETFL) | os.O_NONBLOCK)
fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB); os.dup2(os.dup(fd), 20, False)
os.get_inheritable(20)
mmap.mmap(fd, 10, mmap.MAP_SHARED).madvise(mmap.MADV_DONTNEED)
os.mkdir("d", 0o700); os.rename("a\n\"b\\\xe9\x017", "d/b"); os.symlink("d/b", "l")
os.readlink("l")
os.mkfifo("d/f"); os.stat("/dev/null"); os.lstat("l"); os.access("l", os.R_OK | os.X_OK)
os.unlink("l"); os.unlink("d/b"); os.unlink("d/f"); os.rmdir("d", dir_fd=os.open(".", os.O_PATH))
resource.setrlimit(resource.RLIMIT_CORE, (0, 2**20)); os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGRTMIN + 1])
signal.signal(signal.SIGUSR1, lambda *_: 0); signal.raise_signal(signal.SIGUSR1)
ctypes.CDLL(None).usleep(1000)
"""
PROGRAMS = {"compile": ["cc", "-O", "hello.c", "-o", "/dev/null"],
            "python": [PYTHON, "-B", "-c", "import json"],
            "git": ["git", "--no-optional-locks", "status"],
            "sockets": [PYTHON, "-B", "-c", CLIENT_AND_SERVER]}
SAME_EACH_TIME = {"env": {"PATH": "/usr/bin:/bin", "PYTHONHASHSEED": "0", "LANG": "C.UTF-8"}}


@pytest.fixture(params=PROGRAMS)
def program(request, lab):
    (lab.dir / "hello.c").write_text('#include <stdio.h>\nint main() { puts("hello"); }\n')
    lab.run("sh", "-c", "git init -q && git add hello.c && touch untracked theirs ours")
    return PROGRAMS[request.param]


def assert_same_lines(lab, calls, program):
    # The kernel picks the places of a program's maps, but setarch makes it pick the same ones.
    lab.run("setarch", "-R", "strace", "-f", "-s", 4096, "-e", calls, "-o", "theirs", *program,
            **SAME_EACH_TIME)
    lab.run("setarch", "-R", lab.collect, "trace", "--bytes", 4096, "--no-fd-paths", "-e", calls,
            "-o", "ours", *program, **SAME_EACH_TIME)
    ours = straces.by_thread(straces.rows_of((lab.dir / "ours").read_text()))
    theirs = straces.read_strace(lab.dir / "theirs")
    assert len(ours) == len(theirs)
    for our_thread, their_thread in zip(ours, theirs):
        assert our_thread == their_thread
    assert sum(map(len, ours)) > 50


def test_files_sockets_and_processes_are_as_in_strace(lab, program):
    assert_same_lines(lab, "%file,%network,%process", program)


def test_flags_modes_signals_and_data_are_as_in_strace(lab):
    calls = ("%file,umask,writev,readv,lseek,pwrite64,pread64,ftruncate,fchmod,fcntl,flock,dup2,"
             "dup3,madvise,mprotect,prlimit64,pipe2,rt_sigprocmask,tgkill,clock_nanosleep,futex,"
             "read")
    assert_same_lines(lab, calls, [PYTHON, "-B", "-c", ODD_CALLS])


def test_the_summary_counts_as_strace_does(lab, program):
    lab.run("setarch", "-R", "strace", "-f", "-c", "-o", "theirs", *program, **SAME_EACH_TIME)
    lab.run("setarch", "-R", lab.collect, "trace", "-s", "--summary-mode", "total", "-o", "ours",
            *program, **SAME_EACH_TIME)
    ours = straces.read_counts((lab.dir / "ours").read_text())
    theirs = straces.read_strace_counts(lab.dir / "theirs")
    # The C library's mkstemp asks for random bytes again if it dislikes the first.
    for counts in (ours, theirs):
        counts.pop("getrandom", None)
    assert ours == theirs
    assert len(ours) > 15
