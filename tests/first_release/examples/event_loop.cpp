// Records into perf.data from its own event loop, and stops once it has seen five sleeps.
#include <collect/collector.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>

int main() try {
  collect::Options options;
  options.events = {{"syscalls:sys_enter_clock_nanosleep"}};
  options.target.threads = {collect::Tid{::gettid()}};

  int seen = 0;
  collect::Collector collector(options, {{.on_sample = [&](const collect::Sample&) { ++seen; }}});
  collector.start();
  for (int i = 0; i < 5; ++i) ::usleep(1000);

  pollfd news{collector.fd(), POLLIN, 0};
  while (!collector.finished() && ::poll(&news, 1, -1) > 0) {
    collector.dispatch();
    for (const std::string& note : collector.take_notes()) std::cerr << note << '\n';
    if (seen == 5) collector.stop();
  }
  std::cout << collector.wait().total.samples.recorded << " recorded\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
