#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace collect::tool {

using Words = std::vector<std::string>;

/// One subcommand's options, read as perf reads them: in order, and up to the first other word.
class Flags {
 public:
  /// It may throw UsageError; the option's name is added to the message.
  using Handler = std::function<void(const std::string& value)>;

  /// `usage` is what follows "collect ".
  Flags(std::string usage, std::string description);

  /// Starts a heading in the help.
  void group(std::string heading) { heading_ = std::move(heading); }

  /// `names` is such as "-o,--output".
  void flag(const std::string& names, std::string help, std::function<void()> handler);
  void flag(const std::string& names, std::string help, bool& value);
  void option(const std::string& names, std::string value_name, std::string help, Handler handler);
  /// Its value, if any, must be in the same word: -z3, -z=3 or --level=3. Otherwise it is
  /// `implied`.
  void optional(const std::string& names, std::string value_name, std::string implied,
                std::string help, Handler handler);
  /// An option of perf's that gets an error of its own rather than "unknown".
  void refuse(const std::string& names, std::string reason);

  /// Returns the words after the options, or nothing once it has printed the help.
  [[nodiscard]] std::optional<Words> parse(const Words& words) const;
  /// The same, but options may also follow the other words.
  [[nodiscard]] std::optional<Words> parse_anywhere(const Words& words) const;

 private:
  struct Entry {
    enum class Takes { nothing, value, attached_value, refused };
    Words names;
    Takes takes;
    std::string heading;
    std::string help;
    Handler handler{};
    std::string value_name{};
    std::string implied{};
  };

  void add(const std::string& names, Entry entry);
  [[nodiscard]] const Entry& find(const std::string& name) const;
  /// Rewrites the options at the front of `rest` as one `--name=value` each.
  [[nodiscard]] Words normalize(std::span<const std::string>& rest) const;
  /// The man pages and the completion in tools/package read this layout. CLI11's own changes from
  /// release to release.
  void print_help() const;

  std::string usage_;
  std::string description_;
  std::string heading_ = "Options";
  std::vector<Entry> entries_;
};

}  // namespace collect::tool
