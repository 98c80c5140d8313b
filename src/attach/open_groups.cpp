#include "attach/open_groups.h"

#include <cerrno>

namespace collect::attach {
namespace {

/// Returns 0, or the errno of an open whose target has gone or that is worth another try.
int try_open_groups(const event::Events& events, event::Place place, const OpenRules& rules,
                    bool last_try, std::vector<os::Fd>& fds) {
  int leader_fd = -1;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (!events[i].is_member) leader_fd = -1;
    if (!events[i].is_opened() || !events[i].runs_on(place.cpu) || !rules.wanted(i)) continue;

    event::Event event = events[i];
    event.is_member = leader_fd >= 0;
    event.attr.disabled = !event.is_member;
    event.attr.inherit = event.attr.inherit && rules.inherit;
    fds[i] = event::open_event(event, place, leader_fd);
    if (!fds[i])
      return event::throw_unless_expected(event, place, errno, rules.skip_forbidden, last_try);
    if (!event.is_member) leader_fd = fds[i].get();
  }
  return 0;
}

}  // namespace

std::optional<std::vector<os::Fd>> open_groups(const event::Events& events, event::Place place,
                                               const OpenRules& rules) {
  for (int attempt = 1;; ++attempt) {
    std::vector<os::Fd> fds(events.size());
    const int error = try_open_groups(events, place, rules, attempt == event::kGroupTries, fds);
    if (error == 0) return fds;
    if (error != EINVAL) return std::nullopt;
  }
}

}  // namespace collect::attach
