#include "export/text/sched_history.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/profile/tally.h"
#include "analysis/waits/stack_table.h"
#include "os/text.h"

namespace collect::text {
namespace {

using analysis::SchedTask;

constexpr int kTaskWidth = 30;

/// Such as "sshd[812]" or "worker[815/812]".
std::string task_label(const SchedTask& task) {
  if (task.tid == Tid{0}) return "<idle>";
  const std::string name = task.name.empty() ? fmt::format(":{}", number(task.tid)) : task.name;
  if (number(task.pid) < 0 || task.tid == main_thread(task.pid)) {
    return fmt::format("{}[{}]", name, number(task.tid));
  }
  return fmt::format("{}[{}/{}]", name, number(task.tid), number(task.pid));
}

TextOut& print_milliseconds(TextOut& out, std::uint64_t ns, int width) {
  return (out.number(ns / 1'000'000, width - 4) << '.').number(ns / 1000 % 1000, 3, '0');
}

/// The standard error of a task's mean run, in percent of that mean.
double relative_error_of(const SchedTask& task) {
  if (task.runs < 2 || task.run_ns == 0) return 0;
  const auto runs = static_cast<double>(task.runs);
  const double mean = static_cast<double>(task.run_ns) / runs;
  const double variance = std::max(0.0, task.run_ns_squared - runs * mean * mean) / (runs - 1);
  return 100 * std::sqrt(variance / runs) / mean;
}

}  // namespace

void HistoryPrinter::connect(analysis::SchedTracker::Options& options) {
  if (!style_.rows) return;
  options.on_begin = [this](const format::Metadata& metadata) {
    metadata_ = &metadata;
    // A damaged file may claim any number.
    constexpr std::size_t kMostCpus = 8192;
    if (style_.cpu_columns)
      cpu_columns_ = std::min<std::size_t>(metadata.cpus_available, kMostCpus) + 1;
    symbolizer_.begin(metadata);
  };
  options.on_run = [this](const analysis::SchedTracker::Run& run) { print_run(run); };
  if (style_.wakeups) {
    options.on_wakeup = [this](const auto& stamp, const auto& current, const SchedTask& woken) {
      print_remark(stamp, ' ', current, "awakened: " + task_label(woken));
    };
  }
  if (style_.migrations) {
    options.on_migration = [this](const auto& stamp, const auto& current, const SchedTask& moved,
                                  Cpu from, Cpu to) {
      print_remark(
          stamp, 'm', current,
          fmt::format("migrated: {} cpu {} => {}", task_label(moved), number(from), number(to)));
    };
  }
}

void HistoryPrinter::print_heading() {
  std::string digits;
  for (std::size_t cpu = 0; cpu < cpu_columns_; ++cpu) digits += fmt::format("{:x}", cpu % 16);
  const auto heading = [this](std::string_view start, const std::string& cpus,
                              std::string_view rest, std::string_view state) {
    out_ << start << cpus << (cpus.empty() ? "" : "  ") << rest;
    (out_ << (style_.states ? state : "")).end_row();
  };
  heading("           time    cpu  ", digits,
          "task name                       wait time  sch delay   run time", "  state");
  heading("                        ", std::string(cpu_columns_, ' '),
          "[tid/pid]                          (msec)     (msec)     (msec)", "");
  heading("--------------- ------  ", std::string(cpu_columns_, '-'),
          "------------------------------  ---------  ---------  ---------", "  -----");
}

void HistoryPrinter::start_row(const format::Stamp& stamp, char mark, const std::string& task) {
  if (!std::exchange(has_heading_, true)) print_heading();
  (out_.number(stamp.time / 1'000'000'000, 8) << '.').number(stamp.time / 1000 % 1'000'000, 6, '0');
  (out_ << " [").number(number(stamp.cpu), 4, '0') << "]  ";
  for (std::size_t cpu = 0; cpu < cpu_columns_; ++cpu)
    out_ << (std::cmp_equal(cpu, number(stamp.cpu)) ? mark : ' ');
  (out_ << (cpu_columns_ == 0 ? "" : "  ")).outside(task, -kTaskWidth);
}

void HistoryPrinter::print_run(const analysis::SchedTracker::Run& run) {
  format::Stamp stamp = run.view.sample.stamp;
  stamp.cpu = decode::cpu_of(metadata_->events[run.view.event], stamp);
  start_row(stamp, run.task.tid == Tid{0} ? 'i' : 's', task_label(run.task));
  for (const std::uint64_t ns : {run.wait_ns, run.delay_ns, run.run_ns}) {
    print_milliseconds(out_ << ' ', ns, 10);
  }
  if (style_.states) out_ << "      " << run.state;
  if (style_.next_tasks) (out_ << "  next: ").outside(task_label(run.next));
  if (!run.view.sample.callchain.empty() && run.task.tid != Tid{0}) print_stack(run.view);
  out_.end_row();
}

void HistoryPrinter::print_stack(const decode::SampleView& view) {
  if (style_.most_frames == 0) return;
  std::span<const symbols::Frame> frames = symbolizer_.stack(view);
  frames = frames.subspan(analysis::scheduler_frames_in(frames, symbolizer_));
  std::string_view separator = "    ";
  for (const symbols::Frame& frame : frames.first(std::min(frames.size(), style_.most_frames))) {
    (out_ << std::exchange(separator, " <- ")).outside(symbolizer_.function(frame.function).name);
  }
}

void HistoryPrinter::print_remark(const format::Stamp& stamp, char mark, const SchedTask& current,
                                  const std::string& remark) {
  constexpr int kFiguresWidth = 35;
  start_row(stamp, mark, task_label(current));
  out_.padded("", kFiguresWidth).outside(remark).end_row();
}

void HistoryPrinter::print_tasks(const analysis::SchedTracker& tracker, bool exited) {
  for (const SchedTask& task : tracker.tasks()) {
    if (task.tid == Tid{0} || task.runs == 0 || task.has_exited != exited) continue;
    out_.outside(task_label(task), kTaskWidth).number(number(task.parent), 8).number(task.runs, 11);
    print_milliseconds(out_ << ' ', task.run_ns, 12);
    print_milliseconds(out_ << ' ', task.shortest_run_ns, 10);
    print_milliseconds(out_ << ' ', task.run_ns / task.runs, 11);
    print_milliseconds(out_ << ' ', task.longest_run_ns, 11);
    (out_ << fmt::format("{:8.2f}{:8}", relative_error_of(task), task.migrations)).end_row();
  }
}

void HistoryPrinter::print_summary(const analysis::SchedTracker& tracker) {
  const auto row = [this](std::string_view text) { (out_ << text).end_row(); };
  row("\nRuntime summary");
  row("                          comm  parent   sched-in     run-time    min-run     avg-run     "
      "max-run  stddev  migrations");
  row("                                          (count)       (msec)     (msec)      (msec)      "
      " (msec)       %");
  row(std::string(117, '-'));
  print_tasks(tracker, false);
  row("\nTerminated tasks:");
  print_tasks(tracker, true);

  row("\nIdle stats:");
  for (const auto& [cpu, ns] : tracker.idle_ns()) {
    print_milliseconds((out_ << "    CPU ").number(number(cpu), 2) << " idle for ", ns, 10);
    row(fmt::format("  msec  ({:6.2f}%)", analysis::percent(ns, tracker.duration_ns())));
  }
  std::uint64_t tasks = 0;
  std::uint64_t switches = 0;
  std::uint64_t run_ns = 0;
  for (const SchedTask& task : tracker.tasks()) {
    switches += task.runs;
    if (task.tid == Tid{0} || task.runs == 0) continue;
    ++tasks;
    run_ns += task.run_ns;
  }
  row(fmt::format("\n    Total number of unique tasks: {}", tasks));
  row(fmt::format("Total number of context switches: {}", switches));
  print_milliseconds(out_ << "           Total run time (msec): ", run_ns, 5).end_row();
  print_milliseconds(out_ << "    Total scheduling time (msec): ", tracker.duration_ns(), 5)
      .end_row();
}

}  // namespace collect::text
