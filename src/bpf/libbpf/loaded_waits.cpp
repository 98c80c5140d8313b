#include "bpf/libbpf/loaded_waits.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <string_view>

#include "format/bytes.h"
#include "os/fd.h"

namespace collect::bpf {
namespace {

tasks::ThreadSnapshot to_snapshot(const ListedThread& listed) {
  // The letters of /proc, for no bit and then for each bit of the state.
  constexpr std::string_view kLetters = "RSDTtXZPI";
  // For each PERF_REG_X86_* number, its word in struct pt_regs. That lacks four segment registers.
  constexpr std::size_t kMissing = kRegisterWords;
  constexpr auto kWordOfRegister = std::to_array<std::size_t>(
      {10,       5,        11,       12,       13, 14, 4, 19, 16, 18, 17, 20,
       kMissing, kMissing, kMissing, kMissing, 9,  8,  7, 6,  3,  2,  1,  0});

  tasks::ThreadSnapshot thread{.pid = static_cast<Pid>(listed.pid),
                               .tid = static_cast<Tid>(listed.tid),
                               .time = listed.time,
                               .state = kLetters.at(std::bit_width(listed.state & 0xffU))};
  const auto frames =
      std::span(listed.kernel_frames)
          .first(std::min<std::size_t>(listed.kernel_frame_count, kMaxKernelFrames));
  thread.kernel_frames.assign(frames.begin(), frames.end());
  const std::span words(listed.registers);
  if (words[kWordOfRegister.at(tasks::kInstructionPointer)] == 0) return thread;
  for (const std::size_t word : kWordOfRegister) {
    thread.registers.push_back(word != kMissing ? words[word] : 0);
  }
  return thread;
}

class LoadedWaits final : public WaitPrograms {
 public:
  LoadedWaits(bpf_object* object, bpf_link* iterator, bool samples_at_end)
      : object_(object), iterator_(iterator), samples_at_end_(samples_at_end) {}

  [[nodiscard]] bool samples_at_end() const override { return samples_at_end_; }
  void set_stack_output(Cpu cpu, int event_fd) override {
    set_entry("wait_stacks", number(cpu), event_fd);
  }
  void set_site_output(Cpu cpu, int event_fd) override {
    set_entry("wait_sites", number(cpu), event_fd);
  }
  [[nodiscard]] int target_filter() const override {
    return ::bpf_program__fd(::bpf_object__find_program_by_name(object_, "collect_clock"));
  }
  void forget_sites() override { set_entry("wait_file", 0, ++file_); }

  [[nodiscard]] std::vector<tasks::ThreadSnapshot> list_threads() const override {
    const os::Fd listing(::bpf_iter_create(::bpf_link__fd(iterator_)));
    if (!listing) os::throw_errno("cannot list the target's threads");
    format::Buffer bytes;
    for (std::array<std::byte, 16384> chunk{};;) {
      const ssize_t got = ::read(listing.get(), chunk.data(), chunk.size());
      if (got == 0) break;
      // The kernel answers EAGAIN after a million tasks for which nothing was written.
      if (got < 0 && (errno == EAGAIN || errno == EINTR)) continue;
      if (got < 0) os::throw_errno("cannot list the target's threads");
      bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + got);
    }
    std::vector<tasks::ThreadSnapshot> threads;
    for (std::size_t at = 0; at + sizeof(ListedThread) <= bytes.size();
         at += sizeof(ListedThread)) {
      threads.push_back(to_snapshot(format::load<ListedThread>(&bytes[at])));
    }
    return threads;
  }

 private:
  void set_entry(const char* map, int key, int value) const {
    if (::bpf_map_update_elem(::bpf_object__find_map_fd_by_name(object_, map), &key, &value,
                              BPF_ANY) != 0) {
      os::throw_errno("cannot update a BPF map");
    }
  }

  bpf_object* object_;
  bpf_link* iterator_;
  bool samples_at_end_;
  int file_ = 0;
};

}  // namespace

void choose_wait_programs(bpf_object* object, const WaitSettings& settings) {
  const bool wanted = settings.wanted != 0;
  const auto choose = [object](const char* name, bool load) {
    ::bpf_program__set_autoload(::bpf_object__find_program_by_name(object, name), load);
  };
  choose("collect_blocks", wanted);
  choose("collect_woken", wanted && settings.samples_at_end != 0);
  choose("collect_clock", wanted);
  choose("collect_list", wanted);
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, object) {
    if (std::string_view(::bpf_map__name(map)).starts_with("wait_")) {
      ::bpf_map__set_autocreate(map, wanted);
    }
  }
}

std::unique_ptr<WaitPrograms> use_wait_programs(bpf_object* object, bpf_link* iterator,
                                                const WaitSettings& settings) {
  if (settings.wanted == 0) return nullptr;
  return std::make_unique<LoadedWaits>(object, iterator, settings.samples_at_end != 0);
}

}  // namespace collect::bpf
