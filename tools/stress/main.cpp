#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <array>
#include <chrono>

#include "workloads.h"

namespace collect::stress {
namespace {

struct Workload {
  const char* name;
  std::uint64_t (*run)(const Load&);
  const char* purpose;
};

constexpr std::array kWorkloads = {
    Workload{"syscalls", syscalls, "The threads share the events and make them flat out"},
    Workload{"opens", opens, "The events are opens of distinct 200-byte paths that do not exist"},
    Workload{"busy", busy, "The same, but the threads are already runnable at the gate"},
    Workload{"grow", growing, "Threads start over --ms; then each makes its share on every CPU"},
    Workload{"threads", thread_churn, "One short-lived thread after another"},
    Workload{"forks", fork_churn, "One short-lived child after another; --threads counts them"},
    Workload{"stagger", staggered_exits, "The threads exit one by one over --ms"},
    Workload{"faults", page_faults, "The events are page faults in stress_touch_page"},
    Workload{"spin", spin, "The threads run stress_hot_function for --ms"},
    Workload{"calls", calls, "The threads call stress_probe_target; then as many children do"},
    Workload{"windows", windows, "Each of --events is getuid, 3 getppid, getgid, 5 getppid"},
    Workload{"parse", parse, "Each of --events is 3 page faults in stress_parse, and 5 outside it"},
    Workload{"relay", relay, "Each thread starts a successor and exits; the events take --ms"},
    Workload{"renames", renames, "A thread names itself job-N before event number N"},
    Workload{"plugins", plugins, "Loads, calls and unloads two libraries in turn, --threads times"},
    Workload{"pipe", ping_pong, "Two processes on one CPU pass a byte there and back"},
    Workload{"timers", timers, "The events are timer wake-ups, on a CPU that floods with calls"},
    Workload{"mixed", mixed, "Each of --events has system calls, switches, forks and interrupts"},
    Workload{"lock-sleep", sleeping_holder, "For --ms, waiter waits for a lock; holder sleeps"},
    Workload{"lock-compute", computing_holder, "The same, but holder computes"},
    Workload{"lock-sync", syncing_holder, "The same, but holder syncs a file in this folder"},
    Workload{"lock-preempted", preempted_holder, "The same, but hog keeps holder off its CPU"},
    Workload{"chain", process_chain, "client calls through --threads processes; the last sleeps"},
    Workload{"condition", condition_variable, "consumer waits for items that producer computes"},
    Workload{"hog", cpu_hog, "hog keeps victim off their CPU for most of --ms"},
    Workload{"sleeper", timer_sleeps, "sleeper's timers interrupt bystander, for --ms"},
    Workload{"pool", idle_workers, "The threads wait for jobs, which come 100 times a second"},
    Workload{"requests", requests, "Calls stress_request over --ms; three of the calls are slow"},
};

int run(int argc, char** argv) {
  CLI::App app("Workloads with a known number of events, by default getppid system calls.");
  Load load;
  bool report = false;
  app.add_option("-n,--events", load.events, "Events in all")->capture_default_str();
  app.add_option("-t,--threads", load.threads, "Threads")
      ->check(CLI::PositiveNumber)
      ->capture_default_str();
  app.add_option("--ms", load.milliseconds, "Milliseconds")->capture_default_str();
  app.add_option("--lifetime-us", load.lifetime_us, "How long each thread of a relay lives")
      ->capture_default_str();
  app.add_option("--plugin-dir", load.plugin_directory,
                 "Where the build put libstress_first.so and libstress_second.so");
  app.add_option("--slow-ms", load.slow_milliseconds, "How long each slow request takes")
      ->capture_default_str();
  app.add_flag("--schedstat", load.schedstat,
               "Each thread of a workload of waits prints its running and runnable nanoseconds");
  app.add_flag("--gate", load.gate, "Print 'ready' and wait for a line of input before the events");
  app.add_flag("--report", report, "Print the number of events, and the seconds taken");
  app.require_subcommand(1)->fallthrough();
  for (const Workload& workload : kWorkloads) {
    app.add_subcommand(workload.name, workload.purpose)->callback([&, run = workload.run] {
      const auto start = std::chrono::steady_clock::now();
      const std::uint64_t events = run(load);
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      if (report) fmt::print("{} events in {:.4f} s\n", events, time.count());
    });
  }
  CLI11_PARSE(app, argc, argv);
  return 0;
}

}  // namespace
}  // namespace collect::stress

int main(int argc, char** argv) {
  try {
    return collect::stress::run(argc, argv);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 1;
  }
}
