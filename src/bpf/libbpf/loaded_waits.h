#pragma once

#include <bpf/libbpf.h>

#include <memory>

#include "bpf/wait_programs.h"
#include "bpf/wait_settings.h"

namespace collect::bpf {

/// Before the object is loaded: switches the programs and maps of programs/waits.h on or off.
void choose_wait_programs(bpf_object* object, const WaitSettings& settings);

/// After it is attached. `iterator` is the link of collect_list. Both must outlive the result.
std::unique_ptr<WaitPrograms> use_wait_programs(bpf_object* object, bpf_link* iterator,
                                                const WaitSettings& settings);

}  // namespace collect::bpf
