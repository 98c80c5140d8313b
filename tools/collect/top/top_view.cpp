#include "top/top_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "os/text.h"

namespace collect::tool {

void TopView::show(Snapshot snapshot) {
  if (paused_) {
    next_snapshot_ = std::move(snapshot);
  } else {
    snapshot_ = std::move(snapshot);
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
    case Screen::kEscape: choice_.filter.clear(); [[fallthrough]];
    case Screen::kHome: first_row_ = 0; break;
    case '\t':
    case 'e':
      event_ = event_ + 1 < snapshot_.events.size() ? event_ + 1 : 0;
      first_row_ = 0;
      break;
    case ' ':
    case 'p':
      paused_ = !paused_;
      if (next_snapshot_) snapshot_ = std::move(*next_snapshot_);
      next_snapshot_.reset();
      break;
    case Screen::kUp: first_row_ -= std::min<std::size_t>(first_row_, 1); break;
    case Screen::kPageUp: first_row_ -= std::min(first_row_, rows_per_page_); break;
    case Screen::kDown: ++first_row_; break;
    case Screen::kPageDown: first_row_ += rows_per_page_; break;
    default: break;
  }
  return true;
}

void TopView::edit_filter(int key) {
  if (key == Screen::kEscape) choice_.filter.clear();
  if (key == Screen::kEscape || key == Screen::kEnter) typing_ = false;
  if (key >= ' ' && key < Screen::kEnter) choice_.filter += static_cast<char>(key);
  // Erasing a UTF-8 character removes its continuation bytes and its first byte.
  for (bool more = key == Screen::kErase; more && !choice_.filter.empty();
       choice_.filter.pop_back()) {
    more = (choice_.filter.back() & 0xc0) == 0x80;
  }
}

void TopView::next_order() {
  choice_.order = static_cast<analysis::HotOrder>((static_cast<std::size_t>(choice_.order) + 1) %
                                                  analysis::kHotOrderNames.size());
  const bool has_totals = event_ < snapshot_.events.size() && snapshot_.events[event_].has_stacks;
  if (choice_.order == analysis::HotOrder::total && !has_totals)
    choice_.order = analysis::HotOrder::samples;
  first_row_ = 0;
}

std::vector<Screen::Line> TopView::footer(const std::string& message) const {
  std::vector<Screen::Line> lines;
  if (!snapshot_.warnings.empty()) lines.push_back({"warning: " + snapshot_.warnings.back()});
  if (!message.empty()) lines.push_back({message});
  if (!end_message_.empty()) lines.push_back({end_message_ + "; this is the last view"});
  const std::string filter = os::printable(choice_.filter);
  if (typing_) {
    lines.push_back({"Filter: " + filter + "_", true});
    return lines;
  }
  lines.push_back({fmt::format("{}q quit  s sort: {}  / filter{}  e event {}/{}  p {}",
                               paused_ ? "PAUSED  " : "",
                               analysis::kHotOrderNames.at(static_cast<std::size_t>(choice_.order)),
                               filter.empty() ? "" : ": " + filter, event_ + 1,
                               snapshot_.events.size(), paused_ ? "resume" : "pause"),
                   true});
  return lines;
}

std::vector<Screen::Line> TopView::lines(std::size_t width, std::size_t height,
                                         const std::string& message) {
  const std::vector<Screen::Line> bottom = footer(message);
  const std::size_t room = height - std::min(height, bottom.size());
  std::vector<Screen::Line> all;
  if (event_ < snapshot_.events.size()) {
    const analysis::HotSpots::Event& event = snapshot_.events[event_];
    all.push_back({text::event_line(event, snapshot_.elapsed)});
    for (std::string& line : text::cpu_lines(event, width, height / 4))
      all.push_back({std::move(line)});
    rows_per_page_ = room - std::min(room, all.size() + 1);
    analysis::HotRows rows = analysis::choose_rows(event, choice_, first_row_ + rows_per_page_);
    first_row_ = rows.size() - std::min(rows.size(), rows_per_page_);
    rows.erase(rows.begin(), rows.begin() + static_cast<std::ptrdiff_t>(first_row_));
    for (bool heading = true; std::string & line : text::table_lines(event, rows, with_periods_)) {
      all.push_back({std::move(line), std::exchange(heading, false)});
    }
  }
  all.resize(room);
  all.insert(all.end(), bottom.end() - static_cast<std::ptrdiff_t>(height - room), bottom.end());
  return all;
}

}  // namespace collect::tool
