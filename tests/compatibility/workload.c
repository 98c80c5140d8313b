// What the recordings here are of. It has no C library, so that an archive of it stays small.

#define KEPT __attribute__((noinline))

static inline __attribute__((always_inline)) long call(long number, long a, long b) {
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b) : "rcx", "r11", "memory");
  return number;
}

static volatile char pages[4][4096];

KEPT void touch(int page) { pages[page][4095] = 1; }

KEPT void ask(void) { call(110 /* getppid */, 0, 0); }

KEPT void work(int round) {
  const long nap[2] = {0, 450000000};
  touch(round);
  ask();
  ask();
  call(35 /* nanosleep */, (long)nap, 0);
}

void _start(void) {
  for (int round = 0; round < 4; ++round) work(round);
  call(60 /* exit */, 0, 0);
}
