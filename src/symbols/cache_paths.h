#pragma once

#include <string>
#include <string_view>

#include "format/metadata.h"
#include "format/process_records.h"

// Where things are in the build-id cache. What has a build id is laid out as perf expects:
//
//   usr/bin/app/ab12.../{elf,debug}        also [vdso]/ID/vdso and [kernel.kallsyms]/ID/kallsyms
//   .build-id/ab/12...                     a link to that folder
//
// .collect has an item for each entry that collect has made, and so may remove again:
//
//   ab12...                                a link to the folder above
//   module-ab12.../symbols                 a kernel module's part of kallsyms
//   file-DEVICE-INODE-CTIME/elf            a binary that has no build id
//   run-HOST-TIME/                         what only one run can name: JIT files by pid, and links
//                                          to the vDSO and to binaries by inode
namespace collect::symbols {

inline constexpr std::string_view kCacheIndex = "/.collect/";

/// ~/.debug; empty if there is no HOME.
std::string cache_folder();

/// Two digits for each byte.
std::string to_hex(std::string_view bytes);
/// "/.build-id/ab/12...", as both the cache and /usr/lib/debug have it.
std::string build_id_link(std::string_view build_id);
/// The path of `leaf`, such as "elf", in the entry of a build id.
std::string cached_file(std::string_view build_id, std::string_view leaf);

std::string module_key(std::string_view build_id);
/// All files of one run have the same. Empty for a recording that does not say when it was made.
std::string run_key(const format::Metadata& metadata);
/// The folder of one of these keys; empty for an empty key.
std::string cached_folder(const std::string& key);
/// Below a run's folder, for a map that has no build id.
std::string path_by_inode(const format::Mmap& map);

}  // namespace collect::symbols
