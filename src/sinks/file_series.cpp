#include "sinks/file_series.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>
#include <utility>

#include "os/text.h"

namespace collect::sinks {

perfdata::FileName FileSeries::next_name(const perfdata::FileName& beside) {
  using Centiseconds = std::chrono::duration<std::int64_t, std::centi>;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  perfdata::FileName name;
  do {
    last_centiseconds_ =
        std::max(last_centiseconds_ + 1, std::chrono::floor<Centiseconds>(now).count());
    const std::time_t seconds = last_centiseconds_ / 100;
    std::tm local{};
    std::array<char, 32> stamp{};
    const std::size_t length =
        std::strftime(stamp.data(), stamp.size(), "%Y%m%d%H%M%S", ::localtime_r(&seconds, &local));
    name = beside.sibling(fmt::format("{}.{}{:02}", base_.leaf(),
                                      std::string_view(stamp.data(), length),
                                      last_centiseconds_ % 100));
  } while (name.status());
  return name;
}

std::string FileSeries::add_with_timestamp(perfdata::Destination& file) {
  if (file.publish_as(next_name(file.name()))) {
    append({file.name(), static_cast<std::uint64_t>(file.status().st_size), true});
    delete_oldest();
  } else {
    add(file);
  }
  return file.name().path();
}

void FileSeries::add(const perfdata::Destination& file) {
  if (file.is_removed()) return note_removal(file);
  const auto name = file.locate();
  if (!name) {
    return notes_.add(os::quote(file.path()) +
                      " was renamed during the run, to a name that could not be found out");
  }
  if (name->leaf() != file.name().leaf()) {
    notes_.add(os::quote(file.path()) + " was moved to " + os::quote(name->path()) +
               " during the run");
  }
  append({*name, static_cast<std::uint64_t>(file.status().st_size), false});
}

void FileSeries::append(File file) {
  if (listener_ != nullptr) listener_->on_finished(file.name.path());
  files_.push_back(std::move(file));
}

void FileSeries::note_removal(const perfdata::Destination& file) {
  notes_.add(os::quote(file.path()) + " was removed during the run, with the samples in it");
}

void FileSeries::delete_oldest() {
  if (max_files_ == 0 ||
      std::cmp_less_equal(std::ranges::count_if(files_, &File::has_timestamp), max_files_)) {
    return;
  }
  const auto oldest = std::ranges::find_if(files_, &File::has_timestamp);
  ::unlinkat(oldest->name.directory(), oldest->name.leaf().c_str(), 0);
  files_.erase(oldest);
}

void FileSeries::report(Summary& summary) const {
  for (const File& file : files_) {
    // Finished files are often taken away during the run, to be compressed or uploaded.
    if (!file.name.status()) continue;
    summary.files.push_back(file.name.path());
    summary.file_bytes += file.bytes;
  }
}

}  // namespace collect::sinks
