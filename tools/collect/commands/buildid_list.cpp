#include <fmt/core.h>

#include "commands/subcommands.h"
#include "decode/record_decoder.h"
#include "flags/reading_flags.h"
#include "os/elf_file.h"
#include "symbols/cache_paths.h"
#include "symbols/mapped_file.h"
#include "tasks/describe_kernel.h"
#include "ui/console.h"
#include "ui/replay.h"

namespace collect::tool {
namespace {

/// Each is a path and the bytes of its build id, which are empty if it was not recorded.
using ListedBinaries = std::set<std::pair<std::string, std::string>>;

/// Finds the binaries in which samples were taken. As in perf, their callers do not count.
class SampledBinaries final : public decode::RecordVisitor {
 public:
  void begin(const format::Metadata& metadata) override { metadata_ = &metadata; }

  void on_sample(const decode::SampleView& view) override {
    const tasks::Task* task = view.task();
    if (!view.sample.in_kernel && task == nullptr) return;
    const tasks::AddressSpace& space = view.sample.in_kernel ? view.tasks.kernel() : *task->space;
    const format::Mmap* map = space.find(view.sample.ip);
    if (map == nullptr || !seen_.emplace(space.version, map->start).second) return;
    binaries.emplace(decode::name_of(map), symbols::recorded_build_id(*map, *metadata_));
  }

  ListedBinaries binaries;

 private:
  const format::Metadata* metadata_ = nullptr;
  /// The maps that have been looked at: the version of an address space, and a start in it.
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen_;
};

void print_recorded_ids(const Input& input, bool only_sampled) {
  perfdata::Recording recording = input.open();
  ListedBinaries binaries;
  // A stream or an unfinished file has no list, and only its records have ids.
  if (only_sampled || recording.metadata().build_ids.empty()) {
    SampledBinaries sampled;
    decode::RecordDecoder decoder(sampled);
    Console().warn(replay_with_progress(recording, decoder));
    binaries = std::move(sampled.binaries);
  } else {
    for (const auto& [path, id] : recording.metadata().build_ids) binaries.emplace(path, id.bytes);
  }
  for (const auto& [path, id] : binaries)
    fmt::print("{:<40} {}\n", symbols::to_hex(id), os::printable(path));
}

void print_one_id(const std::string& id, const std::string& owner) {
  if (id.empty()) {
    throw Error(ErrorKind::unsupported, owner + " has no build id",
                "it gets one if it is linked with --build-id");
  }
  fmt::print("{}\n", symbols::to_hex(id));
}

void print_kernel_maps() {
  format::SynthesizedRecords maps{format::Layout(0)};
  if (!tasks::describe_kernel(maps)) {
    throw Error(ErrorKind::permission, "the kernel hides its addresses from this user",
                "run as root, or use -k for the build id alone");
  }
  format::for_each_record(maps.records(), [](format::Bytes record) {
    if (format::header_of(record).type != PERF_RECORD_MMAP2) return;
    const auto decoded = format::decode_process_record(record);
    const format::Mmap* map = decoded ? std::get_if<format::Mmap>(&*decoded) : nullptr;
    if (map == nullptr) return;
    fmt::print("{} {:16x} {:16x} {}\n", symbols::to_hex(map->build_id), map->start,
               map->start + map->length, os::printable(decode::name_of(map)));
  });
}

}  // namespace

int buildid_list(const Words& words) {
  Input input;
  bool only_sampled = false;
  bool kernel = false;
  bool kernel_maps = false;
  Flags flags("buildid-list [OPTIONS] [FILE]",
              "List the build ids of a recording's binaries, or print that of an ELF file.");
  input.add_flags(flags);
  flags.reword("-i", "The recording (default: perf.data), or an ELF file; - is standard input");
  flags.flag("-H,--with-hits", "Only the binaries in which samples were taken", only_sampled);
  flags.flag("-k,--kernel", "The running kernel's build id instead", kernel);
  flags.flag("-m,--kernel-maps", "The ids and addresses of the running kernel and its modules",
             kernel_maps);
  flags.refuse("-v,--verbose", "there is no more to show; `collect cache` lists what is kept");
  if (!input.parse(flags, words)) return 0;

  if (kernel_maps) {
    print_kernel_maps();
  } else if (kernel) {
    print_one_id(tasks::kernel_build_id(), "the running kernel");
  } else if (const auto binary = os::ElfFile::open(input.path)) {
    print_one_id(binary->build_id(), os::quote(input.path));
  } else {
    print_recorded_ids(input, only_sampled);
  }
  return 0;
}

}  // namespace collect::tool
