// Drives the real readers, queues and writer from rings in ordinary memory, and prints what that
// costs as JSON. With no file, the sink only counts.
//
//   collect-simulate RINGS MEBIBYTES [FILE]

#include <fmt/core.h>

#include <deque>
#include <thread>

#include "capture/reader.h"
#include "capture/sizing.h"
#include "capture/writer.h"
#include "event/configure.h"
#include "os/files.h"
#include "os/procfs.h"
#include "os/text.h"
#include "sinks/file_sink.h"

namespace collect::simulation {
namespace {

/// That of a system call's sample, rounded to divide a ring.
constexpr std::size_t kRecordBytes = 64;

/// A ring that is full of samples for good, so that producing them is only moving its head.
class Producer {
 public:
  Producer(capture::Pipeline& pipeline, std::size_t index, Cpu home, std::uint64_t bytes)
      : reader_(pipeline, index, static_cast<Cpu>(index), 0) {
    auto memory = os::Mapping::anonymous(os::page_size() + bytes);
    control_ = reinterpret_cast<perf_event_mmap_page*>(memory.bytes().data());
    data_ = memory.bytes().last(bytes);
    const std::uint64_t id = 1000 + index;
    for (std::size_t at = 0; at < bytes; at += kRecordBytes) {
      format::store(&data_[at], perf_event_header{PERF_RECORD_SAMPLE, 0, kRecordBytes});
      format::store(&data_[at + format::Layout::kSampleIdOffset], id);
    }
    ring_ = std::make_shared<capture::Ring>(static_cast<Cpu>(index), false, os::Fd(),
                                            std::move(memory));
    os::set_affinity({home}, reader_.tid());
    reader_.add_source({std::make_shared<os::Fd>(::eventfd(0, EFD_CLOEXEC)), ring_, 0, {id}});
  }

  /// Returns once the reader has been through the ring.
  std::future<void> produce(std::uint64_t bytes) {
    std::atomic_ref(control_->data_head).fetch_add(bytes, std::memory_order_release);
    return reader_.post([this] { reader_.flush(); });
  }

  capture::Reader& reader() { return reader_; }
  [[nodiscard]] format::Bytes data() const { return data_; }

 private:
  perf_event_mmap_page* control_;
  std::span<std::byte> data_;
  std::shared_ptr<capture::Ring> ring_;
  capture::Reader reader_;
};

/// Times the rounds, in front of a file if there is one.
class RoundTimer final : public capture::Sink {
 public:
  explicit RoundTimer(sinks::FileSink* file) : file_(file) {}

  void describe(format::Bytes) override {}
  void write(capture::BatchPtr batch) override {
    if (file_ != nullptr) return file_->write(*batch);
    for (capture::Receipt& receipt : batch->receipts) receipt.commit();
  }
  void end_round() override {
    if (file_ != nullptr) file_->end_round();
    note_gap();
  }
  void idle() override {
    if (file_ != nullptr) file_->idle();
  }
  void finish() override {
    note_gap();
    if (file_ != nullptr) file_->finish();
  }
  void abandon() override {
    if (file_ != nullptr) file_->abandon();
  }

  [[nodiscard]] Clock::duration longest_gap() const { return longest_gap_; }

 private:
  void note_gap() {
    const Clock::time_point now = Clock::now();
    longest_gap_ = std::max(longest_gap_, now - std::exchange(last_, now));
  }

  sinks::FileSink* file_;
  Clock::time_point last_ = Clock::now();
  Clock::duration longest_gap_{};
};

double seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

double cpu_seconds(Tid thread) {
  return static_cast<double>(os::own_thread_runtime_ns(thread).value_or(0)) / 1e9;
}

/// Not from getrusage, which counts the program before the exec too.
std::uint64_t peak_bytes() {
  const std::string status = os::read_file("/proc/self/status").value_or("");
  return std::stoull(status.substr(status.find("VmHWM:") + 6)) * kKiB;
}

/// Copies as much out of the same rings, in pieces of the same size, into one warm buffer.
double memcpy_seconds(const std::deque<Producer>& producers, std::uint64_t step,
                      std::uint64_t turns) {
  format::Buffer to(step);
  const double start = cpu_seconds(Tid{::gettid()});
  for (std::uint64_t turn = 0; turn < turns; ++turn) {
    for (const Producer& producer : producers) {
      std::memcpy(to.data(), &producer.data()[turn * step % producer.data().size()], step);
      asm volatile("" : : "r"(to.data()) : "memory");
    }
  }
  return cpu_seconds(Tid{::gettid()}) - start;
}

void simulate(std::size_t rings, std::uint64_t bytes, const char* path) {
  event::Events events{{"simulated"}};
  events[0].attr.type = PERF_TYPE_TRACEPOINT;
  events[0].tracepoint.emplace();
  event::configure(events, {}, {}, {.lost_counts = false});
  // The sizes that a machine with 4 GiB for each CPU would get.
  const std::uint64_t memory = rings * 4 * kGiB;
  const std::uint64_t ring_bytes =
      capture::default_ring_bytes({event::expected_bytes_per_second(events), rings, true, memory});
  const std::uint64_t pool_bytes = capture::default_pool_bytes(rings, memory);
  const std::uint64_t step = capture::watermark_bytes(ring_bytes, events.size());
  const std::uint64_t turns = std::max<std::uint64_t>(bytes / step / rings, 1);

  os::EventFd wakeup;
  capture::Requests requests(wakeup);
  capture::Pipeline pipeline({events, {events.size(), rings}, rings, pool_bytes}, requests);
  os::Notes notes;
  std::optional<sinks::FileSink> file;
  std::optional<RoundTimer> sink;
  capture::Writer writer(pipeline);
  const os::CpuSet allowed = os::affinity();
  const std::vector<Cpu> cpus(allowed.begin(), allowed.end());
  std::deque<Producer> producers;
  for (std::size_t i = 0; i < rings; ++i) {
    producers.emplace_back(pipeline, i, cpus[i % cpus.size()], ring_bytes);
  }
  Tid writer_thread{};
  writer.call([&] {
    if (path != nullptr) {
      format::Metadata metadata;
      metadata.events = {{events[0].name, events[0].attr}};
      Output output;
      output.path = path;
      file.emplace(output, metadata, pipeline.ledger, true, notes).publish();
    }
    writer.attach(sink.emplace(file ? &*file : nullptr));
    writer.begin_rounds();
    writer_thread = Tid{::gettid()};
  });

  const auto readers_seconds = [&] {
    double total = 0;
    for (Producer& producer : producers) total += cpu_seconds(producer.reader().tid());
    return total;
  };
  const double readers_before = readers_seconds();
  const Clock::time_point start = Clock::now();
  std::vector<std::future<void>> drained(rings);
  for (std::uint64_t turn = 0; turn < turns; ++turn) {
    for (std::size_t i = 0; i < rings; ++i) {
      if (drained[i].valid()) drained[i].get();
      // As fast as the sink takes it, and so without loss.
      while (pipeline.queues.congested()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      drained[i] = producers[i].produce(step);
    }
  }
  for (auto& each : drained) each.get();
  writer.post([&] { sink->finish(); }).get();
  const Clock::duration elapsed = Clock::now() - start;
  const double readers = readers_seconds() - readers_before;

  const std::uint64_t records = turns * rings * step / kRecordBytes;
  std::uint64_t recorded = 0;
  for (std::size_t i = 0; i < rings; ++i) {
    recorded += pipeline.ledger.counts(pipeline.ledger.ids().id(0, static_cast<Cpu>(i))).recorded;
  }
  fmt::print(
      R"({{"records": {}, "recorded": {}, "bytes": {}, "seconds": {}, "reader_seconds": {}, )"
      R"("writer_seconds": {}, "memcpy_seconds": {}, "longest_round_seconds": {}, )"
      R"("ring_bytes": {}, "pool_bytes": {}, "peak_bytes": {}}})"
      "\n",
      records, recorded, records * kRecordBytes, seconds(elapsed), readers,
      cpu_seconds(writer_thread), memcpy_seconds(producers, step, turns),
      seconds(sink->longest_gap()), rings * ring_bytes, pool_bytes, peak_bytes());
  writer.call([&] {
    writer.detach();
    file.reset();
  });
}

}  // namespace
}  // namespace collect::simulation

int main(int argc, char** argv) try {
  const auto number = [&](int index) {
    const std::uint64_t value =
        index < argc ? collect::os::parse_number(argv[index]).value_or(0) : 0;
    if (value == 0) throw collect::UsageError("usage: collect-simulate RINGS MEBIBYTES [FILE]");
    return value;
  };
  collect::simulation::simulate(number(1), number(2) * collect::kMiB, argc > 3 ? argv[3] : nullptr);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
