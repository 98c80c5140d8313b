#include "analysis/waits/span_log.h"

#include <algorithm>

namespace collect::analysis {
namespace {

bool is_slower(const Explanation& a, const Explanation& b) {
  return a.wall_ns != b.wall_ns ? a.wall_ns > b.wall_ns : a.start_ns < b.start_ns;
}

}  // namespace

std::size_t SpanLog::kind_named(std::string_view name) {
  const auto index = std::ranges::find(kinds_, name, &Kind::name) - kinds_.begin();
  if (index == std::ssize(kinds_)) kinds_.push_back({std::string(name)});
  return static_cast<std::size_t>(index);
}

void SpanLog::on_start(Thread& thread, Cpu cpu, std::size_t kind, Payload payload) {
  // A function that is left by longjmp or an exception never ends its span.
  constexpr std::size_t kDeepest = 256;
  model_.catch_up(thread, cpu);
  std::vector<Start>& starts = open_[thread.index].starts;
  if (starts.size() == kDeepest) {
    starts.erase(starts.begin());
    thread.span_starts.erase(thread.span_starts.begin());
    ++unpaired_;
  }
  starts.push_back({kind, payload.tracepoint, {payload.raw.begin(), payload.raw.end()}});
  thread.span_starts.push_back(model_.now());
}

void SpanLog::on_end(Thread& thread, Cpu cpu, std::size_t kind, Payload payload) {
  model_.catch_up(thread, cpu);
  OpenSpans& open = open_[thread.index];
  const auto innermost =
      std::ranges::find(open.starts.rbegin(), open.starts.rend(), kind, &Start::kind);
  if (innermost == open.starts.rend()) {
    ++unpaired_;
    return;
  }
  const auto depth = open.starts.rend() - innermost - 1;
  add(thread, kind, thread.span_starts[static_cast<std::size_t>(depth)],
      std::array{Payload{innermost->tracepoint, innermost->raw}, payload});
  open.starts.erase(open.starts.begin() + depth);
  thread.span_starts.erase(thread.span_starts.begin() + depth);
  open.last_end = model_.now();
}

void SpanLog::on_slow_span(Thread& thread, Cpu cpu, std::size_t kind, std::uint64_t ns) {
  // The span's own end has the same time, and may come before or after this.
  const OpenSpans& open = open_[thread.index];
  if (open.last_end == model_.now() || std::ranges::count(open.starts, kind, &Start::kind) != 0)
    return;
  model_.catch_up(thread, cpu);
  add(thread, kind, model_.now() - std::min(ns, model_.now()));
}

void SpanLog::on_gap(Cpu cpu) {
  for (auto& [index, open] : open_) {
    Thread& thread = model_.threads().all()[index];
    // A thread that was on another CPU, or asleep throughout, has lost nothing. One that ran here
    // unseen is found out by the model, and its span then has unknown time.
    if (cpu != Cpu::any && (thread.cpu != cpu || thread.phase != Thread::Phase::running)) continue;
    unpaired_ += open.starts.size();
    open.starts.clear();
    thread.span_starts.clear();
  }
}

void SpanLog::add(Thread& thread, std::size_t kind, std::uint64_t start,
                  std::span<const Payload> payloads) {
  const std::uint64_t end = model_.now();
  TimeLedger& ledger = model_.ledger();
  if (!ledger.counts(start) || !filter_(thread)) return;
  kinds_[kind].durations.add(end - start);
  if (slowest_.size() == most_kept_) {
    if (slowest_.empty() || end - start <= slowest_.front().wall_ns) return;
    std::ranges::pop_heap(slowest_, is_slower);
    slowest_.pop_back();
  }

  IdMap<std::uint64_t> ns_by_cause;
  std::uint64_t done = start;
  const auto count = [&](std::uint64_t until, Cause cause, bool /*is_cut*/ = false) {
    if (until > done) ns_by_cause[cause.key()] += until - done;
    done = std::max(done, until);
  };
  const Cause unknown = ledger.own_cause(thread, {});
  count(std::min(end, thread.timeline.start()), unknown);
  thread.timeline.read(start, end, SIZE_MAX, count);
  count(end, unknown);
  Explanation& span = slowest_.emplace_back(explain_span(thread, ns_by_cause, ledger.causes()));
  span.span = kinds_[kind].name;
  span.start_ns = start;
  for (const Payload& payload : payloads) add_fields(span, payload);
  std::ranges::push_heap(slowest_, is_slower);
}

void SpanLog::add_fields(Explanation& span, Payload payload) const {
  if (!payloads_ || payload.tracepoint == 0) return;
  for (const decode::Payloads::Field& field : payloads_->fields(payload.tracepoint, payload.raw)) {
    // Such as __probe_ip, which is the same in every span.
    if (field.name.starts_with("__")) continue;
    std::string name(field.name);
    const auto same = std::ranges::find(span.fields, name, [](auto& each) { return each.first; });
    if (same != span.fields.end() && same->second == field.value) continue;
    span.fields.emplace_back(same != span.fields.end() ? "end." + name : name, field.value);
  }
}

std::vector<Explanation> SpanLog::slowest() const {
  std::vector<Explanation> sorted = slowest_;
  std::ranges::sort(sorted, is_slower);
  return sorted;
}

std::uint64_t SpanLog::incomplete() const {
  std::uint64_t sum = unpaired_;
  for (const auto& [index, open] : open_) sum += open.starts.size();
  return sum;
}

}  // namespace collect::analysis
