// Stands in for the folder libbpf in a build with COLLECT_BPF off.

#include "bpf/programs.h"

#include "bpf/enum_values.h"

namespace collect::bpf {

std::unique_ptr<Programs> load_programs(Plan& /*plan*/, Settings /*settings*/) {
  throw Error(ErrorKind::unsupported, "this build has no BPF programs",
              "on x86-64, build with the CMake option COLLECT_BPF");
}

void look_up_in_kernel(EnumValues& /*values*/) {}

}  // namespace collect::bpf
