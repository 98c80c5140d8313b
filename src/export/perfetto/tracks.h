#pragma once

#include "decode/payloads.h"
#include "export/perfetto/selection.h"
#include "export/perfetto/threads.h"

namespace collect::perfetto {

/// A slice or an instant, as far as it is known: the encoded fields of a TrackEvent.
struct Mark {
  /// The track's uuid.
  std::uint64_t track = 0;
  std::uint64_t time = 0;
  std::string fields{};
};

/// Writes slices and instants, on tracks of threads and of the whole machine. A track appears in
/// the trace when it is first asked for.
class Tracks {
 public:
  Tracks(TraceFile& file, Threads& threads, const Selection& selection)
      : file_(file), sequence_(file), threads_(threads), selection_(selection) {}

  /// These give uuids. The thread's process must be known.
  std::uint64_t of_thread(Thread& thread, std::uint64_t time);
  /// `parent` is a thread's track, or 0 for the machine.
  std::uint64_t named(std::uint64_t parent, std::string_view name, std::uint64_t time);

  Mark mark(std::uint64_t track, std::uint64_t time, std::string_view category,
            std::string_view name);
  void add_argument(Mark& mark, std::string_view name, const decode::Payloads::Value& value);
  /// For a long text that many marks share. `text` is from `intern_text`.
  void add_shared_argument(Mark& mark, std::string_view name, std::uint64_t text);
  std::uint64_t intern_text(std::string_view text);

  /// These write only what lies in the selection's windows.
  void write_instant(const Mark& mark);
  /// Without an end, Perfetto shows that the slice did not finish.
  void write_slice(const Mark& mark, std::optional<std::uint64_t> end);

 private:
  enum class Type : std::uint32_t { begin = 1, end = 2, instant = 3 };

  std::uint64_t add_track(std::uint64_t time, auto&& fill);
  void write(Type type, std::uint64_t track, std::uint64_t time, std::string_view fields);

  TraceFile& file_;
  Sequence sequence_;
  Threads& threads_;
  const Selection& selection_;
  std::uint64_t uuids_ = 0;
  std::map<std::uint64_t, std::map<std::string, std::uint64_t, std::less<>>> by_parent_;
  std::string event_;
};

}  // namespace collect::perfetto
