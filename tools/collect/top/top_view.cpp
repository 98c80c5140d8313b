#include "top/top_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/text.h"

namespace collect::tool {

void TopView::show(Picture picture) {
  if (paused_) {
    withheld_ = std::move(picture);
  } else {
    picture_ = std::move(picture);
  }
}

bool TopView::press(int key) {
  if (typing_) {
    edit_filter(key);
    return true;
  }
  switch (key) {
    case 'q': return false;
    case 's': next_order(); break;
    case '/': typing_ = true; [[fallthrough]];
    case Screen::kEscape: filter_.clear(); [[fallthrough]];
    case Screen::kHome: first_row_ = 0; break;
    case '\t':
    case 'e':
      event_ = event_ + 1 < picture_.events.size() ? event_ + 1 : 0;
      first_row_ = 0;
      break;
    case ' ':
    case 'p':
      paused_ = !paused_;
      if (withheld_) picture_ = std::move(*withheld_);
      withheld_.reset();
      break;
    case Screen::kUp: first_row_ -= std::min<std::size_t>(first_row_, 1); break;
    case Screen::kPageUp: first_row_ -= std::min(first_row_, page_); break;
    case Screen::kDown: ++first_row_; break;
    case Screen::kPageDown: first_row_ += page_; break;
    default: break;
  }
  return true;
}

void TopView::edit_filter(int key) {
  if (key == Screen::kEscape) filter_.clear();
  if (key == Screen::kEscape || key == Screen::kEnter) typing_ = false;
  if (key >= ' ' && key < Screen::kEnter) filter_ += static_cast<char>(key);
  // A letter of UTF-8 goes with all its bytes.
  for (bool more = key == Screen::kErase; more && !filter_.empty(); filter_.pop_back()) {
    more = (filter_.back() & 0xc0) == 0x80;
  }
}

void TopView::next_order() {
  order_ = static_cast<analysis::HotOrder>((static_cast<std::size_t>(order_) + 1) %
                                           analysis::kHotOrderNames.size());
  const bool has_totals = event_ < picture_.events.size() && picture_.events[event_].has_stacks;
  if (order_ == analysis::HotOrder::total && !has_totals) order_ = analysis::HotOrder::samples;
  first_row_ = 0;
}

std::vector<Screen::Line> TopView::footer(const std::string& message) const {
  std::vector<Screen::Line> lines;
  if (!picture_.warnings.empty()) lines.push_back({"warning: " + picture_.warnings.back()});
  if (!message.empty()) lines.push_back({message});
  if (!conclusion_.empty()) lines.push_back({conclusion_ + "; this is the last view"});
  const std::string filter = os::printable(filter_);
  if (typing_) {
    lines.push_back({"Filter: " + filter + "_", true});
    return lines;
  }
  lines.push_back({fmt::format("{}q quit  s sort: {}  / filter{}  e event {}/{}  p {}",
                               paused_ ? "PAUSED  " : "",
                               analysis::kHotOrderNames.at(static_cast<std::size_t>(order_)),
                               filter.empty() ? "" : ": " + filter, event_ + 1,
                               picture_.events.size(), paused_ ? "resume" : "pause"),
                   true});
  return lines;
}

std::vector<Screen::Line> TopView::lines(std::size_t width, std::size_t height,
                                         const std::string& message) {
  const std::vector<Screen::Line> bottom = footer(message);
  const std::size_t room = height - std::min(height, bottom.size());
  std::vector<Screen::Line> all;
  if (event_ < picture_.events.size()) {
    const analysis::HotSpots::Event& event = picture_.events[event_];
    all.push_back({text::event_line(event, picture_.elapsed)});
    for (std::string& line : text::cpu_lines(event, width, height / 4))
      all.push_back({std::move(line)});
    page_ = room - std::min(room, all.size() + 1);
    analysis::HotRows rows = analysis::choose_rows(event, order_, filter_, first_row_ + page_);
    first_row_ = rows.size() - std::min(rows.size(), page_);
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(first_row_));
    for (bool heading = true; std::string & line : text::table_lines(event, rows)) {
      all.push_back({std::move(line), std::exchange(heading, false)});
    }
  }
  all.resize(room);
  all.insert(all.end(), bottom.end() - static_cast<std::ptrdiff_t>(height - room), bottom.end());
  return all;
}

}  // namespace collect::tool
