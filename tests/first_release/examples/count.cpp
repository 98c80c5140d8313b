// Counts getppid calls, but only those between a getuid and a getgid.
#include <collect/counter.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <iostream>

int main() try {
  collect::CountOptions options;
  options.events = {{"syscalls:sys_enter_getppid/name=inner/"},
                    {"syscalls:sys_enter_getuid/on=inner/"},
                    {"syscalls:sys_enter_getgid/off=inner/"}};
  options.target.threads = {collect::Tid{::gettid()}};
  collect::Counter counter(options);
  counter.start();
  for (const long call : {SYS_getppid, SYS_getuid, SYS_getppid, SYS_getgid, SYS_getppid}) {
    ::syscall(call);
  }
  const collect::Count inner = counter.read().front();
  std::cout << inner.raw << " in " << inner.windows.value_or(0) << " window\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
