"""collect annotate, on a program whose page faults are known for each line."""

import os
import re
import time

import pytest

from source_programs import FAULTS, PROGRAM, build, line_of

pytestmark = pytest.mark.one_thread


def annotate(lab, *words, **options):
    return lab.run(lab.collect, "annotate", "-i", "perf.data", *words, **options)


def figures(text):
    """For each line of the source that ends in a comment, the columns before its text."""
    found = {}
    for row in text.splitlines():
        if match := re.fullmatch(r"([\d.%, ]*) (\d+)  .*// (.*)", row):
            assert line_of(match[3]).endswith(f":{match[2]}")
            found[match[3]] = " ".join(match[1].split())
    return found


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_each_line_has_its_share_with_inlined_code_and_calls(user, compiler):
    user.record(*FAULTS, "--call-graph", "dwarf,1024", build(user, compiler=compiler))
    text, messages = annotate(user, "work")
    assert text.startswith("app::work in program: 1,000 samples of page-faults:u") and not messages
    assert figures(text) == {"work starts": "", "direct": "60.00% 50.00% 600",
                             "work inlines": "40.00% 33.33% 400", "work calls": "16.67%",
                             "work ends": ""}
    assert re.findall(r"\|( +)([\d.]+)% in (\S+)  (\S+)", text) == [
        ("   ", "20.00", "app::twice", line_of("first touch")),
        ("     ", "20.00", "touch", line_of("in touch")),
        ("   ", "20.00", "app::twice", line_of("second touch")),
        ("     ", "20.00", "touch", line_of("in touch"))]
    for same in ([], ["app::work"], [" App::WORK() "], ["-s", "work"]):
        assert annotate(user, *same)[0] == text

    # This function exists only inside two others.
    assert figures(annotate(user, "twice", "--no-children")[0]) == {
        "twice starts": "", "first touch": "50.00% 250", "second touch": "50.00% 250"}
    short = annotate(user, "work", "--context", 0, "--percent-limit", 30)[0]
    assert "  ...\n" in short and "|" not in short and "work ends" not in figures(short)


def test_the_instructions_are_those_that_objdump_finds(lab):
    lab.record(*FAULTS, "--call-graph", "dwarf,1024", build(lab))
    text = annotate(lab, "work", "--asm")[0].partition("Address")[2]
    rows = re.findall(r"^([\d.%, ]{26}) +([0-9a-f]+)    (\w.*)", text, re.M)
    listing = lab.run("objdump", "-d", "--no-show-raw-insn", "--disassemble=_ZN3app4workEll",
                      "program")[0]
    assert [row[1] for row in rows] == re.findall(r"^ +([0-9a-f]+):\t", listing, re.M)
    assert sorted(int(row[0][16:]) for row in rows if row[0][16:].strip()) == [200, 200, 600]
    [call] = [row for row in rows if row[2].endswith("<app::leaf>")]
    assert call[0].split() == ["16.67%"]
    assert f"; {line_of('direct')}  pages[" in text and f"inlined {line_of('in touch')}" in text

    inlined = annotate(lab, "twice", "--asm")[0]
    assert sorted(re.findall(r"Address  (.*)", inlined)) == ["app::work", "main"]
    assert line_of("direct") not in inlined


def test_sources_that_have_moved_or_changed(lab):
    lab.record(*FAULTS, build(lab))
    expected = figures(annotate(lab, "work")[0])
    (lab.dir / "kept").mkdir()
    (lab.dir / "program.cpp").rename(lab.dir / "kept/program.cpp")
    # Reading this would never end.
    os.mkfifo(lab.dir / "program.cpp")
    text, messages = annotate(lab, "work")
    assert "give its folder with --source-dir" in messages
    assert re.search(rf"60.00% +600 +{line_of('direct').split(':')[1]}\n", text)
    text, messages = annotate(lab, "work", "--source-dir", "kept")
    assert figures(text) == expected and not messages

    edited = PROGRAM.replace("= 2;", "= 2;\t/* \x1b[2J */").replace("\n", "\r\n")
    (lab.dir / "kept/program.cpp").write_text(edited)
    os.utime(lab.dir / "kept/program.cpp", (time.time() + 5,) * 2)
    text, messages = annotate(lab, "work", "--source-dir", "kept")
    assert figures(text) == expected and r"\x1b[2J" in text and not re.search("[\x1b\r\t]", text)
    assert "is newer than the recorded build" in messages


def test_without_lines_it_shows_instructions_and_without_code_offsets(lab):
    lab.record(*FAULTS, build(lab, "-g0"))
    text, messages = annotate(lab, "work")
    assert re.search(r"60.00% +600 +[0-9a-f]+    \w", text) and "build with `cc -g`" in messages

    lab.record("-e", "sched:sched_process_exit", "true")
    text, messages = annotate(lab)
    assert re.search(r"Offset .*\n100.00% +1 +[0-9a-f]+\n", text)
    assert "only their offsets are shown" in messages


def test_mistakes_name_the_fix(lab):
    lab.record(*FAULTS, build(lab))
    assert "did you mean 'app::work'" in annotate(lab, "app::wokr", status=2)[1]
    assert "`collect report` lists" in annotate(lab, "nothing_like_it", status=2)[1]
    assert "is not a folder" in annotate(lab, "work", "--source-dir", "nowhere", status=2)[1]
    assert "name is empty" in annotate(lab, " ", status=2)[1]
