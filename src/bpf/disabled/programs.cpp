// Stands in for libbpf/programs.cpp in a build with COLLECT_BPF off.

#include "bpf/programs.h"

namespace collect::bpf {

std::unique_ptr<Programs> load_programs(Plan& /*plan*/, Settings /*settings*/) {
  throw Error(ErrorKind::unsupported, "this build has no BPF programs",
              "on x86-64, build with the CMake option COLLECT_BPF");
}

}  // namespace collect::bpf
