#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace collect::tool {

using Words = std::vector<std::string>;

/// One subcommand's options and their help. They are read as perf reads them: in order, up to the
/// first word that is no option, a long name may be cut short while it stays unambiguous, and
/// "--no-x" undoes the flag "--x".
/// getopt_long does the reading and has global state, so only the main thread may parse.
class Flags {
 public:
  /// Gets the option's value. It may throw UsageError; the option's name is added to the message.
  using Handler = std::function<void(const std::string& value)>;

  /// `usage` is what follows "collect ".
  Flags(std::string usage, std::string description);

  /// Starts a heading in the help.
  void group(std::string heading) { heading_ = std::move(heading); }

  /// `names` is such as "-o,--output".
  void flag(const std::string& names, std::string help, std::function<void()> handler);
  void flag(const std::string& names, std::string help, bool& value);
  void option(const std::string& names, std::string value_name, std::string help, Handler handler);
  /// An option whose value must be in the same word: -z3, -z=3 or --level=3. Without one, the
  /// handler gets `implied`.
  void optional(const std::string& names, std::string value_name, std::string implied,
                std::string help, Handler handler);
  /// An option that has a value only if `is_value` says so of the next word, and is otherwise a
  /// flag. With `attaches`, the rest of a letter's word is its value, as in -F99.
  void option_or_flag(const std::string& names, std::string value_name, std::string help,
                      std::function<bool(const std::string& word)> is_value, Handler with_value,
                      std::function<void()> without, bool attaches = false);
  /// An option of perf's that gets an error of its own rather than "unknown".
  void refuse(const std::string& names, std::string reason);
  /// Refuses every name that `other` has and this does not.
  void refuse_others_of(const Flags& other, const std::string& reason);

  // For a command that differs from those with which it shares its options.
  void reword(const std::string& name, std::string help);
  /// The option keeps any other names that it has.
  void remove(const std::string& name);

  /// Returns the words after the options, or nothing once it has printed the help.
  [[nodiscard]] std::optional<Words> parse(const Words& words) const;
  /// Like `parse`, but options may also follow the other words.
  [[nodiscard]] std::optional<Words> parse_anywhere(const Words& words) const;

 private:
  struct Entry {
    enum class Takes { nothing, value, attached_value, value_or_nothing, refused };
    Words names;
    Takes takes;
    std::string heading;
    std::string help;
    Handler handler{};
    std::string value_name{};
    std::string implied{};
    std::function<bool(const std::string&)> is_value{};
    /// For a flag, what its opposite does.
    std::function<void()> without_value{};
    bool attaches = false;
  };

  /// One appearance of an option on the command line.
  struct Use {
    std::string name;
    const Entry* entry;
    std::optional<std::string> value{};
  };
  struct GetoptTable;

  void add(const std::string& names, Entry entry);
  std::vector<Entry>::iterator find(const std::string& name);
  /// Removes the options from the front of `words`, and returns them in order.
  [[nodiscard]] std::vector<Use> take_options(Words& words) const;
  /// Reads a long option that getopt_long does not know as the opposite of a flag, or throws.
  [[nodiscard]] Use undoing(const GetoptTable& table, const std::string& word) const;
  /// Explains why getopt_long rejected an option. `code` is its `optopt`.
  [[noreturn]] void throw_misuse(const GetoptTable& table, int code) const;
  [[noreturn]] void throw_unknown(const std::string& name) const;
  /// The man pages and the completion in tools/package read this layout.
  void print_help() const;

  std::string usage_;
  std::string description_;
  std::string heading_ = "Options";
  std::vector<Entry> entries_;
};

}  // namespace collect::tool
