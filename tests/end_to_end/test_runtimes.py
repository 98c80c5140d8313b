"""Names from real runtimes, by the recipes of docs/how-to.md."""

import collections
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

import viewers
from harness import EVENT, FULL
from reports import stacks
from subjects import samples

pytestmark = pytest.mark.one_thread

PYTHON = """
def inner():
    return sum(i * i for i in range(1000))
def outer():
    for _ in range(8000):
        inner()
outer()
"""

NODE = """
function inner(n) { return n < 2 ? n : inner(n - 1) + inner(n - 2); }
function outer() { return inner(38) + 1; }
console.log(outer());
"""

JAVA = """
public class Demo {
    static long inner(int n) { return n < 2 ? n : inner(n - 1) + inner(n - 2); }
    public static void main(String[] words) { System.out.println(inner(42)); }
}
"""

GO = """
package main

var sink int

//go:noinline
func inner(n int) int {
    if n < 2 { return n }
    return inner(n-1) + inner(n-2)
}

//go:noinline
func outer() { sink = inner(38) }

func main() { outer() }
"""

RUST = """
use std::hint::black_box;

mod shapes {
    pub trait Area { fn area(&self) -> u64; }
    pub struct Grid<T, const N: usize>(pub [T; N]);
    impl<T: Copy + Into<u64>, const N: usize> Area for Grid<T, N> {
        #[inline(never)]
        fn area(&self) -> u64 {
            (0..300_000_000).fold(0, |sum, i| std::hint::black_box(sum ^ self.0[i % N].into()))
        }
    }
}

#[inline(never)]
fn outer(shape: &dyn shapes::Area) -> u64 { shape.area() + 1 }

fn main() { println!("{}", outer(black_box(&shapes::Grid([1u32, 2, 3, 4])))); }
"""


def toolchain(*programs):
    if not FULL:
        pytest.skip("needs COLLECT_TEST_FULL=1")
    found = next(filter(None, map(shutil.which, programs)), None)
    if not found:
        pytest.skip(f"needs {programs[0]}")
    return found


def profile(lab, *words):
    """Records, and then removes the files that the runtime has left. Returns the warnings too."""
    lab.record("-e", "cpu-clock:u", "-F", 999, *words)
    for pid in set(lab.run(lab.collect, "script", "perf.data", "-G", "-F", "pid")[0].split()):
        for path in (f"/tmp/perf-{pid}.map", f"/tmp/jit-{pid}.dump", lab.dir / f"jit-{pid}.dump"):
            Path(path).unlink(missing_ok=True)
    folded, warnings = lab.run(lab.collect, "report", "-i", "perf.data", "--folded")
    return stacks(folded), viewers.without_missed_periods(warnings)


def share(counts, pattern):
    matching = sum(count for stack, count in counts.items() if re.search(pattern, ";".join(stack)))
    return matching / sum(counts.values())


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it generates x86 code")
def test_a_jitdump_follows_code_that_moves(lab):
    lab.run("gcc", Path(__file__).parents[1] / "support/jit.c", "-o", "jit")

    def found(*words, **options):
        return [sample["sym"] for sample in samples(lab, *words, **options)]
    lab.record("-e", EVENT, "-N", "-k", "monotonic_raw", "./jit")
    assert found(warning="record with -k mono") == ["second", "first", "second"]
    next(lab.dir.glob("jit-*.dump")).unlink()

    lab.record("-e", EVENT, "./jit")
    [dump] = lab.dir.glob("jit-*.dump")
    whole = dump.read_bytes()
    dump.unlink()
    assert found() == ["first", "first", "second"]
    assert {(each["dso"], each["symoff"]) for each in samples(lab)} == {(str(dump), 7)}
    lab.run(lab.collect, "archive", "perf.data")
    lab.empty_cache()
    assert found("--symfs", "perf.data.symbols") == ["first", "first", "second"]
    assert found(warning="missing or unreadable") == [None] * 3
    dump.write_bytes(whole[:-5])
    assert found() == ["first", "first", None]
    dump.write_bytes(whole[:44] + bytes(4) + whole[48:])
    assert found(warning="is damaged") == [None] * 3


@pytest.mark.parametrize("flag", ["perf", "perf_jit"])
def test_python(lab, flag):
    python = toolchain("python3.13", "python3.14")
    (lab.dir / "demo.py").write_text(PYTHON)
    counts, warnings = profile(lab, "--call-graph", "dwarf,16384", python, "-X", flag, "demo.py")
    assert warnings == ""
    assert share(counts, r"py::<module>:.*py::outer:.*py::inner:[^;]*demo\.py") > 0.8


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof", None])
def test_node(lab, flag):
    node = toolchain("node")
    (lab.dir / "demo.js").write_text(NODE)
    flags = [flag, "--interpreted-frames-native-stack"] if flag else []
    counts, warnings = profile(lab, "-g", node, *flags, "demo.js")
    if flag:
        assert warnings == "" and share(counts, r"outer [^;]*demo\.js.*\*inner [^;]*demo\.js") > 0.5
    else:
        assert "that Node generated; run it with `--perf-basic-prof`" in warnings


@pytest.mark.parametrize("with_map", [True, False])
def test_java(lab, with_map):
    (lab.dir / "Demo.java").write_text(JAVA)
    lab.run(toolchain("javac"), "Demo.java")
    flags = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit"] if with_map else []
    counts, warnings = profile(lab, "-g", "java", "-XX:+PreserveFramePointer", *flags, "Demo")
    if with_map:
        assert warnings == "" and share(counts, r"Interpreter;.*Demo\.inner[^;]*$") > 0.7
    else:
        assert "that Java generated; run it with" in warnings and "+DumpPerfMapAtExit" in warnings


@pytest.mark.parametrize("mode, flags", [
    ("fp", []), ("dwarf", []), ("fp", ["-ldflags=-s -w"]),
    ("fp", ["-ldflags=-s -w", "-buildmode=pie"])])
def test_go(lab, mode, flags):
    (lab.dir / "demo.go").write_text(GO)
    lab.run(toolchain("go"), "build", *flags, "demo.go")
    counts, warnings = profile(lab, "--call-graph", mode, "./demo")
    assert warnings == ""
    assert share(counts, r"runtime\.main;main\.main;main\.outer(;main\.inner)+$") > 0.9
    # Before 1.24, Go's linker writes no GNU build id.
    (lab.dir / "demo").write_bytes(b"rebuilt")
    assert stacks(lab.run(lab.collect, "report", "-i", "perf.data", "--folded")[0]) == counts


@pytest.mark.parametrize("flags", ["", "-Csymbol-mangling-version=v0",
                                   "-Csymbol-mangling-version=v0 -Csplit-debuginfo=packed"])
def test_rust_by_the_commands_of_cargo_flamegraph(lab, flags):
    (lab.dir / "src").mkdir()
    (lab.dir / "src/main.rs").write_text(RUST)
    (lab.dir / "Cargo.toml").write_text('[package]\nname = "demo"\nversion = "0.1.0"\n'
                                        'edition = "2021"\n[profile.release]\ndebug = true\n')
    lab.run(toolchain("cargo"), "build", "--release", "--offline",
            env={**os.environ, "RUSTFLAGS": flags})
    lab.run(lab.collect, *"record -F 997 --call-graph dwarf,16384 -g -o perf.data".split(),
            "target/release/demo")
    text, warnings = lab.run(lab.collect, "script", "--force", "-i", "perf.data")
    assert viewers.without_missed_periods(warnings) == ""
    counts = collections.Counter(
        tuple(re.findall(r"^\s+[0-9a-f]+ (.*?)(?:\+0x\w+)? \(", sample, re.M)[::-1])
        for sample in text.strip().split("\n\n"))
    assert share(counts, r"(^|;)(_R|_ZN)|\$LT\$|::h[0-9a-f]{16}") == 0
    grid = "u32, 4" if flags else "T,_"
    assert share(counts, rf"demo::main;demo::outer;<demo::shapes::Grid<{grid}> as "
                 r"demo::shapes::Area>::area;.*fold") > 0.9
