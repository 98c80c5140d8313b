"""Reads the output of strace and of `collect trace` into one form, to compare them."""

import re

ROW = re.compile(r" *(?P<comm>.*?) +(?P<tid>\d+) \[\d+\] +[\d.]+: (?P<text>.*?)( <[\d.]+>)?")
# What differs from run to run, and what strace says beyond collect.
REWRITES = [(re.compile(pattern), text) for pattern, text in [
    (r"\) += ", ") = "),
    (r"0x[0-9a-f]{5,}", "ADDRESS"),
    (r"(/cc|tmp_obj_)\w{6}", r"\1XXXXXX"),
    (r"htons\(\d+\)", "htons(PORT)"),
    (r", si_[us]time=\d+( /\* .*? \*/)?", ""),
    (r"\[\d+ => (\d+)\]", r"[\1]"),
    (r"(msg_namelen=)\d+ => ", r"\1"),
    (r" => \{parent_tid=\[\d+\]\}", ""),
    (r"\[\d+\](\) = -1 )", r"ADDRESS\1"),
    (r"(statfs\(\".*?\", )\{.*\}", r"\1ADDRESS"),
    (r"(getsockopt\(\d+, \w+, \w+, )\[.*?\]", r"\1ADDRESS"),
    (r"(wait4\(.*, )\{ru_utime.*\}", r"\1ADDRESS"),
    (r"(= \? ERESTART\w+) .*", r"\1"),
]]


def by_thread(rows):
    """A list of texts for each thread, in the order of their births, with ids made small."""
    threads = {}
    for tid, text in rows:
        threads.setdefault(tid, []).append(text)
    born = [next(iter(threads))]
    for tid in born:
        born += [found[1] for text in threads[tid]
                 if (found := re.fullmatch(r"(?:clone3?|v?fork)\(.* = (\d+)", text))]
    assert sorted(born) == sorted(threads)
    ids = re.compile(rf"(?<![\w.])(?<!st_size=)({'|'.join(born)})\b")

    def rewritten(text):
        for pattern, replacement in REWRITES:
            text = pattern.sub(replacement, text)
        return ids.sub(lambda found: f"THREAD{born.index(found[1])}", text)

    return [list(map(rewritten, threads[tid])) for tid in born]


def read_strace(path):
    rows, unfinished = [], {}
    for line in path.read_text().splitlines():
        tid, text = line.split(maxsplit=1)
        if text.endswith(" <unfinished ...>"):
            unfinished[tid] = len(rows)
            rows.append((tid, text.removesuffix(" <unfinished ...>")))
        elif text.startswith("--- SIGCHLD"):
            # The kernel delivers a signal that would be ignored only to a process under ptrace.
            continue
        elif resumed := re.match(r"<\.\.\. \w+ resumed>", text):
            at = unfinished.pop(tid)
            rows[at] = (tid, rows[at][1] + text[resumed.end():])
        else:
            rows.append((tid, text))
    return by_thread(rows)


def rows_of(output):
    """Each line's thread, and its text without the duration."""
    return [ROW.fullmatch(line).group("tid", "text") for line in output.splitlines()]


def texts_of(output):
    return [text for _, text in rows_of(output)]


def read_strace_counts(path):
    """For each call, how often it was made and how often it failed."""
    rows = [line.split() for line in path.read_text().splitlines()[2:-2]]
    return {row[-1]: (int(row[3]), int(row[4]) if len(row) == 6 else 0) for row in rows}


def read_counts(table):
    rows = [line.replace(",", "").split() for line in table.splitlines()[2:]]
    return {row[0]: (int(row[1]), int(row[2])) for row in rows}
