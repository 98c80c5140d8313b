#include "perfdata/file_merger.h"

#include <collect/error.h>

#include <algorithm>

namespace collect::perfdata {

/// A file, and those of its sorted records that wait for their turn.
class FileMerger::OpenFile final : public stream::Consumer {
 public:
  OpenFile(const FileSurvey::Entry& entry, std::size_t number, std::uint64_t start, bool any_owner)
      : file(entry.path, any_owner), number_(number), newest_time_(start) {}

  void begin(const format::Metadata& /*metadata*/, const format::Schema& schema) override {
    schema_ = &schema;
  }
  void take(format::Bytes record) override {
    // A record that has no time, or an old one, keeps its place among its neighbours.
    newest_time_ = std::max(newest_time_, schema_->time_of(record, schema_->event_of(record)));
    format::Encoder(queue_).u64(newest_time_).bytes(record);
  }
  void end() override { has_ended_ = true; }

  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] bool has_ended() const { return has_ended_; }
  [[nodiscard]] bool empty() const { return queue_.empty(); }
  /// These three need a record.
  [[nodiscard]] std::uint64_t time() const { return format::load<std::uint64_t>(&queue_[next_]); }
  [[nodiscard]] format::Bytes record() const {
    const format::Bytes rest = format::Bytes(queue_).subspan(next_ + sizeof(std::uint64_t));
    return rest.first(format::header_of(rest).size);
  }
  void pop() {
    next_ += sizeof(std::uint64_t) + record().size();
    if (next_ != queue_.size()) return;
    queue_.clear();
    next_ = 0;
  }

  RecordingFile file;

 private:
  std::size_t number_;
  const format::Schema* schema_ = nullptr;
  /// Each record, after its time.
  format::Buffer queue_;
  std::size_t next_ = 0;
  std::uint64_t newest_time_;
  bool has_ended_ = false;
};

FileMerger::FileMerger(const std::vector<std::string>& paths, bool any_owner)
    : survey_(survey_files(paths, any_owner)), any_owner_(any_owner) {}

FileMerger::~FileMerger() = default;

void FileMerger::start_sorting(stream::Consumer& consumer, std::size_t cap_bytes) {
  consumer_ = &consumer;
  cap_bytes_ = cap_bytes;
  consumer.begin(survey_.metadata, schema_);
}

bool FileMerger::sort_more() {
  constexpr int kRecordsPerTurn = 1024;
  for (int turn = 0; turn < kRecordsPerTurn; ++turn) {
    const auto oldest = std::ranges::min_element(open_, {}, &OpenFile::time);
    if (opened_ < survey_.files.size() &&
        (open_.empty() || survey_.files[opened_].start <= (*oldest)->time())) {
      open_next();
      continue;
    }
    if (open_.empty()) {
      consumer_->end();
      if (damage_) std::rethrow_exception(damage_);
      return false;
    }
    OpenFile& open = **oldest;
    if (!is_repeated(open)) consumer_->take(open.record());
    now_ = open.time();
    open.pop();
    if (open.empty()) refill(open);
  }
  return true;
}

void FileMerger::open_next() {
  // No file says whether it continues another. A rotation of any recording of waits leaves far less
  // than this between two files, and so does that of a busy program.
  constexpr std::uint64_t kLongestSeamNs = 250'000'000;
  const FileSurvey::Entry& entry = survey_.files[opened_];
  const std::uint64_t start = entry.start != UINT64_MAX ? entry.start : now_;
  if (opened_ != 0) {
    const bool is_dump = std::ranges::any_of(
        survey_.metadata.events, [](const auto& event) { return event.attr.write_backward != 0; });
    const bool is_break = is_dump || (open_.empty() && start > now_ + kLongestSeamNs);
    consumer_->next_file({now_, std::max(start, now_), is_break && now_ != 0});
  }
  OpenFile& open =
      *open_.emplace_back(std::make_unique<OpenFile>(entry, opened_, start, any_owner_));
  ++opened_;
  open.file.start_sorting(open, cap_bytes_);
  refill(open);
}

void FileMerger::refill(OpenFile& open) {
  try {
    while (open.empty() && !open.has_ended()) open.file.sort_more();
  } catch (const Error&) {
    if (!damage_) damage_ = std::current_exception();
    open.end();
  }
  if (!open.empty()) return;

  const Condition last = open.file.condition();
  condition_.finished &= last.finished;
  condition_.was_compressed |= last.was_compressed;
  condition_.warnings.insert(condition_.warnings.end(), last.warnings.begin(), last.warnings.end());
  statistics_.late += open.file.statistics().late;
  statistics_.early_flushes += open.file.statistics().early_flushes;
  closed_bytes_ += survey_.files[open.number()].size;
  std::erase_if(open_, [closed = &open](const auto& each) { return each.get() == closed; });
}

bool FileMerger::is_repeated(const OpenFile& open) {
  // `clear` would take as long as the table has ever been large.
  if (open.time() != now_ && !records_now_.empty()) records_now_ = decltype(records_now_)();
  if (open_.size() == 1 && records_now_.empty()) return false;
  const format::Bytes record = open.record();
  const std::string bytes(format::as_text(record));
  return records_now_.try_emplace(bytes, open.number()).first->second != open.number();
}

Progress FileMerger::progress() const {
  Progress sum{closed_bytes_};
  for (const auto& open : open_) sum.done += open->file.progress().done;
  for (const FileSurvey::Entry& entry : survey_.files) sum.size += entry.size;
  return sum;
}

}  // namespace collect::perfdata
