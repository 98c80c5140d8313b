#pragma once

#include <string>

#include "format/process_records.h"
#include "os/fd.h"

// Finding the files in which a runtime names its generated code.
namespace collect::symbols {

/// /tmp/perf-PID.map. Archives and the cache use the recorded pid, even for a container's map.
std::string jit_map_path(Pid pid);
/// Where archives and the cache keep a process's jitdump, whatever its own path was.
std::string kept_jit_dump_path(Pid pid);

/// Opens only a regular file: anybody can put a link, a FIFO or a device in /tmp.
os::Fd open_regular(const std::string& path, int directory = AT_FDCWD);

/// The name that a running process gives its map in its own /tmp, which has the pid of its own pid
/// namespace.
std::string own_jit_map_name(Pid pid);

/// These look through the process first, and so into its container, and then at the plain path.
os::Fd open_jit_map(Pid pid);
os::Fd open_jit_dump(const format::Mmap& map);

}  // namespace collect::symbols
