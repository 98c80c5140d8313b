#include "perfdata/file_survey.h"

#include <collect/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "os/text.h"
#include "perfdata/recording_file.h"

namespace collect::perfdata {
namespace {

class FirstSampleFinder final : public stream::Consumer {
 public:
  void begin(const format::Metadata& /*metadata*/, const format::Schema& schema) override {
    schema_ = &schema;
  }
  void take(format::Bytes record) override {
    const std::uint32_t type = format::header_of(record).type;
    if (time == UINT64_MAX && (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
                               type == PERF_RECORD_SWITCH_CPU_WIDE)) {
      time = schema_->time_of(record, schema_->event_of(record));
    }
  }

  std::uint64_t time = UINT64_MAX;

 private:
  const format::Schema* schema_ = nullptr;
};

struct SurveyedFile {
  FileSurvey::Entry entry;
  format::Metadata metadata;
};

SurveyedFile survey_file(const std::string& path, bool any_owner) {
  // Each file is opened a second time, when its turn comes.
  std::error_code ignored;
  if (path == "-" || std::filesystem::is_other(path, ignored))
    throw UsageError("a pipe cannot be read along with other recordings", "save it to a file");
  FirstSampleFinder first;
  RecordingFile file(path, any_owner);
  file.start_sorting(first, stream::OrderedStream::kDefaultCapBytes);
  try {
    while (first.time == UINT64_MAX && file.sort_more()) continue;
  } catch (const Error&) {
    // Damage after a sample is reported when the file is read for good.
    if (first.time == UINT64_MAX) throw;
  }
  if (first.time == 0) {
    throw UsageError(os::quote(path) + " has no times, so it cannot be merged with other files",
                     "read it alone");
  }
  return {{path, first.time, file.progress().size}, file.metadata()};
}

bool have_same_records(const format::EventDescription& a, const format::EventDescription& b) {
  const auto layout = [](const perf_event_attr& attr) {
    return std::array<std::uint64_t, 10>{attr.type,
                                         attr.config,
                                         attr.sample_type,
                                         attr.read_format,
                                         attr.freq,
                                         attr.sample_period,
                                         attr.branch_sample_type,
                                         attr.sample_regs_user,
                                         attr.use_clockid,
                                         static_cast<std::uint64_t>(attr.clockid)};
  };
  return a.name == b.name && layout(a.attr) == layout(b.attr);
}

/// Why the two cannot be one recording; empty if they can.
std::string difference(const SurveyedFile& earlier, const SurveyedFile& later) {
  const format::Metadata& a = earlier.metadata;
  const format::Metadata& b = later.metadata;
  if (a.host_name != b.host_name) return "are from different machines";
  // Times count from the boot, so another boot shows as a jump of the wall clock. A machine that is
  // suspended or sets its clock makes such a jump too, which does no harm while the order agrees.
  constexpr std::uint64_t kSlackNs = 60'000'000'000;
  const bool is_reversed = a.clock && b.clock && later.entry.start != UINT64_MAX &&
                           a.clock->wall_time_of(earlier.entry.start) >
                               b.clock->wall_time_of(later.entry.start) + kSlackNs;
  if (is_reversed || a.kernel_release != b.kernel_release) return "are from different boots";
  if (!std::ranges::equal(a.events, b.events, have_same_records)) return "have different events";
  return "";
}

/// Returns false if an id would then stand for two things.
bool add_ids(format::Metadata& all, const format::Metadata& more) {
  const format::Schema known(all.events);
  for (std::size_t event = 0; event < more.events.size(); ++event) {
    for (const auto& [id, cpu] : more.events[event].ids) {
      const std::size_t owner = known.event_with(id);
      if (owner != event && owner != format::Schema::kUnknown) return false;
      if (all.events[event].ids.try_emplace(id, cpu).first->second != cpu) return false;
    }
  }
  return true;
}

}  // namespace

FileSurvey survey_files(const std::vector<std::string>& paths, bool any_owner) {
  FileSurvey survey;
  std::optional<SurveyedFile> earliest;
  format::Metadata all;
  for (const std::string& path : paths) {
    SurveyedFile file = survey_file(path, any_owner);
    survey.files.push_back(file.entry);
    if (!earliest) {
      all = earliest.emplace(std::move(file)).metadata;
      continue;
    }
    const bool is_earliest = file.entry.start < earliest->entry.start;
    std::string reason = is_earliest ? difference(file, *earliest) : difference(*earliest, file);
    if (reason.empty() && !add_ids(all, file.metadata)) reason = "number their events differently";
    if (!reason.empty()) {
      throw UsageError(fmt::format("{} and {} {}, so they cannot be read as one recording",
                                   os::quote(earliest->entry.path), os::quote(path), reason),
                       "name only the files of one run");
    }
    all.build_ids.insert(file.metadata.build_ids.begin(), file.metadata.build_ids.end());
    if (is_earliest) earliest = std::move(file);
  }
  std::ranges::stable_sort(survey.files, {}, &FileSurvey::Entry::start);
  survey.metadata = std::move(earliest.value().metadata);
  survey.metadata.events = std::move(all.events);
  survey.metadata.build_ids = std::move(all.build_ids);
  return survey;
}

}  // namespace collect::perfdata
