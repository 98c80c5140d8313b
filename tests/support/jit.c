// A JIT compiler in small, which logs to a jitdump. Each of its functions calls getppid once:
// "first" before and after it is moved, and then "second" at the address that "first" has left.

#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { LOAD = 0, MOVE = 1, DEBUG_INFO = 2 };

static const unsigned char kCode[] = {0xb8, SYS_getppid, 0, 0, 0, 0x0f, 0x05, 0xc3};

static void log_record(FILE* dump, uint32_t kind, const uint64_t* words, size_t count,
                       const char* name) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t time = now.tv_sec * 1000000000ULL + now.tv_nsec;
  const uint32_t header[] = {kind, 16 + 8 * count + (name ? strlen(name) + 1 + sizeof kCode : 0)};
  fwrite(header, sizeof header, 1, dump);
  fwrite(&time, sizeof time, 1, dump);
  fwrite(words, 8, count, dump);
  if (name) fwrite(name, strlen(name) + 1, 1, dump);
  if (name) fwrite(kCode, sizeof kCode, 1, dump);
  fflush(dump);
}

static void call(uint64_t address) {
  memcpy((void*)address, kCode, sizeof kCode);
  ((void (*)(void))address)();
}

int main(void) {
  char path[64];
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  FILE* dump = fopen(path, "w+");
  const uint32_t header[10] = {0x4a695444, 1, sizeof header, 62, 0, getpid()};
  fwrite(header, sizeof header, 1, dump);
  mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
  const uint64_t here = (uint64_t)mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const uint64_t there = here + 64;
  const uint64_t task = getpid() * 0x100000001ULL;

  log_record(dump, DEBUG_INFO, (uint64_t[]){here, 0}, 2, NULL);
  log_record(dump, LOAD, (uint64_t[]){task, here, here, sizeof kCode, 1}, 5, "first");
  call(here);
  log_record(dump, MOVE, (uint64_t[]){task, there, here, there, sizeof kCode, 1}, 6, NULL);
  call(there);
  log_record(dump, LOAD, (uint64_t[]){task, here, here, sizeof kCode, 2}, 5, "second");
  call(here);
  return 0;
}
