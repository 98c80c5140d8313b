#pragma once

#include "export/text/top_table.h"
#include "top/top_terminal.h"

namespace collect::tool {

/// What the user has chosen to see (event, order, filter, scroll position), and the lines that show
/// it. It never touches the terminal. `collect/view` owns it.
class TopView {
 public:
  using Snapshot = analysis::HotSpots::Snapshot;

  TopView(analysis::HotChoice choice, bool with_periods)
      : choice_(std::move(choice)), with_periods_(with_periods) {}

  /// While the view is paused, the snapshot is kept until it resumes.
  void show(Snapshot snapshot);
  /// Adds a line that says why no more snapshots will come.
  void set_end_message(std::string why) { end_message_ = std::move(why); }
  /// Returns false if the key asks to quit.
  bool press(int key);

  /// `message` is the last thing that collect or the command has printed.
  std::vector<Screen::Line> lines(std::size_t width, std::size_t height,
                                  const std::string& message);

 private:
  void edit_filter(int key);
  void next_order();
  [[nodiscard]] std::vector<Screen::Line> footer(const std::string& message) const;

  Snapshot snapshot_;
  std::optional<Snapshot> next_snapshot_;
  analysis::HotChoice choice_;
  bool with_periods_;
  std::size_t event_ = 0;
  std::size_t first_row_ = 0;
  std::size_t rows_per_page_ = 1;
  bool typing_ = false;
  bool paused_ = false;
  std::string end_message_;
};

}  // namespace collect::tool
