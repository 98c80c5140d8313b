#include "ui/count_writer.h"

#include <fmt/core.h>

#include <utility>

#include "event/attr_text.h"
#include "format/bytes.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::tool {
namespace {

constexpr const char* kClearScreen = "\x1b[H\x1b[2J";

/// Each count as the kernel gave it: the value, and the nanoseconds enabled and running.
std::string raw_counts_text(const std::vector<Count>& counts) {
  std::string text;
  for (const Count& count : counts) {
    text += os::printable(count.event) + ": ";
    if (count.cpu != Cpu::any) text += fmt::format("{}: ", number(count.cpu));
    if (count.thread) text += fmt::format("{}: ", number(*count.thread));
    text += count.supported
                ? fmt::format("{} {} {}\n", count.raw, count.enabled.count(), count.running.count())
                : "not supported by this machine\n";
  }
  return text;
}

}  // namespace

CountWriter::CountWriter(Settings settings)
    : settings_(std::move(settings)),
      text_(settings_.style),
      holds_old_contents_(!settings_.append && !settings_.path.empty() && settings_.path != "-"),
      means_(settings_.style.scaled) {
  const std::string& path = settings_.path;
  const int given = settings_.fd.value_or(path.empty() ? STDERR_FILENO : STDOUT_FILENO);
  fd_ = path.empty() || path == "-"
            ? os::Fd(::fcntl(given, F_DUPFD_CLOEXEC, 0))
            : os::Fd::open(path, O_WRONLY | O_CREAT | O_APPEND, AT_FDCWD, 0666);
  if (!fd_) os::throw_errno("cannot write " + os::quote(path), "choose another place with -o");
  // A pipe has no end to go to, and needs none.
  if (settings_.fd && settings_.append) ::lseek(fd_.get(), 0, SEEK_END);
}

void CountWriter::write(const std::string& text) {
  if (settings_.quiet || text.empty()) return;
  // A pipe or device cannot be emptied, and need not be.
  const bool failed = std::exchange(holds_old_contents_, false) && ::ftruncate(fd_.get(), 0) != 0 &&
                      errno != EINVAL;
  if (!failed) errno = os::write_all(fd_.get(), format::bytes_of(text));
  if (errno != 0) os::throw_errno("cannot write the counts");
}

void CountWriter::begin_run(const event::Events& events) {
  intervals_ = {};
  interval_start_ = {};
  latest_run_.reset();
  if (++runs_begun_ == 1 && settings_.verbosity > 1) {
    for (const event::Event& event : events) {
      if (event::tool_event_of(event)) continue;
      preface_ +=
          fmt::format("{}: {}\n", os::printable(event.name), event::attr_text(event.attr, ": "));
    }
  }
  if (settings_.verbosity > 0 && settings_.averages)
    preface_ += fmt::format("[ run #{} ]\n", runs_begun_);
}

CountText::Rows CountWriter::rows_of(std::vector<Count> counts) const {
  if (!settings_.shows_counts) return {};
  return count::to_rows(std::move(counts), settings_.style.grouping);
}

void CountWriter::write_report(const count::Totals& totals, bool is_last) {
  for (const Count& count : totals.counts) uncertain_ |= count.uncertain;
  std::string text = std::exchange(preface_, {});
  if (settings_.clears) text.insert(0, kClearScreen);
  if (settings_.verbosity > 0 && settings_.shows_counts) text += raw_counts_text(totals.counts);
  if (settings_.intervals) {
    std::vector<Count> counts = totals.counts;
    intervals_.subtract_previous(counts);
    const Clock::duration from = std::exchange(interval_start_, totals.elapsed);
    text += text_.interval(rows_of(std::move(counts)), from, totals.elapsed,
                           from.count() == 0 || settings_.clears);
  }
  if (is_last && settings_.averages) {
    latest_run_ = totals;
  } else if (is_last && (!settings_.intervals || settings_.summary)) {
    text += text_.totals(rows_of(totals.counts), totals.elapsed, totals.cpu_times);
  }
  write(text);
}

void CountWriter::keep_run() {
  if (!latest_run_) return;
  means_.add_run(rows_of(latest_run_->counts));
  run_times_.push_back(latest_run_->elapsed);
}

void CountWriter::write_means() {
  if (runs_kept() != 0 && (!settings_.intervals || settings_.summary))
    write(text_.means(means_.rows(), run_times_));
}

}  // namespace collect::tool
