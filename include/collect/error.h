#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace collect {

/// What the library throws. `what()` names the cause; `fix()` says what to do, and may be empty.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& cause, std::string fix = {})
      : std::runtime_error(cause), fix_(std::move(fix)) {}

  [[nodiscard]] const std::string& fix() const noexcept { return fix_; }

 private:
  std::string fix_;
};

/// The request itself is wrong, such as a misspelt event or options that contradict each other.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace collect
