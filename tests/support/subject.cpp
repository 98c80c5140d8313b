// A program with known stacks, which the symbol tests build in several ways. Each mode ends in
// getppid calls, but for "clock".

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <ctime>

namespace subject {

/// The call is made here and returns to here, so that no library's frame comes first.
[[gnu::always_inline]] inline long innermost() {
#if defined(__x86_64__)
  long result = SYS_getppid;
  asm volatile("syscall; nop" : "+a"(result) : : "rcx", "r11", "memory");
  return result;
#else
  return ::getppid();
#endif
}

[[gnu::always_inline]] inline long folded() { return innermost() + 1; }

template <class Number>
struct Box {
  [[gnu::noinline]] static Number leaf(int size) {
    // A frame whose size is not fixed takes a harder rule to leave.
    asm volatile("" : : "r"(__builtin_alloca(static_cast<unsigned>(size))) : "memory");
    return folded() + 1;
  }
};

[[noreturn, gnu::noinline]] void finish(int size) { ::_exit(Box<long>::leaf(size) == 0 ? 1 : 0); }

/// Its return address is beyond its end.
[[gnu::noinline]] void ends_in_a_call(int size) { finish(size); }

void on_signal(int size) { finish(size); }

/// Runs generated code twice: before it has a name, and after a line of input.
void generate(bool waits) {
  constexpr unsigned char kCode[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};
  void* code =
      ::mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  std::memcpy(code, kCode, sizeof kCode);
  if (waits) reinterpret_cast<void (*)()>(code)();
  if (waits) std::getchar();
  char path[64];
  std::snprintf(path, sizeof path, "/tmp/perf-%d.map", ::getpid());
  FILE* map = std::fopen(path, "w");
  std::fprintf(map, "%p 100 stale\nnonsense\n%p 10 JS: <b>made\x1b\n", code, code);
  std::fclose(map);
  do {
    reinterpret_cast<void (*)()>(code)();
  } while (waits && ::usleep(20'000) == 0);
}

}  // namespace subject

int main(int argc, char** argv) {
  const auto is = [&](const char* mode) { return argc > 1 && std::strcmp(argv[1], mode) == 0; };
  if (is("signal")) {
    std::signal(SIGUSR1, subject::on_signal);
    std::raise(SIGUSR1);
  } else if (is("clock")) {
    for (long i = 0; i < 20'000'000; ++i) std::time(nullptr);
  } else if (is("jit") || is("late-jit")) {
    subject::generate(is("late-jit"));
  } else if (is("again")) {
    while (::usleep(2000) == 0) subject::Box<long>::leaf(argc);
  } else {
    subject::ends_in_a_call(argc);
  }
  return 0;
}
