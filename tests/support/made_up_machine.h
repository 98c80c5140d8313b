#pragma once

#include "event/resolver.h"
#include "support/temp_dir.h"

namespace collect::test {

/// A sysfs and tracefs of a machine with two kinds of core and two memory controllers.
class MadeUpMachine {
 public:
  MadeUpMachine() {
    add_pmu("cpu_core", 4, "cpus", "0-3");
    add_pmu("cpu_atom", 10, "cpus", "4-7");
    add_pmu("uncore_imc_0", 20, "cpumask", "0");
    add_pmu("uncore_imc_1", 21, "cpumask", "0");
    root_.write("bus/event_source/devices/cpu_core/events/mem-loads",
                "event=0xcd,umask=0x1,ldlat=3");
    root_.write("bus/event_source/devices/cpu_core/events/open-ended", "event=0x1,umask=?");
    root_.write("events/sched/sched_switch/id", "300");
    root_.write("events/sched/sched_wakeup/id", "301");
    root_.write("events/probes/any/id", "900");
    pmus_ = event::list_pmus(root_.path());
  }

  event::Events resolve(const std::string& text) {
    const auto add_probe = [](const event::EventSyntax&) {
      return event::Tracepoint{"probes", "any"};
    };
    return event::Resolver(pmus_, tracefs_, add_probe).resolve({text});
  }

 private:
  void add_pmu(const std::string& name, int type, const std::string& cpu_file,
               const std::string& cpus) {
    const std::string directory = "bus/event_source/devices/" + name + "/";
    root_.write(directory + "type", std::to_string(type));
    root_.write(directory + cpu_file, cpus);
    root_.write(directory + "format/event", "config:0-7,32-35");
    root_.write(directory + "format/umask", "config:8-15");
    root_.write(directory + "format/edge", "config:18");
    root_.write(directory + "format/ldlat", "config1:0-15");
    root_.write(directory + "events/stalls", "event=0x9");
  }

  TempDir root_;
  event::Tracefs tracefs_{os::Fd::open(root_.path(), O_PATH)};
  std::vector<event::Pmu> pmus_;
};

}  // namespace collect::test
