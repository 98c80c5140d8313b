#include "toggle/toggle_state.h"

#include <gtest/gtest.h>

#include <array>

#include "event/toggles.h"
#include "format/bytes.h"

namespace collect::toggle {
namespace {

event::Event named(std::string name, std::vector<std::string> on = {},
                   std::vector<std::string> off = {}) {
  event::Event event{std::move(name)};
  event.overrides.on = std::move(on);
  event.overrides.off = std::move(off);
  return event;
}

/// Plays samples of events whose names are single letters. `w` is the one that is toggled.
class Replay {
 public:
  explicit Replay(event::Events events = {named("w"), named("(", {"w"}), named(")", {}, {"w"})},
                  bool per_cpu = false)
      : events_(wired(std::move(events))), state_(events_, per_cpu) {}

  /// Returns the letters of the samples that are let through.
  std::string play(std::string_view letters, int tid = 1, int cpu = 0) {
    std::string kept;
    for (const char letter : letters) {
      for (const event::Event& event : events_) {
        if (event.name[0] != letter) continue;
        const auto step = state_.take(event, {Pid{1}, Tid{tid}, 0, Cpu{cpu}}, paused);
        if (step.lets_through(event)) kept += letter;
        if (step.opens_anything() && step.opens_window(events_[0])) ++windows;
        former_id = step.former_id;
      }
    }
    return kept;
  }

  std::optional<Tid> task_record(std::uint32_t type, int tid) {
    std::array<std::byte, 32> record{};
    format::store(record.data(), perf_event_header{type, 0, 32});
    format::store(&record[8], Pid{1});
    format::store(&record[16], Tid{tid});
    return state_.follow(record);
  }

  bool paused = false;
  int windows = 0;
  std::optional<Tid> former_id;

 private:
  static event::Events wired(event::Events events) {
    event::wire_toggles(events);
    return events;
  }

  event::Events events_;
  ToggleState state_;
};

TEST(ToggleState, OnlySamplesBetweenTheTriggersPass) {
  Replay replay;
  EXPECT_EQ(replay.play("w(ww)w(w)w"), "(ww)(w)");
  EXPECT_EQ(replay.windows, 2);
}

TEST(ToggleState, TriggersDoNotNest) {
  Replay replay;
  EXPECT_EQ(replay.play(")((w)w)w"), ")((w))");
  EXPECT_EQ(replay.windows, 1);
}

TEST(ToggleState, AnEventWithOnlyAnOffTriggerStartsOn) {
  Replay replay({named("w"), named(")", {}, {"w"})});
  EXPECT_EQ(replay.play("ww)w"), "ww)");
  EXPECT_EQ(replay.windows, 1);
}

TEST(ToggleState, ATriggerThatIsSwitchedOffDoesNothing) {
  Replay replay({named("w"), named("(", {"w"}), named("[", {"("})});
  EXPECT_EQ(replay.play("(w[w(w"), "[(w");
}

TEST(ToggleState, EachThreadHasItsOwnStateOnEveryCpu) {
  Replay replay;
  replay.play("(", 2, 0);
  EXPECT_EQ(replay.play("w", 2, 1), "w");
  EXPECT_EQ(replay.play("w", 3, 0), "");
}

TEST(ToggleState, EachCpuHasItsOwnStateForEveryThread) {
  Replay replay({named("w"), named("(", {"w"})}, true);
  replay.play("(", 2, 0);
  EXPECT_EQ(replay.task_record(PERF_RECORD_EXIT, 0), std::nullopt);
  EXPECT_EQ(replay.play("w", 3, 0), "w");
  EXPECT_EQ(replay.play("w", 2, 1), "");
}

TEST(ToggleState, AWindowThatOpensInAPauseCountsWhenItIsFirstSeen) {
  Replay replay;
  replay.paused = true;
  EXPECT_EQ(replay.play("(w)(w"), "");
  EXPECT_EQ(replay.windows, 0);
  replay.paused = false;
  EXPECT_EQ(replay.play("ww)w"), "ww)");
  EXPECT_EQ(replay.windows, 1);
}

TEST(ToggleState, AReusedThreadIdStartsAfresh) {
  for (const std::uint32_t type : {PERF_RECORD_EXIT, PERF_RECORD_FORK}) {
    Replay replay;
    replay.play("(", 2);
    EXPECT_EQ(replay.task_record(PERF_RECORD_COMM, 2), std::nullopt);
    EXPECT_EQ(replay.play("w", 2), "w");
    EXPECT_EQ(replay.task_record(type, 2), Tid{2});
    EXPECT_EQ(replay.play("w", 2), "");
  }
}

TEST(ToggleState, AThreadThatExecsKeepsItsWindowUnderTheMainThreadsId) {
  Replay replay;
  replay.play("w", 1);
  replay.play("(", 2);
  replay.task_record(PERF_RECORD_EXIT, 1);
  EXPECT_EQ(replay.play("w", 1), "w");
  EXPECT_EQ(replay.former_id, Tid{2});
  EXPECT_EQ(replay.windows, 1);
}

}  // namespace
}  // namespace collect::toggle
