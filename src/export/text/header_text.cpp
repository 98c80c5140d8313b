#include "export/text/header_text.h"

#include <fmt/core.h>

#include <array>
#include <ctime>

#include "decode/time_of_day.h"
#include "event/attr_text.h"
#include "format/decoder.h"
#include "os/text.h"

namespace collect::text {
namespace {

/// Writes the lines of each feature. A kept feature's body comes straight from the file, so every
/// loop over it also ends with its bytes.
class HeaderLines {
 public:
  HeaderLines(const format::Metadata& metadata, bool extended);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  using Strings = std::vector<std::string>;

  /// By number, as perf calls them.
  static constexpr std::string_view kFeatureNames =
      "- TRACING_DATA BUILD_ID HOSTNAME OSRELEASE VERSION ARCH NRCPUS CPUDESC CPUID TOTAL_MEM "
      "CMDLINE EVENT_DESC CPU_TOPOLOGY NUMA_TOPOLOGY BRANCH_STACK PMU_MAPPINGS GROUP_DESC AUXTRACE "
      "STAT CACHE SAMPLE_TIME MEM_TOPOLOGY CLOCKID DIR_FORMAT BPF_PROG_INFO BPF_BTF COMPRESSED "
      "CPU_PMU_CAPS CLOCK_DATA HYBRID_TOPOLOGY PMU_CAPS";

  template <class... Values>
  void line(fmt::format_string<Values...> layout, Values&&... values) {
    text_ += "# " + os::printable(fmt::format(layout, std::forward<Values>(values)...)) + "\n";
  }

  std::string take_string() { return in_.text(in_.u32()); }
  /// Reads a count, and then that many items.
  Strings take_list(auto&& take_item) {
    Strings items;
    for (std::uint32_t count = in_.u32(); count > 0 && !in_.overrun(); --count)
      items.push_back(take_item());
    return items;
  }
  Strings take_strings() {
    return take_list([this] { return take_string(); });
  }
  void add_each(const Strings& items, std::string_view label = "") {
    for (const std::string& item : items) line("{}{}", label, item);
  }

  void add_start();
  void add_feature(std::string_view name);
  void add_events();
  void add_groups();
  void add_sample_times();
  void add_clock();
  void add_pmu_feature(std::string_view name);
  std::string take_capabilities();
  void add_topology(std::string_view name);
  void add_cpus();
  void add_numa_nodes();
  void add_memory_nodes();

  const format::Metadata& metadata_;
  /// Over the body of the feature in hand.
  format::Decoder in_{{}};
  std::string text_;
};

HeaderLines::HeaderLines(const format::Metadata& metadata, bool extended) : metadata_(metadata) {
  line("========");
  add_start();
  std::string missing;
  const std::vector<std::string_view> names = os::split(kFeatureNames, ' ');
  for (unsigned number = 1; number < names.size(); ++number) {
    const std::string_view name = names[number];
    const auto found = metadata.stored.features.find(number);
    if (found == metadata.stored.features.end()) {
      (missing += name) += ' ';
      continue;
    }
    in_ = format::Decoder(found->second);
    if (!name.ends_with("_TOPOLOGY") && name != "CACHE") {
      add_feature(name);
    } else if (extended) {
      add_topology(name);
    } else {
      line("{} info available, use -I to display", name);
    }
  }
  const bool is_stream = metadata.stored.data_offset == 0;
  if (!is_stream) line("missing features: {}", missing);
  line("========");
  text_ += "#\n";
}

void HeaderLines::add_start() {
  const format::StoredHeader& stored = metadata_.stored;
  const std::time_t modified = stored.modified;
  std::tm fields{};
  ::localtime_r(&modified, &fields);
  std::array<char, 64> date{};
  std::strftime(date.data(), date.size(), "%a %b %e %T %Y", &fields);
  line("captured on    : {}", date.data());
  line("header version : 1");
  line("data offset    : {}", stored.data_offset);
  line("data size      : {}", stored.data_size);
  line("feat offset    : {}", stored.data_offset + stored.data_size);
}

void HeaderLines::add_feature(std::string_view name) {
  if (name == "HOSTNAME") line("hostname : {}", metadata_.host_name);
  if (name == "OSRELEASE") line("os release : {}", metadata_.kernel_release);
  if (name == "VERSION") line("perf version : {}", metadata_.writer_version);
  if (name == "ARCH") line("arch : {}", metadata_.architecture);
  if (name == "NRCPUS") {
    line("nrcpus online : {}", metadata_.cpus_online);
    line("nrcpus avail : {}", metadata_.cpus_available);
  }
  if (name == "CPUDESC") line("cpudesc : {}", metadata_.cpu_model);
  if (name == "CPUID") line("cpuid : {}", metadata_.cpu_id);
  if (name == "TOTAL_MEM") line("total memory : {} kB", metadata_.memory_kib);
  if (name == "CMDLINE") line("cmdline : {} ", os::join(metadata_.command_line, " "));
  if (name == "EVENT_DESC") add_events();
  if (name == "BRANCH_STACK") line("contains samples with branch stack");
  if (name == "GROUP_DESC") add_groups();
  if (name == "AUXTRACE") line("contains AUX area data (e.g. instruction trace)");
  if (name == "STAT") line("contains stat data");
  if (name == "SAMPLE_TIME") add_sample_times();
  if (name == "CLOCKID") line("clockid frequency: {} MHz", in_.u64() * 1000);
  if (name == "DIR_FORMAT") line("directory data version : {}", in_.u64());
  if (name == "CLOCK_DATA") add_clock();
  if (name == "COMPRESSED") {
    const auto words = in_.take<std::array<std::uint32_t, 4>>();
    line("compressed : {}, level = {}, ratio = {}", words[1] == 1 ? "Zstd" : "Unknown", words[2],
         words[3]);
  }
  add_pmu_feature(name);
}

void HeaderLines::add_events() {
  for (const format::EventDescription& each : metadata_.events) {
    Strings ids;
    for (const auto& [id, cpu] : each.ids) ids.push_back(std::to_string(id));
    line("event : name = {}, {}, {}", each.name,
         ids.empty() ? "" : ", id = { " + os::join(ids, ", ") + " }",
         event::attr_text(each.attr, " = "));
  }
}

void HeaderLines::add_groups() {
  for (const format::GroupDescription& group : metadata_.groups)
    line("group: {}", group_text(metadata_, group));
}

void HeaderLines::add_sample_times() {
  const auto [first, last] = in_.take<std::array<std::uint64_t, 2>>();
  line("time of first sample : {}.{:06}", first / 1'000'000'000, first % 1'000'000'000 / 1000);
  line("time of last sample : {}.{:06}", last / 1'000'000'000, last % 1'000'000'000 / 1000);
  line("sample duration : {:10.3f} ms", static_cast<double>(last - first) / 1e6);
}

void HeaderLines::add_clock() {
  if (!metadata_.clock) return;
  const format::ClockReference& clock = *metadata_.clock;
  const char* name = clock.clock == CLOCK_MONOTONIC       ? "monotonic"
                     : clock.clock == CLOCK_MONOTONIC_RAW ? "monotonic_raw"
                     : clock.clock == CLOCK_REALTIME      ? "realtime"
                     : clock.clock == CLOCK_BOOTTIME      ? "boottime"
                     : clock.clock == CLOCK_TAI           ? "tai"
                                                          : "(not found)";
  line("clockid: {} ({})", name, clock.clock);
  line("reference time: {} = {}.{:06} (TOD) = {}.{:09} ({})",
       decode::format_wall_time(clock.wall_ns, 6), clock.wall_ns / 1'000'000'000,
       clock.wall_ns % 1'000'000'000 / 1000, clock.clock_ns / 1'000'000'000,
       clock.clock_ns % 1'000'000'000, name);
}

void HeaderLines::add_pmu_feature(std::string_view name) {
  if (name == "PMU_MAPPINGS") {
    const Strings pmus = take_list([this] {
      const std::uint32_t type = in_.u32();
      return fmt::format("{} = {}", take_string(), type);
    });
    line("pmu mappings: {}", pmus.empty() ? "not available" : os::join(pmus, ", "));
  } else if (name == "CPU_PMU_CAPS") {
    line("cpu pmu capabilities: {}", take_capabilities());
  } else if (name == "PMU_CAPS") {
    add_each(take_list([this] {
      const std::string capabilities = take_capabilities();
      return take_string() + " pmu capabilities: " + capabilities;
    }));
  }
}

std::string HeaderLines::take_capabilities() {
  const Strings pairs = take_list([this] {
    const std::string key = take_string();
    return key + "=" + take_string();
  });
  return pairs.empty() ? "not available" : os::join(pairs, ", ");
}

void HeaderLines::add_topology(std::string_view name) {
  if (name == "CPU_TOPOLOGY") return add_cpus();
  if (name == "NUMA_TOPOLOGY") return add_numa_nodes();
  if (name == "MEM_TOPOLOGY") return add_memory_nodes();
  if (name == "HYBRID_TOPOLOGY") {
    line("hybrid cpu system:");
    return add_each(take_list([this] {
      const std::string pmu = take_string();
      return pmu + " cpu list : " + take_string();
    }));
  }
  line("CPU cache info:");
  in_.u32();  // The version.
  add_each(take_list([this] {
    const std::uint32_t level = in_.take<std::array<std::uint32_t, 4>>()[0];
    const std::array texts{take_string(), take_string(), take_string()};
    return fmt::format(" L{} {:<15} {:>8} [{}]", level, texts[0], texts[1], texts[2]);
  }));
}

/// Later versions of perf added the ids, and then the dies, at the end.
void HeaderLines::add_cpus() {
  add_each(take_strings(), "sibling sockets : ");
  const Strings threads = take_strings();
  format::Decoder ids(in_.bytes(metadata_.cpus_available, 8));
  const Strings dies = take_strings();
  add_each(dies, "sibling dies    : ");
  add_each(threads, "sibling threads : ");
  if (ids.rest().empty()) line("Core ID and Socket ID information is not available");
  for (int cpu = 0; !ids.rest().empty(); ++cpu) {
    const auto [core, socket] = ids.take<std::array<std::int32_t, 2>>();
    const std::string die = dies.empty() ? "" : fmt::format(" Die ID {},", in_.take<int>());
    line("CPU {}: Core ID {},{} Socket ID {}", cpu, core, die, socket);
  }
}

void HeaderLines::add_numa_nodes() {
  for (std::uint32_t count = in_.u32(); count > 0 && !in_.overrun(); --count) {
    const std::uint32_t node = in_.u32();
    const auto [total, unused] = in_.take<std::array<std::uint64_t, 2>>();
    line("node{} meminfo  : total = {} kB, free = {} kB", node, total, unused);
    line("node{} cpu list : {}", node, take_string());
  }
}

void HeaderLines::add_memory_nodes() {
  const auto [version, block_bytes, count] = in_.take<std::array<std::uint64_t, 3>>();
  line("memory nodes (nr {}, block size {:#x}):", count, block_bytes);
  for (std::uint64_t i = 0; i < count && !in_.overrun(); ++i) {
    const auto [node, size, bits] = in_.take<std::array<std::uint64_t, 3>>();
    const format::Bytes bitmap = in_.bytes(format::round_up(bits, 64) / 8);
    const auto has = [&](std::size_t block) {
      return block / 8 < bitmap.size() &&
             (std::to_integer<int>(bitmap[block / 8]) >> block % 8 & 1);
    };
    Strings ranges;
    std::uint64_t blocks = 0;
    for (std::size_t block = 0; block < 8 * bitmap.size(); ++block) {
      if (!has(block)) continue;
      const std::size_t first = block;
      while (has(block + 1)) ++block;
      blocks += block - first + 1;
      ranges.push_back(first == block ? std::to_string(first) : fmt::format("{}-{}", first, block));
    }
    line(" {:3} [{}]: {}", node, size_with_letter(blocks * block_bytes), os::join(ranges, ","));
  }
}

}  // namespace

std::string header_text(const format::Metadata& metadata, bool extended) {
  return HeaderLines(metadata, extended).text();
}

std::string group_text(const format::Metadata& metadata, const format::GroupDescription& group) {
  std::vector<std::string> names;
  for (std::size_t i = group.leader; i < metadata.events.size() && names.size() < group.size; ++i)
    names.push_back(metadata.events[i].name);
  return (group.name == "{anon_group}" ? "" : group.name) + "{" + os::join(names, ",") + "}";
}

std::string size_with_letter(std::uint64_t bytes) {
  std::string_view letters = "BKMG";
  for (; bytes >= 1024 && letters.size() > 1; bytes /= 1024) letters.remove_prefix(1);
  return std::to_string(bytes) + letters.front();
}

}  // namespace collect::text
