// Receives this process's own system calls as samples, in time order.
#include <collect/collector.h>
#include <unistd.h>

#include <iostream>

int main() try {
  collect::Options options;
  options.events = {{"syscalls:sys_enter_getppid"}};
  options.target.processes = {collect::Pid{::getpid()}};
  options.output.enabled = false;

  collect::Receivers receivers;
  receivers.records.on_sample = [](const collect::Sample& sample) {
    std::cout << sample.time << ' ' << sample.event_name << '\n';
  };
  collect::Collector collector(options, receivers);
  collector.start();
  for (int i = 0; i < 100; ++i) ::getppid();
  collector.stop();
  return collector.wait().error ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
