// Loads a BPF program that does nothing, and attaches it to nothing. The kernel announces its
// symbol to every profiler, and takes it back when this process ends.

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>

int main() {
  const std::array<bpf_insn, 2> return_zero = {
      {{BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 0}, {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}}};
  bpf_attr attr;
  std::memset(&attr, 0, sizeof attr);
  attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
  attr.insn_cnt = return_zero.size();
  attr.insns = reinterpret_cast<std::uintptr_t>(return_zero.data());
  attr.license = reinterpret_cast<std::uintptr_t>("MIT");
  std::memcpy(attr.prog_name, "idle", sizeof "idle");
  if (::syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr) >= 0) return 0;
  std::perror("cannot load a BPF program");
  return 1;
}
