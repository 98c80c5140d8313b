#include "export/perfetto/tracks.h"

#include "os/text.h"

namespace collect::perfetto {
namespace {

void add_value(Message& annotation, std::int64_t value) {
  annotation.add_int64(field::annotation::kInt, value);
}

void add_value(Message& annotation, std::uint64_t value) {
  // So large a number is an address, which Perfetto then shows in hexadecimal.
  constexpr std::uint64_t kLeastAddress = std::uint64_t{1} << 46;
  annotation.add_uint64(
      value < kLeastAddress ? field::annotation::kUint : field::annotation::kPointer, value);
}

void add_value(Message& annotation, const std::string& value) {
  annotation.add_string(field::annotation::kString, os::printable(value));
}

template <class Number>
void add_value(Message& annotation, const std::vector<Number>& values) {
  if (values.empty()) add_value(annotation, std::string());
  for (const Number value : values) {
    Message element(annotation, field::annotation::kArrayValues);
    add_value(element, value);
  }
}

}  // namespace

std::uint64_t Tracks::add_track(std::uint64_t time, auto&& fill) {
  // Even a track's time would stretch the timeline.
  time = std::max(time, selection_.windows().front().begin);
  sequence_.add_packet(time, [&](Message& packet) {
    Message track(packet, field::packet::kTrackDescriptor);
    track.add_uint64(field::track_descriptor::kUuid, ++uuids_);
    fill(track);
  });
  return uuids_;
}

std::uint64_t Tracks::of_thread(Thread& thread, std::uint64_t time) {
  threads_.describe(thread, time);
  if (thread.track != 0) return thread.track;
  return thread.track = add_track(time, [&](Message& track) {
           Message owner(track, field::track_descriptor::kThread);
           owner.add_int32(field::thread_descriptor::kPid, number(thread.pid));
           owner.add_int32(field::thread_descriptor::kTid, number(thread.tid));
         });
}

std::uint64_t Tracks::named(std::uint64_t parent, std::string_view name, std::uint64_t time) {
  auto& siblings = by_parent_[parent];
  if (const auto found = siblings.find(name); found != siblings.end()) return found->second;
  return siblings[std::string(name)] = add_track(time, [&](Message& track) {
           track.add_string(field::track_descriptor::kName, os::printable(name));
           if (parent != 0) track.add_uint64(field::track_descriptor::kParentUuid, parent);
         });
}

Mark Tracks::mark(std::uint64_t track, std::uint64_t time, std::string_view category,
                  std::string_view name) {
  Mark made{track, time};
  Message event(made.fields);
  event.add_uint64(field::track_event::kCategoryIids,
                   sequence_.intern(field::interned_data::kEventCategories, category));
  event.add_uint64(field::track_event::kNameIid,
                   sequence_.intern(field::interned_data::kEventNames, name));
  return made;
}

void Tracks::add_argument(Mark& mark, std::string_view name, const decode::Payloads::Value& value) {
  Message event(mark.fields);
  Message annotation(event, field::track_event::kDebugAnnotations);
  annotation.add_uint64(field::annotation::kNameIid,
                        sequence_.intern(field::interned_data::kAnnotationNames, name));
  std::visit([&](const auto& each) { add_value(annotation, each); }, value);
}

void Tracks::add_shared_argument(Mark& mark, std::string_view name, std::uint64_t text) {
  Message event(mark.fields);
  Message annotation(event, field::track_event::kDebugAnnotations);
  annotation.add_uint64(field::annotation::kNameIid,
                        sequence_.intern(field::interned_data::kAnnotationNames, name));
  annotation.add_uint64(field::annotation::kStringIid, text);
}

std::uint64_t Tracks::intern_text(std::string_view text) {
  return sequence_.intern(field::interned_data::kAnnotationStrings, text);
}

void Tracks::write(Type type, std::uint64_t track, std::uint64_t time, std::string_view fields) {
  event_ = fields;
  Message event(event_);
  event.add_uint32(field::track_event::kType, static_cast<std::uint32_t>(type));
  event.add_uint64(field::track_event::kTrackUuid, track);
  sequence_.add_packet(
      time, [this](Message& packet) { packet.add_message(field::packet::kTrackEvent, event_); });
  file_.count_events(1);
}

void Tracks::write_instant(const Mark& mark) {
  if (selection_.has_time(mark.time)) write(Type::instant, mark.track, mark.time, mark.fields);
}

void Tracks::write_slice(const Mark& mark, std::optional<std::uint64_t> end) {
  for (const Selection::Window& window : selection_.windows()) {
    const std::uint64_t until = std::max(mark.time, end.value_or(UINT64_MAX));
    if (mark.time >= window.end || until < window.begin) continue;
    write(Type::begin, mark.track, std::max(mark.time, window.begin), mark.fields);
    if (!end) return;
    write(Type::end, mark.track, std::min(until, window.end), {});
  }
}

}  // namespace collect::perfetto
