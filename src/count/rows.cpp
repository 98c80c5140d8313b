#include "count/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "event/pmu.h"
#include "os/files.h"
#include "os/text.h"

namespace collect::count {
namespace {

/// The numbers of a group and of those that hold it, the largest first.
using GroupId = std::vector<std::int64_t>;

GroupId group_of(Cpu cpu, CpuGrouping grouping) {
  const std::string folder =
      fmt::format("{}/devices/system/cpu/cpu{}", event::sysfs_root(), number(cpu));
  if (grouping == CpuGrouping::node) {
    for (const std::string& name : os::list_directory(folder)) {
      if (name.starts_with("node")) return {os::parse_integer<int>(name.substr(4)).value_or(0)};
    }
    return {0};
  }
  // A level that the machine lacks has no file, or holds -1.
  const auto level = [&](const char* file) {
    return std::max<std::int64_t>(os::read_integer(folder + "/topology/" + file).value_or(0), 0);
  };
  GroupId id = {level("physical_package_id")};
  if (grouping != CpuGrouping::socket) id.push_back(level("die_id"));
  if (grouping == CpuGrouping::core) id.push_back(level("core_id"));
  return id;
}

std::string name_of_group(const GroupId& id, CpuGrouping grouping) {
  const std::string_view letters = grouping == CpuGrouping::node ? "N" : "SDC";
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < id.size(); ++i) parts.push_back(letters[i] + std::to_string(id[i]));
  return os::join(parts, "-");
}

void add_to_row(Row& row, const Count& count) {
  row.count.raw += count.raw;
  row.count.scaled += count.scaled;
  row.count.enabled += count.enabled;
  row.count.running += count.running;
  row.count.uncertain |= count.uncertain;
  if (row.count.windows) *row.count.windows += count.windows.value_or(0);
  ++row.cpus;
}

}  // namespace

std::vector<Row> to_rows(std::vector<Count> counts, CpuGrouping grouping) {
  std::vector<Row> rows;
  if (grouping == CpuGrouping::none) {
    for (Count& count : counts) rows.push_back({std::move(count)});
    return rows;
  }
  struct Group {
    std::vector<Row> rows;
    /// Events may share a name, and are then told apart by their order.
    std::map<std::tuple<std::string, std::size_t>, std::size_t> index_of_event;
  };
  std::map<GroupId, Group> groups;
  std::map<Cpu, GroupId> ids;
  std::map<std::tuple<std::string, Cpu>, std::size_t> namesakes;
  for (const Count& count : counts) {
    if (!ids.contains(count.cpu)) ids[count.cpu] = group_of(count.cpu, grouping);
    const GroupId& id = ids[count.cpu];
    Group& group = groups[id];
    const auto [entry, fresh] = group.index_of_event.try_emplace(
        {count.event, namesakes[{count.event, count.cpu}]++}, group.rows.size());
    if (!fresh) {
      add_to_row(group.rows[entry->second], count);
      continue;
    }
    group.rows.push_back({count, name_of_group(id, grouping), 1});
    group.rows.back().count.cpu = group.rows.front().count.cpu;
  }
  for (auto& [id, group] : groups) std::ranges::move(group.rows, std::back_inserter(rows));
  return rows;
}

}  // namespace collect::count
