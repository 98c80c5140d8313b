#include "sinks/file_series.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <ctime>

namespace collect::sinks {

void FileSeries::add_with_timestamp(perfdata::Destination& file) {
  using Centiseconds = std::chrono::duration<std::int64_t, std::centi>;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::string name;
  do {
    last_centiseconds_ =
        std::max(last_centiseconds_ + 1, std::chrono::floor<Centiseconds>(now).count());
    const std::time_t seconds = last_centiseconds_ / 100;
    std::tm local{};
    std::array<char, 32> stamp{};
    const std::size_t length =
        std::strftime(stamp.data(), stamp.size(), "%Y%m%d%H%M%S", ::localtime_r(&seconds, &local));
    name = fmt::format("{}.{}{:02}", path_, std::string_view(stamp.data(), length),
                       last_centiseconds_ % 100);
  } while (::access(name.c_str(), F_OK) == 0);
  file.publish_as(name);
  paths_.push_back(name);
  if (max_files_ != 0 && paths_.size() > max_files_) {
    ::unlink(paths_.front().c_str());
    paths_.erase(paths_.begin());
  }
}

}  // namespace collect::sinks
