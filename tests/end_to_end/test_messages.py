"""The library's messages name members, and the command turns each of those into a real flag."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2]
TABLE = dict(re.findall(r'\{"(`.*?`)",\s*"(.*?)"\}',
                        (SOURCE / "tools/collect/ui/flag_names.cpp").read_text()))
LITERAL = r'"(?:\\.|[^"\\\n])*"'
# Comments, character literals and raw strings are matched only so that they are skipped.
SKIPPED = r"""//[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])'|R"(\w*)\(.*?\)\1\""""
TOKEN = re.compile(rf"{SKIPPED}|((?:{LITERAL}\s*)+)", re.S)
FLAG = re.compile(r"(?<![^\s(])--?[A-Za-z][\w-]*")
MEMBER = re.compile(r"`(?:[A-Z]\w*::|\w+\()[^`]*`")
# Pieces of another program's command line, which are put between backquotes when it is formatted.
FOR_OTHER_PROGRAMS = {"-o remount,", "-t tracefs tracefs -o "}

pytestmark = [pytest.mark.plain_build, pytest.mark.one_thread]


def strings_in(code):
    """Each string, with adjacent literals joined."""
    return ["".join(part[1:-1] for part in re.findall(LITERAL, token[2]))
            for token in TOKEN.finditer(code) if token[2]]


def flags_in(text):
    """Text in backquotes is a member, or another program's command line."""
    return FLAG.findall(re.sub(r"`[^`]*(`|$)", "", text))


def strings_under(folders):
    return [(str(path.relative_to(SOURCE)), text)
            for folder in folders for path in sorted((SOURCE / "src" / folder).rglob("*"))
            if path.suffix in (".cpp", ".h") for text in strings_in(path.read_text())]


def used_by(folder):
    """The folder of src/, and all that it uses, however indirectly."""
    uses = re.search(r"USES([^A-Z)]*)", (SOURCE / "src" / folder / "CMakeLists.txt").read_text())
    return {folder}.union(*map(used_by, uses[1].split() if uses else []))


def test_the_search_finds_what_it_is_meant_to():
    code = '''f('"', "use -m " /* "-x" */); g("or (--max" "-size), `ulimit -n`, `A::b`"); // "-y"'''
    assert [flags_in(text) for text in strings_in(code)] == [["-m"], ["--max-size"]]
    assert MEMBER.findall(strings_in(code)[1]) == ["`A::b`"]


def test_no_message_that_the_api_can_reach_names_a_flag():
    folders = used_by("api")
    assert {"event", "capture", "perfdata"} <= folders
    found = [f"{path}: {text}" for path, text in strings_under(folders)
             if flags_in(text) and text not in FOR_OTHER_PROGRAMS]
    assert not found, "\n".join(found)


def test_each_member_in_a_message_has_a_flag():
    named = {(path, member) for path, text in strings_under(["."])
             for member in MEMBER.findall(text)}
    assert len(named) > 10
    assert sorted(entry for entry in named if entry[1] not in TABLE) == []


def test_each_flag_in_the_table_exists(lab):
    commands = re.findall(r"^  ([\w-]+)", lab.run(lab.collect, "--help")[0], re.M)
    usage = "".join(lab.run(lab.collect, command, "--help")[0] for command in commands)
    known = set(",".join(re.findall(r"^  (-[\w,-]+)", usage, re.M)).split(","))
    assert {flag for flags in TABLE.values() for flag in FLAG.findall(flags)} <= known
