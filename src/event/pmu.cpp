#include "event/pmu.h"

#include <collect/error.h>
#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>

#include "os/files.h"
#include "os/text.h"

namespace collect::event {

Pmu::Pmu(std::string name, std::string directory, std::uint32_t type)
    : name_(std::move(name)), directory_(std::move(directory)), type_(type) {}

std::optional<os::CpuSet> Pmu::cpus() const {
  auto list = os::read_value(directory_ + "/cpus");
  if (!list) list = os::read_value(directory_ + "/cpumask");
  if (!list) return std::nullopt;
  return os::parse_cpu_list(*list).value_or(os::CpuSet{});
}

bool Pmu::is_core_type() const {
  return !os::read_value(directory_ + "/cpus").value_or("").empty();
}

bool Pmu::is_uncore() const { return os::read_value(directory_ + "/cpumask").has_value(); }

std::vector<std::string> Pmu::aliases() const {
  auto names = os::list_directory(directory_ + "/events");
  std::erase_if(names, [](const std::string& name) {
    return name.ends_with(".scale") || name.ends_with(".unit") || name.ends_with(".per-pkg") ||
           name.ends_with(".snapshot");
  });
  std::sort(names.begin(), names.end());
  return names;
}

std::optional<std::vector<Term>> Pmu::alias(const std::string& name) const {
  for (const std::string& known : aliases()) {
    if (::strcasecmp(known.c_str(), name.c_str()) != 0) continue;
    const std::string text = os::read_value(directory_ + "/events/" + known).value_or("");
    std::vector<Term> terms;
    for (const std::string_view term : os::split(text, ',')) {
      const auto sides = os::split(os::trim(term), '=');
      terms.push_back({std::string(sides[0]), std::string(sides.size() > 1 ? sides[1] : "1")});
    }
    return terms;
  }
  return std::nullopt;
}

std::pair<std::string, double> Pmu::unit_of(const std::string& alias) const {
  const std::string path = directory_ + "/events/" + alias;
  const std::string scale = os::read_value(path + ".scale").value_or("");
  double size = 1;
  std::from_chars(scale.data(), scale.data() + scale.size(), size);
  return {os::read_value(path + ".unit").value_or(""), size};
}

std::vector<std::string> Pmu::fields() const {
  auto names = os::list_directory(directory_ + "/format");
  std::sort(names.begin(), names.end());
  return names;
}

bool Pmu::set_field(perf_event_attr& attr, const std::string& field, std::uint64_t value) const {
  // Such as "config:0-7,32-35". The bits are written as a CPU list is.
  const auto format = os::read_value(directory_ + "/format/" + field);
  if (!format) return false;
  const auto sides = os::split(*format, ':');
  const auto bits = os::parse_cpu_list(sides.back());
  auto* word = sides[0] == "config"    ? &attr.config
               : sides[0] == "config1" ? &attr.config1
               : sides[0] == "config2" ? &attr.config2
                                       : nullptr;
  if (word == nullptr || !bits || number(*bits->rbegin()) > 63) {
    throw UsageError(fmt::format("term {} lies in {}, which collect cannot record",
                                 os::quote(field), os::quote(*format)));
  }
  if (bits->size() < 64 && value >> bits->size() != 0) {
    throw UsageError(fmt::format("the value of {} is too large", os::quote(field)),
                     fmt::format("the most is {:#x}", (1ULL << bits->size()) - 1));
  }
  for (const Cpu bit : *bits) {
    *word = (*word & ~(1ULL << number(bit))) | (value & 1) << number(bit);
    value >>= 1;
  }
  return true;
}

std::string sysfs_root() {
  const char* root = ::secure_getenv("SYSFS_PATH");
  return root != nullptr ? root : "/sys";
}

std::vector<Pmu> list_pmus(const std::string& sysfs) {
  const std::string devices = sysfs + "/bus/event_source/devices/";
  std::vector<Pmu> pmus;
  for (const std::string& name : os::list_directory(devices)) {
    if (const auto type = os::read_integer(devices + name + "/type")) {
      pmus.emplace_back(name, devices + name, static_cast<std::uint32_t>(*type));
    }
  }
  std::sort(pmus.begin(), pmus.end(),
            [](const Pmu& a, const Pmu& b) { return a.type() < b.type(); });
  return pmus;
}

}  // namespace collect::event
