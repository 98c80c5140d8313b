// Counts the samples in perf.data by thread name.
#include <collect/records.h>

#include <iostream>

int main() try {
  std::map<std::string, int> samples;
  collect::read_recording("perf.data", {.on_sample = [&](const collect::Sample& sample) {
                            ++samples[std::string(sample.thread_name)];
                          }});
  for (const auto& [name, count] : samples) std::cout << count << ' ' << name << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
