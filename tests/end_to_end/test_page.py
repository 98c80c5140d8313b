"""collect report --html, in a real browser."""

import os
import re
import shutil
import signal

import pytest

import reports
import source_programs
from harness import CPUS, EVENT, children, state, wait_for
from made_up_recording import MS, PAGE_FAULTS, MadeUpRecording

pytestmark = pytest.mark.one_thread

NAME = '<b>"x"</b>'
SWITCHES = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
            "--disable-background-networking", "--disable-component-update",
            "--window-size=1280,1100",
            # Browsers keep a page alive for Back only some of the time. This tests the other times.
            "--disable-features=BackForwardCache"]

# 10,003 samples. `needle` has three, in two places that are each far narrower than a pixel, and
# one of those is 70 calls deep.
NAMES = reports.ENTER + r"""
namespace app { struct Row {}; }
template <class T>
struct a_vector_with_a_name_that_is_far_too_long_for_the_box_that_it_is_drawn_in {
  template <class U> static void emplace_back() { calls(2000); }
};
void parse() { calls(3000); }
void parse_header() { calls(5000); }
void needle(int count) { calls(count); }
void dive(int depth) { depth > 0 ? dive(depth - 1) : needle(2); }
void shallow() { needle(1); }
int main() {
  parse();
  parse_header();
  a_vector_with_a_name_that_is_far_too_long_for_the_box_that_it_is_drawn_in<app::Row>
      ::emplace_back<app::Row>();
  dive(70);
  shallow();
}
"""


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

    def chosen(self, selector):
        return self.texts(f"{selector} option:checked")[0].strip()

    def search(self, *keys):
        self.one("#search").send_keys(self.keys.CONTROL, "a", self.keys.NULL, *keys)
        return self.one("#matches").text

    def pick(self, name):
        self.all("#hottest td button")[self.texts("#hottest td button").index(name)].click()

    def totals(self):
        """Of the hottest functions, by name."""
        cells = self.texts("#hottest td")
        return {name: float(total.rstrip("%")) for total, name in zip(cells[1::4], cells[2::4])}

    def can_see(self, element):
        """Whether its middle is in the window, and is neither scrolled away nor covered."""
        return self.driver.execute_script(
            "const {x, y, width, height} = arguments[0].getBoundingClientRect();"
            "return document.elementFromPoint(x + width / 2, y + height / 2) === arguments[0]",
            element)

    def marks(self, kind):
        """Where each begins and ends, as parts of the timeline's width."""
        plot = self.one("#plot").rect
        return [((rect["x"] - plot["x"]) / plot["width"],
                 (rect["x"] + rect["width"] - plot["x"]) / plot["width"])
                for rect in (mark.rect for mark in self.all(f".mark.{kind}"))]

    def tip_at(self, element):
        self.mouse().move_to_element(element).perform()
        return self.one("#tip").text

    def resize(self, width, height):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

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
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    # Errors of a script end up here, and so does any attempt to load something.
    assert browser.get_log("browser") == []


@pytest.fixture(scope="module")
def phases(tmp_path_factory):
    return reports.build(tmp_path_factory.mktemp("phases"), "phases", reports.PHASES)


@pytest.fixture(scope="module")
def names(tmp_path_factory):
    return reports.build(tmp_path_factory.mktemp("names"), "names", NAMES)


def sample_times(lab, *words):
    rows = lab.run(lab.collect, "script", "-i", "perf.data", "-F", "time", *words)[0].splitlines()
    return [float(row.strip(" :")) for row in rows]


def table(lab, *words):
    return reports.rows(lab.run(lab.collect, "report", "perf.data", *words)[0])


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
    times = sample_times(lab)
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
    press(keys.TAB, keys.TAB, keys.TAB, keys.ENTER)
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
        page.choose("#thread", "All")
        rows = table(lab, "-e", event)
        shares = [float(text.rstrip("%")) for text in page.texts("#hottest td.share")]
        assert shares[::2] == pytest.approx([row.self for row in rows[:20]], abs=0.011)
        assert shares[1::2] == pytest.approx([row.total for row in rows[:20]], abs=0.011)
    facts = dict(zip(page.texts("dt"), page.texts("dd")))
    assert facts["Kernel"].startswith(os.uname().release) and name in facts["Command"]

    page.open(lab, "--pid", 1)
    assert page.one("#boxes").text == "No samples." and "no sample" in page.one(".alert").text


def test_a_thread_that_names_itself_is_one_entry(lab, page):
    renamer = reports.build(lab.dir, "renamer", reports.ENTER + """
        void* work(void*) { calls(30); prctl(PR_SET_NAME, "worker"); calls(70); return nullptr; }
        int main() {
          calls(5);
          pthread_t thread;
          pthread_create(&thread, nullptr, work, nullptr);
          pthread_join(thread, nullptr);
        }""")
    lab.record("-e", EVENT, "-g", renamer)
    worker, main = table(lab, "-s", "tid")
    page.open(lab)
    assert [text.strip() for text in page.texts("#thread option")[2:]] == [
        f"worker {worker.labels[0]} (100 samples)", f"renamer {main.labels[0]} (5 samples)"]
    page.choose("#thread", "worker")
    assert page.one("#shown").text == f"{worker.samples} of 105 samples"


@pytest.fixture
def names_page(lab, page, names):
    lab.record("-e", EVENT, "-g", names)
    page.open(lab)
    return page


@pytest.mark.plain_build
def test_a_function_that_is_clicked_is_the_only_match(names_page):
    page = names_page
    page.pick("parse")
    assert page.one("#matches").text == "29.99% match" and page.texts(".match") == ["parse"]
    assert page.search("parse") == "79.98% match"


@pytest.mark.plain_build
def test_a_total_that_is_only_a_lower_bound_says_so(lab, names_page):
    """It takes millions of calls to fill a page that far, so this one is told that `parse` was
    left out of the hidden calls. hidden_calls_test.cpp tests what is left out."""
    page, path = names_page, lab.dir / "report.html"
    frame = page.driver.execute_script(
        "return JSON.parse(byId('data').textContent).frames.findIndex(([name]) => name == 'parse')")
    path.write_text(path.read_text().replace('_frames":null', f'_frames":[{frame}]'))
    page.driver.refresh()
    assert [text for text in page.texts("#hottest td.share") if "≥" in text] == ["≥29.99%"]
    assert page.search("parse_header") == "at least 49.99% match"
    for name, share in ("parse", "at least 29.99%"), ("parse_header", "49.99%"):
        page.pick(name)
        assert page.one("#matches").text == f"{share} match"


@pytest.mark.plain_build
def test_spaces_around_a_search_do_not_count(names_page):
    assert names_page.search(" parse_header ") == "49.99% match"
    assert names_page.search("  ") == "" and names_page.all(".match") == []


@pytest.mark.plain_build
def test_small_matches_are_seen_and_reached(names_page):
    page = names_page
    assert page.search("needle") == "0.03% match"
    page.screenshot("small-matches")
    assert [box.rect["width"] >= 3 for box in page.all(".match")] == [True, True]
    assert any(page.can_see(box) for box in page.all(".match"))
    assert page.one("#position").text == "2 places"
    for go, position, samples in [
        (lambda: page.one("#search").send_keys(page.keys.ENTER), "1 of 2", "2 samples"),
        (lambda: page.one("#next").click(), "2 of 2", "1 sample"),
        (lambda: page.one("#next").click(), "1 of 2", "2 samples"),
        (lambda: page.one("#previous").click(), "2 of 2", "1 sample"),
    ]:
        go()
        page.screenshot(f"match-{position[0]}")
        assert page.one("#position").text == position and samples in page.one("#detail").text
        assert page.one(".current").text == "needle" and page.can_see(page.one(".current"))
        assert page.can_see(page.one("#next"))


@pytest.fixture
def tall_page(lab, page):
    """A thin tower keeps the graph taller than its panel, whatever the zoom."""
    diver = reports.build(lab.dir, "diver", reports.ENTER + """
        void dive(int depth) { depth > 0 ? dive(depth - 1) : calls(10); }
        int main() { calls(990); dive(90); }""")
    lab.record("-e", EVENT, "-g", diver)
    page.open(lab)
    return page


@pytest.mark.plain_build
def test_show_all_after_a_deep_zoom_shows_the_top(tall_page):
    page = tall_page
    for zoom_out in (page.one("#reset").click,
                     lambda: page.one("#flame").send_keys(page.keys.ESCAPE)):
        deepest = page.all(".box")[-1]
        page.driver.execute_script("arguments[0].scrollIntoView()", deepest)
        deepest.click()
        assert page.one("#shown").text == "10 of 1,000 samples"
        assert not page.can_see(page.box("all"))
        zoom_out()
        assert page.can_see(page.box("all"))


@pytest.mark.plain_build
def test_a_label_loses_only_whole_scopes(names_page):
    assert [text for text in names_page.texts(".box") if "Row" in text] \
        == ["emplace_back<app::Row>"]
    for scopes in [["<a::B as c::D>", "f"], ["(anonymous namespace)", "A<b::C>", "operator<<"],
                   ["f(a::B)", "{lambda(c::D)#1}", "operator()"], ["A", "operator b::C"],
                   ["A<&B::operator> >", "operator->"], ["broken>", "name"]]:
        assert names_page.driver.execute_script(
            "return splitScopes(arguments[0])", "::".join(scopes)) == scopes


@pytest.mark.plain_build
def test_the_current_box_is_named_inside_the_window(tall_page):
    page = tall_page
    page.resize(1280, 600)
    page.box("all").click()
    page.mouse().send_keys(*[page.keys.DOWN] * 4, page.keys.RIGHT, *[page.keys.DOWN] * 14).perform()
    page.screenshot("low")
    assert "% total" in page.one("#detail").text
    assert page.can_see(page.one("#detail")) and page.can_see(page.one(".current"))


@pytest.mark.plain_build
def test_a_narrow_window_does_not_scroll_sideways(lab, page, phases):
    lab.record("-e", EVENT, "-g", phases, "WebSocketWorker")
    page.open(lab)
    page.search("late")
    page.resize(360, 740)
    page.screenshot("narrow")
    assert page.driver.execute_script(
        "return document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0


@pytest.fixture
def narrowed_page(lab, page, phases):
    """With a thread and a range chosen, which hold the 1,000 calls of `early`."""
    lab.record("-e", f"{EVENT},page-faults/period=1/", "-g", phases, "first")
    times = sample_times(lab)
    pause = max(zip(times, times[1:]), key=lambda pair: pair[1] - pair[0])
    page.open(lab)
    page.choose("#thread", "first")
    page.drag((sum(pause) / 2 - times[0]) / (times[-1] - times[0]), -0.01)
    return page


def choices(page):
    return [page.chosen("#event"), page.chosen("#thread"), page.one("#range").text,
            page.one("#search").get_property("value"), *page.texts("#shown, #matches")]


@pytest.mark.plain_build
def test_back_returns_to_what_was_chosen(narrowed_page):
    page = narrowed_page
    page.choose("#event", "page-faults")
    page.choose("#thread", "first")
    page.search("main")
    before = choices(page)
    page.driver.get("about:blank")
    page.driver.back()
    assert choices(page) == before
    page.driver.refresh()
    assert choices(page)[:2] == [EVENT, "All threads"]
    assert page.one("#shown").text == "4,500 samples"


@pytest.mark.plain_build
def test_another_event_keeps_the_thread_and_the_range(narrowed_page):
    page = narrowed_page
    before = choices(page)
    page.choose("#event", "page-faults")
    assert page.chosen("#thread").startswith("first ") and page.one("#range").text == before[2]
    assert " of " in page.one("#shown").text
    page.choose("#event", EVENT)
    assert choices(page) == before


class Caller:
    """A process that makes calls on request, and its recorder, whose rings hold a few hundred."""

    def __init__(self, lab):
        self.lab = lab
        self.process = lab.spawn("/usr/bin/python3", "-uc", "import os, sys\n"
                                 "print('ready')\n"
                                 "for line in sys.stdin:\n"
                                 "    cpu, count = map(int, line.split())\n"
                                 "    os.sched_setaffinity(0, [cpu])\n"
                                 "    [os.getppid() for _ in range(count)]; print('done')")
        self.process.expect("ready")
        self.recorder = lab.start("-e", EVENT, "-m", 8, "--sample-cpu", "-p", self.process.pid)

    def call(self, cpu, count):
        self.process.stdin.write(b"%d %d" % (cpu, count))
        self.process.tell()
        self.process.expect("done")

    def call_until_written(self, cpu, count):
        size = self.lab.data.stat().st_size
        self.call(cpu, count)
        wait_for(lambda: self.lab.data.stat().st_size > size + 50 * count, "the samples")

    def overflow(self, cpu):
        self.recorder.freeze()
        self.call(cpu, 5000)
        size = self.lab.data.stat().st_size
        self.recorder.send_signal(signal.SIGCONT)
        wait_for(lambda: self.lab.data.stat().st_size > size + 20_000, "the ring's samples")


@pytest.mark.plain_build
@pytest.mark.parametrize("then", ["stays", "leaves", "leaves and returns"])
def test_a_loss_is_marked_where_it_happened(lab, page, then):
    if then != "stays" and len(CPUS) < 2:
        pytest.skip("needs two CPUs")
    full = CPUS[-1]
    caller = Caller(lab)
    caller.call_until_written(full, 100)
    caller.overflow(full)
    caller.call_until_written(full if then == "stays" else CPUS[0], 100)
    caller.call(CPUS[0] if then == "leaves" else full, 100)
    lost = caller.recorder.interrupt()["lost"]
    times = sample_times(lab)

    page.open(lab)
    page.screenshot(f"lost-{then}")
    assert page.one(".alert.loss").text.startswith(f"{lost:,} samples")
    assert page.texts("#lane-names .lost") == [f"CPU {full}"]
    assert page.marks("lost") == [pytest.approx(
        [(time - times[0]) / (times[-1] - times[0]) for time in times[-201:-199]], abs=0.01)]


@pytest.mark.plain_build
def test_a_loss_in_which_the_program_ends_extends_the_timeline(lab, page):
    recorder = lab.start("-e", "cpu-clock", "-F", 4000, "-m", 4, "taskset", "-c", CPUS[-1], "sh",
                         "-c", f"echo ready; read line; exec {lab.stress} spin --ms 400")
    recorder.expect("ready")
    pid = children(recorder.pid)["sh"]
    recorder.freeze()
    recorder.tell()
    wait_for(lambda: state(pid) == "Z", "the workload's end")
    recorder.send_signal(signal.SIGCONT)
    lost = recorder.finish()["lost"]
    times = sample_times(lab)
    recorded = times[-1] - times[0]

    page.open(lab)
    page.screenshot("lost-at-the-end")
    assert page.marks("lost") == [pytest.approx([recorded / (recorded + lost / 4000), 1], abs=0.05)]
    assert "lost here" in page.tip_at(page.one(".mark.lost"))


@pytest.mark.plain_build
def test_a_killed_recording_does_not_claim_that_nothing_was_lost(lab, page):
    caller = Caller(lab)
    caller.call_until_written(CPUS[0], 100)
    caller.recorder.kill()
    caller.recorder.wait()
    page.open(lab)
    assert page.one("#summary").text.endswith("unfinished, so losses are unknown")
    assert not re.search("(none|0) lost", page.one("body").text)


@pytest.mark.plain_build
def test_a_few_samples_are_no_rate(lab, page):
    recording = MadeUpRecording(PAGE_FAULTS, period=1)
    recording.sample(0)
    recording.save(lab)
    page.open(lab)
    assert page.one("#summary").text == "1 sample · none lost"
    assert not page.one("#timeline").is_displayed()
    recording.sample(500)
    recording.save(lab)
    page.open(lab)
    assert page.one("#scale").text.startswith("full height is 2 samples in ")


@pytest.mark.plain_build
def test_a_thread_is_never_more_than_wholly_busy(lab, page):
    """As from --per-thread, the samples name no CPU. A bar has room for 12.6 of a thread's."""
    recording = MadeUpRecording(with_cpu=False)
    for tick in range(500):
        recording.sample(tick * MS, tid=101)
        recording.sample(tick * MS, tid=102)
    recording.save(lab)
    page.open(lab)
    assert page.one("#scale").text == "full height is 2 CPUs busy"
    page.choose("#thread", "101")
    assert page.one("#scale").text == "full height is 100% busy"


@pytest.mark.plain_build
def test_many_cpus_are_all_in_view(lab, page):
    recording = MadeUpRecording()
    for tick in range(101):
        for cpu in range(192):
            if cpu == 190 and tick == 60:
                recording.ring_was_full(tick * MS, cpu, 19)
            if (cpu != 190 or not 40 < tick < 60) and tick % (1 + cpu // 64 % 2) == 0:
                recording.sample(tick * MS, cpu, tid=1000 + cpu)
    recording.save(lab)
    page.open(lab)
    page.screenshot("many-cpus")
    timeline, mark = page.one("#timeline").rect, page.one(".mark.lost").rect
    assert mark["y"] + mark["height"] <= timeline["y"] + timeline["height"] < 700
    assert page.marks("lost") == [pytest.approx([0.4, 0.6], abs=0.005)]
    assert page.texts("#lane-names div") == [f"CPU {cpu}–{cpu + 7}" for cpu in range(0, 192, 8)]
    assert page.texts("#lane-names .lost") == ["CPU 184–191"]
    assert re.fullmatch(r"CPU 190 at .*\nsamples were lost here\n19 samples lost in the whole run",
                        page.tip_at(page.one(".mark.lost")))


@pytest.mark.plain_build
def test_throttling_is_marked_on_its_cpu_for_as_long_as_it_lasted(lab, page):
    recording = MadeUpRecording()
    for tick in range(101):
        recording.sample(tick * MS, cpu=0)
        if tick in (20, 50):
            recording.throttle(tick * MS, cpu=1)
        # The second time the thread sleeps, and the kernel says so only when it runs again.
        if tick in (24, 90):
            recording.unthrottle(tick * MS, cpu=1)
    recording.save(lab)
    page.open(lab)
    page.screenshot("throttled")
    assert "throttled 2 times" in page.one("#alerts").text
    assert page.one("#throttled-key").is_displayed() and not page.one("#lost-key").is_displayed()
    assert page.marks("throttled") == [pytest.approx(span, abs=0.005)
                                       for span in ([0.2, 0.24], [0.5, 0.6])]
    assert re.fullmatch(r"CPU 1 at .*\n.*\nthrottled 2 times in the whole run",
                        page.tip_at(page.one(".mark.throttled")))


@pytest.mark.plain_build
def test_missed_periods_are_not_shown_as_lost(lab, page):
    recording = MadeUpRecording()
    for tick in range(90):
        recording.sample(tick * MS)
    recording.missed_periods(90 * MS, 0, 10)
    recording.save(lab)
    page.open(lab)
    assert page.one("#summary").text.endswith("none lost · 10 missed periods")
    assert page.all(".alert.loss, .mark, #lane-names .lost") == []
    assert "10 missed periods (10.00%)" in page.one("#alerts").text
    assert page.tip_at(page.one("#plot")).endswith("\n10 missed periods in the whole run")


@pytest.mark.plain_build
def test_a_page_of_very_many_stacks_and_threads_stays_small_and_counts_all(lab, page):
    maze = reports.build(lab.dir, "maze", """
        #include <pthread.h>
        #include <unistd.h>
        void left(long path);
        void right(long path);
        int made;
        void ask() { getppid(); }
        void often() { ask(); }
        void seldom() { ask(); }
        void end() { ++made % 4 == 0 ? seldom() : often(); }
        void go(long path) { path == 1 ? end() : (path & 1 ? left : right)(path / 2); }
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

    # Most calls of these functions are behind [rare calls].
    page.one("#hottest button[value=total]").click()
    assert page.totals() == {row.labels[0]: row.total for row in table(lab, "-s", "sym")}
    assert page.totals()["seldom"] == 25 and page.search("seldom") == "25.00% match"
    assert page.search("en") == "100.00% match" and page.search("rare") == "0.00% match"
    page.choose("#thread", "(100 samples)")
    assert page.totals()["often"] == 75 and page.search("seldom") == "25.00% match"

    page.choose("#thread", "Other threads")
    assert page.one("#shown").text == f"{recorded - 50_000:,} of {recorded:,} samples"


def test_wall_time_shows_states_and_causes(lab, page):
    lab.record("--off-cpu", "--call-graph=dwarf", "nice", "-n", -20, lab.stress, "lock-preempted",
               "--ms", 300)
    page.open(lab, "--wall")
    page.screenshot("wall")
    assert page.texts("#lane-names div")[:3] == ["running", "runnable", "blocked"]
    colours = {page.driver.execute_script(
        "return getComputedStyle(arguments[0], '::before').backgroundColor",
        page.one(f"#state-legend .{name}")) for name in ("running", "runnable", "blocked")}
    assert len(colours) == 3
    for thread, name in (("hog", "running"), ("holder", "runnable"), ("waiter", "blocked")):
        assert float(re.search(rf"([\d.]+)% {name}", page.tip_at(page.box(thread)))[1]) > 50
    assert "[blocked: lock]" in page.texts(".box")
    assert "for holder, which was runnable behind hog" in page.one("#causes").text

    page.drag(0.25, 0.5)
    assert page.share("waiter") == 0.25


def test_the_differential_flame_graph(lab, page):
    dwarf = [*source_programs.FAULTS, "--call-graph", "dwarf,1024"]
    hostile = r'''[[gnu::noinline]] void old(long) asm("</script><b>x");
    void old(long count) { auto* pages = fresh(count); while (count--) pages[count << 16] = 1; }
    '''
    main = "int main(int count, char**) {"
    before = source_programs.PROGRAM.replace(main, hostile + main + "old(300 * count);")
    lab.record(*dwarf, "-o", "before",
               source_programs.build(lab, name="old", source=before, compiler="clang++"))
    lab.record(*dwarf, "-o", "after",
               source_programs.build(lab, "-DDIRECT=2000", compiler="clang++"))
    lab.run(lab.collect, "diff", "before", "after", "--html", "diff.html")
    page.driver.get((lab.dir / "diff.html").as_uri())
    page.screenshot("diff")

    assert page.one("#title").text == "before → after"
    assert "app::work" in page.texts(".box.grew") and "app::leaf" in page.texts(".box.noise")
    assert page.texts(".box.shrank") == ["</script><b>x"] and not page.all("b")
    assert re.search(r"\+1,400 \(\+116.7%\), outside the noise.*\n1,200 → 2,600",
                     page.tip_at(page.box("app::work")))
    assert page.texts("#changes tbody tr:first-child td")[:2] == ["+1,400", "+140.0%"]
    assert page.texts("#changes tr.shrank td")[:2] == ["−300", "gone"]

    page.choose("#widths", "After")
    assert not page.all(".box.shrank")
    page.box("app::work").click()
    assert page.share("app::work") == 1 and page.share("app::twice") == 400 / 2600
    page.one("#reset").click()
    assert page.search(" LEAF") == "2 places"
    page.one("#changes td button").click()
    assert page.texts(".box.match") == ["app::work"]
