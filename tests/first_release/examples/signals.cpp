// Takes a signal at every 100th page fault, three times over.
#include <collect/overflow.h>

#include <atomic>
#include <iostream>
#include <vector>

int main() try {
  std::atomic<int> signals = 0;
  collect::OverflowOptions options{.event = "page-faults", .period = 100};
  options.open.signal = SIGRTMIN;
  options.open.context = &signals;
  options.open.handler = [](const collect::Overflow& overflow) {
    ++*static_cast<std::atomic<int>*>(overflow.context);
  };
  const collect::OverflowEvent faults(options);
  faults.refresh(3);
  std::vector<std::vector<char>> memory;
  while (signals < 3) memory.emplace_back(4096);
  std::cout << signals << " signals\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
