#include "symbols/touched_maps.h"

#include <collect/error.h>

#include <array>
#include <map>

#include "decode/record_decoder.h"
#include "symbols/held_files.h"
#include "symbols/mapped_file.h"

namespace collect::symbols {
namespace {

class TouchedMaps final : public decode::RecordVisitor {
 public:
  void begin(const format::Metadata& metadata) override { metadata_ = &metadata; }

  void on_sample(const decode::SampleView& view) override {
    const tasks::Task* task = view.task();
    const auto touch_frame = [&](std::uint64_t address, bool in_kernel) {
      if (in_kernel) {
        touch(view.tasks.kernel(), address);
      } else if (task != nullptr && !touch(*task->space, address) && task->space_before_exec) {
        touch(*task->space_before_exec, address);
      }
    };
    touch_frame(view.sample.ip, view.sample.in_kernel);
    view.for_each_frame(touch_frame);
    constexpr std::uint64_t kOtherAddresses = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_BRANCH_STACK;
    if (task == nullptr || !(metadata_->events[view.event].attr.sample_type & kOtherAddresses)) {
      return;
    }
    touch_all(*task->space);
    if (task->space_before_exec) touch_all(*task->space_before_exec);
  }

  std::vector<format::Mmap> take() {
    std::vector<format::Mmap> maps;
    maps.reserve(maps_.size());
    for (auto& [key, map] : maps_) maps.push_back(std::move(map));
    return maps;
  }

 private:
  /// A map of one version of an address space, which has been added already.
  struct Recent {
    std::uint64_t version = 0;
    std::uint64_t start = 0;
    std::uint64_t length = 0;
  };

  /// Returns whether anything is mapped there.
  bool touch(const tasks::AddressSpace& space, std::uint64_t address) {
    Recent& recent = recent_[((address >> 16) + space.version * 67) % recent_.size()];
    if (recent.version == space.version && address - recent.start < recent.length) return true;
    const format::Mmap* map = space.find(address);
    if (map == nullptr) return false;
    recent = {space.version, map->start, map->length};
    add(*map);
    if (kind_of(*map) != MapKind::generated_code) return true;
    for (const auto& [start, other] : space.maps) {
      if (kind_of(*other) == MapKind::jit_dump) add(*other);
    }
    return true;
  }

  void touch_all(const tasks::AddressSpace& space) {
    std::uint64_t& recent = recent_spaces_[space.version % recent_spaces_.size()];
    if (std::exchange(recent, space.version) == space.version) return;
    for (const auto& [start, map] : space.maps) add(*map);
  }

  void add(format::Mmap map) {
    if (kind_of(map) == MapKind::other) return;
    map.build_id = recorded_build_id(map, *metadata_);
    std::string key = file_key(map);
    maps_.insert_or_assign(std::move(key), std::move(map));
  }

  const format::Metadata* metadata_ = nullptr;
  std::array<Recent, 4096> recent_{};
  std::array<std::uint64_t, 1024> recent_spaces_{};
  std::map<std::string, format::Mmap> maps_;
};

}  // namespace

std::vector<format::Mmap> find_touched_maps(perfdata::Recording& recording) {
  TouchedMaps touched;
  decode::RecordDecoder decoder(touched);
  try {
    recording.replay(decoder);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::damaged) throw;
  }
  return touched.take();
}

}  // namespace collect::symbols
