"""Every kind of recording that a release wrote still reads as it did in that release."""

import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.one_thread

FOLDER = Path(__file__).parents[1] / "compatibility"
KINDS = ["plain", "compressed", "streamed", "cut", "rotated1", "rotated2", "dumped"]


def without_new_keys(new, old):
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_new_keys(new[key], old[key]) for key in new if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [without_new_keys(*pair) for pair in zip(new, old)]
    return new


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("release", [path.parent.name for path in FOLDER.glob("*/plain.data")])
def test_it_reads_the_same(lab, release, kind):
    folder = FOLDER / release
    data = shutil.copy(folder / f"{kind}.data", lab.dir)

    def read(*words):
        return lab.run(lab.collect, *words, Path(data).name)[0]

    def expected(suffix):
        return (folder / f"{kind}.{suffix}").read_text()

    symfs = ["--symfs", folder / "archive"]
    assert read("script", *symfs, "--ns") == expected("txt") != ""
    assert read("report", *symfs, "-e", "page-faults", "--folded") == expected("folded")
    rows = [json.loads(row) for row in read("script", *symfs, "--json").splitlines()]
    old_rows = [json.loads(row) for row in expected("jsonl").splitlines()]
    assert without_new_keys(rows, old_rows) == old_rows
    old_info = json.loads(expected("info.json"))
    assert without_new_keys(json.loads(read("info", "--json")), old_info) == old_info
