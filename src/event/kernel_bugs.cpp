#include "event/kernel_bugs.h"

#include <collect/error.h>
#include <elf.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <filesystem>

#include "event/configure.h"
#include "event/open.h"
#include "format/record.h"
#include "os/files.h"
#include "os/mapping.h"
#include "os/text.h"

namespace collect::event {
namespace {

using Version = std::pair<int, int>;

/// The first release that is known to have neither bug.
constexpr Version kFixed{7, 3};

Version running_version() {
  utsname system{};
  ::uname(&system);
  const auto parts = os::split(system.release, '.');
  const auto leading_number = [&](std::size_t index) {
    const std::string_view part = index < parts.size() ? parts[index] : "";
    return os::parse_integer<int>(part.substr(0, part.find_first_not_of("0123456789"))).value_or(0);
  };
  return {leading_number(0), leading_number(1)};
}

/// Runs `action` while the events watch this thread, and returns the records that they wrote to one
/// shared ring. Returns none if the events cannot be opened.
format::Buffer records_during(std::span<const perf_event_attr> attrs, auto&& action) {
  std::vector<os::Fd> fds;
  for (const perf_event_attr& attr : attrs) {
    if (!fds.emplace_back(open_attr(attr, {kOwnThread}))) return {};
  }
  const auto ring = os::Mapping::shared(fds[0].get(), 2 * os::page_size(), true);
  if (!ring) return {};
  for (const os::Fd& fd : std::span(fds).subspan(1)) {
    if (::ioctl(fd.get(), PERF_EVENT_IOC_SET_OUTPUT, fds[0].get()) != 0) return {};
  }
  for (const os::Fd& fd : fds) set_enabled(fd.get(), true);
  action();
  for (const os::Fd& fd : fds) set_enabled(fd.get(), false);
  // The tail is never advanced, so the records do not wrap.
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring.bytes().data());
  const auto head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  const auto records = ring.bytes().subspan(os::page_size(), head);
  return {records.begin(), records.end()};
}

/// A file that is just enough of an ELF file for the kernel to find a build id in it. Its device's
/// major number is 0, so a perf that gets the leaked flag sees an empty id, and comes to no harm.
os::Fd file_with_build_id() {
  struct {
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    ElfW(Nhdr) note;
    std::array<char, 4> owner;
    std::array<char, 20> id;
    /// Some kernels pass over a note that ends exactly where its segment does.
    std::array<char, 20> padding;
  } image{};
  std::memcpy(image.header.e_ident, ELFMAG, SELFMAG);
  image.header.e_ident[EI_CLASS] = sizeof(long) == 8 ? ELFCLASS64 : ELFCLASS32;
  image.header.e_type = ET_DYN;
  image.header.e_phoff = sizeof image.header;
  image.header.e_phentsize = sizeof image.segment;
  image.header.e_phnum = 1;
  image.segment.p_type = PT_NOTE;
  image.segment.p_offset = sizeof image.header + sizeof image.segment;
  image.segment.p_filesz = sizeof image - image.segment.p_offset;
  image.note = {sizeof image.owner, sizeof image.id, NT_GNU_BUILD_ID};
  image.owner = {"GNU"};
  image.id.fill(1);
  os::Fd file(::memfd_create("collect-build-id-test", MFD_CLOEXEC));
  if (file && os::write_all(file.get(), std::as_bytes(std::span(&image, 1))) != 0) return {};
  return file;
}

/// Whether tasks can be in both cgroups, which is when one holds the other. No cgroup means all.
bool cgroups_overlap(const Event& a, const Event& b) {
  if (!a.cgroup || !b.cgroup) return true;
  const auto path = [](const os::Fd& directory) {
    std::error_code unknown;
    return std::filesystem::read_symlink(os::path_of(directory.get()), unknown).string() + "/";
  };
  const std::string first = path(*a.cgroup);
  const std::string second = path(*b.cgroup);
  return first.starts_with(second) || second.starts_with(first);
}

bool can_sample_same_hit(const Event& a, const Event& b) {
  if (!samples_software_counter(a) || !samples_software_counter(b)) return false;
  const bool same_mode = (!a.attr.exclude_user && !b.attr.exclude_user) ||
                         (!a.attr.exclude_kernel && !b.attr.exclude_kernel);
  const bool same_cpu = !a.cpus || !b.cpus || !os::intersect(*a.cpus, *b.cpus).empty();
  return a.attr.config == b.attr.config && same_mode && same_cpu && cgroups_overlap(a, b);
}

}  // namespace

bool shares_software_samples() {
  const Version version = running_version();
  if (version >= kFixed) return false;
  perf_event_attr attr = dummy_attr();
  attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  attr.sample_period = 1;
  attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ADDR;
  const auto page = os::Mapping::anonymous(os::page_size());
  volatile std::byte* const address = page.bytes().data();
  const format::Buffer records =
      records_during(std::array{attr, attr}, [&] { *address = std::byte{1}; });

  // The ids in the two samples of that one fault.
  std::vector<std::uint64_t> ids;
  format::for_each_record(records, [&](format::Bytes record) {
    if (format::header_of(record).type == PERF_RECORD_SAMPLE &&
        format::load<std::uint64_t>(&record[16]) == reinterpret_cast<std::uintptr_t>(address)) {
      ids.push_back(format::load<std::uint64_t>(&record[8]));
    }
  });
  return ids.size() < 2 ? version >= Version{6, 3} : ids[0] == ids[1];
}

bool leaks_build_id_flag() {
  if (running_version() >= kFixed) return false;
  // A data mapping, since few other listeners ask for those.
  perf_event_attr plain = dummy_attr();
  plain.mmap_data = plain.mmap2 = 1;
  perf_event_attr with_id = plain;
  with_id.build_id = 1;
  const os::Fd file = file_with_build_id();
  if (!file) return true;
  // Whichever way the kernel walks its list, a plain listener comes after the one that wants ids.
  const format::Buffer records = records_during(std::array{plain, with_id, plain}, [&] {
    os::Mapping::shared(file.get(), os::page_size(), false);
  });
  int flagged = 0;
  format::for_each_record(records, [&](format::Bytes record) {
    const perf_event_header header = format::header_of(record);
    if (header.type == PERF_RECORD_MMAP2 && (header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
      ++flagged;
    }
  });
  return flagged != 1;
}

void refuse_shared_samples(const Events& events) {
  for (auto first = events.begin(); first != events.end(); ++first) {
    const auto second = std::find_if(first + 1, events.end(), [&](const Event& other) {
      return can_sample_same_hit(*first, other);
    });
    if (second == events.end()) continue;
    if (!shares_software_samples()) return;
    throw Error(ErrorKind::unsupported,
                fmt::format("{} and {} sample the same software counter, and a bug in this kernel "
                            "would give one of them the samples of both",
                            os::quote(first->name), os::quote(second->name)),
                "use one of them at a time, or make one :u and the other :k, or use a tracepoint "
                "(exceptions:page_fault_user, sched:sched_switch); Linux 7.3 has the fix");
  }
}

}  // namespace collect::event
