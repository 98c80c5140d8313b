#pragma once

#include "export/text/top_table.h"
#include "top/top_terminal.h"

namespace collect::tool {

/// What the user has chosen to see, and the lines that show it.
class TopView {
 public:
  using Picture = analysis::HotSpots::Picture;

  explicit TopView(analysis::HotOrder order) : order_(order) {}

  /// While paused, it is kept for later.
  void show(Picture picture);
  /// Says from now on why no more will come.
  void conclude(std::string why) { conclusion_ = std::move(why); }
  /// Returns false if the key asks to quit.
  bool press(int key);

  /// `message` is the last thing that collect or the command has printed.
  std::vector<Screen::Line> lines(std::size_t width, std::size_t height,
                                  const std::string& message);

 private:
  void edit_filter(int key);
  void next_order();
  [[nodiscard]] std::vector<Screen::Line> footer(const std::string& message) const;

  Picture picture_;
  std::optional<Picture> withheld_;
  analysis::HotOrder order_;
  std::size_t event_ = 0;
  std::size_t first_row_ = 0;
  std::size_t page_ = 1;
  std::string filter_;
  bool typing_ = false;
  bool paused_ = false;
  std::string conclusion_;
};

}  // namespace collect::tool
