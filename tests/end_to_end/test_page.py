"""collect report --html, in a real browser."""

import os
import re
import shutil
import signal
import struct

import pytest

import reports
from harness import CPUS, EVENT, wait_for

pytestmark = pytest.mark.one_thread

NAME = '<b>"x"</b>'
SWITCHES = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--window-size=1280,1100"]


class Page:
    """What a reader can see and do."""

    def __init__(self, driver):
        from selenium.webdriver import ActionChains, Keys
        self.driver = driver
        self.keys = Keys
        self.mouse = lambda: ActionChains(driver, duration=0)

    def open(self, lab, *words):
        path = lab.dir / "report.html"
        lab.run(lab.collect, "report", "-i", "perf.data", "--html", path, *words)
        self.driver.get(path.as_uri())
        return path

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)",
            selector)

    def box(self, name):
        return self.all(".box")[self.texts(".box").index(name)]

    def share(self, name):
        """Of the flame graph's width."""
        return pytest.approx(self.box(name).rect["width"] / self.box("all").rect["width"], abs=0.01)

    def choose(self, selector, text):
        index = next(i for i, each in enumerate(self.texts(f"{selector} option")) if text in each)
        self.one(f"{selector} option:nth-child({index + 1})").click()

    def drag(self, start, end):
        plot = self.one("#plot")
        width = plot.rect["width"]
        self.mouse().move_to_element_with_offset(plot, int((start - 0.5) * width), 0) \
            .click_and_hold().move_by_offset(int((end - start) * width), 0).release().perform()

    def screenshot(self, name):
        if folder := os.environ.get("COLLECT_TEST_SCREENSHOTS"):
            self.driver.save_screenshot(f"{folder}/{name}.png")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver", reason="python3-selenium is missing")
    chromium, chromedriver = shutil.which("chromium"), shutil.which("chromedriver")
    if not chromium or not chromedriver:
        pytest.skip("chromium or chromium-driver is missing")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for switch in [*SWITCHES, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
                   *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(switch)
    service = webdriver.chrome.service.Service(chromedriver)
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


@pytest.fixture
def page(browser):
    yield Page(browser)
    # Errors of a script end up here, and so does any attempt to load something.
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return reports.build(tmp_path_factory.mktemp("phases"), "phases", reports.PHASES)


def test_zoom_search_and_drag(lab, page, phases):
    lab.record("-e", EVENT, "-g", phases, NAME)
    page.open(lab)
    page.screenshot("whole")
    assert page.one("#shown").text == "4,500 samples"
    assert page.box(NAME).text == NAME and NAME in page.driver.title
    assert page.share(NAME) == 4000 / 4500 and page.share("late") == 3000 / 4500
    assert page.all(".alert.loss") == page.all(".mark") == []
    page.mouse().move_to_element(page.box(NAME)).perform()
    assert page.one("#tip").text == f"{NAME}\n88.89% total, 0.00% self, 4,000 samples"
    assert page.all("b") == []

    page.box("late").click()
    page.screenshot("zoomed")
    assert page.share("late") == 1 and page.share("recurse") == 1 / 3
    assert "early" not in page.texts(".box")
    page.box("all").click()
    assert page.share("early") == 1000 / 4500

    page.one("#search").send_keys("RECUR")
    page.screenshot("searched")
    assert page.texts(".match") == ["recurse"] * 4
    assert page.one("#matches").text == "22.22% match"
    page.one("#reset").click()
    assert page.all(".match") == []

    # The workload's pause may lie anywhere, so the recording is asked where.
    times = [float(row.strip(" :")) for row in
             lab.run(lab.collect, "script", "-i", "perf.data", "-F", "time")[0].splitlines()]
    pause = ((times[999] + times[1000]) / 2 - times[0]) / (times[-1] - times[0])
    page.drag(pause, -0.01)
    page.screenshot("dragged")
    assert page.one("#shown").text == "1,000 of 4,500 samples"
    assert page.share("early") == 1 and "late" not in page.texts(".box")
    page.drag(pause, 1.01)
    assert page.one("#shown").text == "3,500 of 4,500 samples"
    assert "early" not in page.texts(".box")
    page.one("#plot").click()
    assert page.one("#shown").text == "4,500 samples"


@pytest.mark.plain_build
def test_the_keyboard_does_it_all(lab, page, phases):
    lab.record("-e", EVENT, "-g", phases, "first")
    page.open(lab)
    keys = page.keys

    def press(*pressed):
        page.mouse().send_keys(*pressed).perform()

    press("/", "aside")
    assert page.one("#matches").text == "11.11% match"
    press(keys.TAB, keys.ENTER)
    assert page.one("#matches").text == ""
    press(keys.TAB, keys.RIGHT)
    assert page.one("#range").text.startswith("0 to ") and " of " in page.one("#shown").text
    press(keys.ESCAPE, keys.TAB, keys.DOWN, keys.RIGHT)
    assert page.one("#detail").text == "second · 11.11% total, 0.00% self, 500 samples"
    press(keys.ENTER)
    assert page.share("aside") == 1
    press(keys.ESCAPE)
    assert page.share("aside") == 500 / 4500


def test_each_event_and_thread_agrees_with_the_table(lab, page, phases):
    name = "</script><!--"
    lab.record("-e", f"{EVENT},page-faults", "-g", phases, name)
    path = page.open(lab)
    assert not re.search(r"https?:|\b(src|href)=", path.read_text())
    assert page.share(name) == 4000 / 4500
    page.choose("#thread", "second")
    assert page.one("#shown").text == "500 of 4,500 samples" and page.share("aside") == 1
    page.choose("#thread", "Process")
    assert page.one("#shown").text == "4,500 samples"

    for event in "page-faults", EVENT:
        page.choose("#event", event)
        table = reports.rows(lab.run(lab.collect, "report", "perf.data", "-e", event)[0])
        shares = [float(text.rstrip("%")) for text in page.texts("#hottest td.share")]
        assert shares[::2] == pytest.approx([row.self for row in table[:20]], abs=0.011)
        assert shares[1::2] == pytest.approx([row.total for row in table[:20]], abs=0.011)
    facts = dict(zip(page.texts("dt"), page.texts("dd")))
    assert facts["Kernel"].startswith(os.uname().release) and name in facts["Command"]

    page.open(lab, "--pid", 1)
    assert page.one("#boxes").text == "No samples." and "no sample" in page.one(".alert").text


def test_a_loss_is_marked_where_it_happened(lab, page):
    caller = lab.spawn("taskset", "-c", CPUS[-1], "/usr/bin/python3", "-uc", "import os, sys\n"
                       "print('ready')\n"
                       "for line in sys.stdin:\n"
                       "    [os.getppid() for _ in range(int(line))]; print('done')")
    caller.expect("ready")
    recorder = lab.start("-e", EVENT, "-m", 8, "-p", caller.pid)

    def call(count):
        caller.stdin.write(b"%d" % count)
        caller.tell()
        caller.expect("done")

    def written(count):
        size = lab.data.stat().st_size
        call(count)
        wait_for(lambda: lab.data.stat().st_size > size + 50 * count, "the samples")

    written(100)
    recorder.freeze()
    call(5000)
    size = lab.data.stat().st_size
    recorder.send_signal(signal.SIGCONT)
    wait_for(lambda: lab.data.stat().st_size > size + 20_000, "the ring's samples")
    written(100)
    written(100)
    lost = recorder.interrupt()["lost"]
    times = [float(row.strip(" :")) for row in
             lab.run(lab.collect, "script", "-i", "perf.data", "-F", "time")[0].splitlines()]

    page.open(lab)
    page.screenshot("lost")
    assert page.one(".alert.loss").text.startswith(f"{lost:,} samples")
    assert page.texts("#lane-names .lost") == [f"CPU {CPUS[-1]}"]
    plot, marks = page.one("#plot").rect, [mark.rect for mark in page.all(".mark.lost")]
    ends = min(mark["x"] for mark in marks), max(mark["x"] + mark["width"] for mark in marks)
    assert [(x - plot["x"]) / plot["width"] for x in ends] == pytest.approx(
        [(time - times[0]) / (times[-1] - times[0]) for time in times[-201:-199]], abs=0.05)


def test_throttling_is_marked(lab, page):
    """No rate makes every kernel throttle, so its notice is put into a stream, after a sample."""
    lab.run("sh", "-c", f"{lab.collect} record -o - -e page-faults -c 1 {lab.stress} faults -n 100"
            " | cat > perf.data")
    data = lab.data.read_bytes()
    at, samples = 16, 0
    while samples < 50:
        kind, _, size, id_, _, task, time = struct.unpack_from("IHH4Q", data, at)
        samples += kind == 9
        at += size
    notice = struct.pack("IHH6Q", 5, 0, 56, time, id_, id_, task, time, id_)
    lab.data.write_bytes(data[:at] + notice + data[at:])

    page.open(lab)
    assert "throttled 1 time" in page.one("#alerts").text
    assert len(page.all(".mark.throttled")) == 1 and page.one("#throttled-key").is_displayed()


@pytest.mark.plain_build
def test_a_page_of_very_many_stacks_and_threads_stays_small_and_counts_all(lab, page):
    maze = reports.build(lab.dir, "maze", """
        #include <pthread.h>
        #include <unistd.h>
        void left(long path);
        void right(long path);
        void go(long path) { path == 1 ? (void)getppid() : (path & 1 ? left : right)(path / 2); }
        void left(long path) { go(path); }
        void right(long path) { go(path); }
        void* run(void* first) {
          for (long i = 0; i < 100; ++i) go((long)first + i);
          return nullptr;
        }
        int main() {
          for (long i = 0; i < 600; ++i) {
            pthread_t thread;
            pthread_create(&thread, nullptr, run, (void*)((1 << 20) + 100 * i));
            pthread_join(thread, nullptr);
          }
        }""")
    recorded = lab.record("-e", EVENT, "-g", maze)["recorded"]
    assert page.open(lab).stat().st_size < 5 << 20
    page.screenshot("big")
    assert page.one("#shown").text == f"{recorded:,} samples" and page.share("run") == 1
    assert "[rare calls]" in page.one("#alerts").text
    own, _, name, _ = page.texts("#hottest td")[:4]
    assert own == "100.00%" and "getppid" in name
    assert len(page.texts(".box")) <= 4000
    page.choose("#thread", "Other threads")
    assert page.one("#shown").text == f"{recorded - 50_000:,} of {recorded:,} samples"
