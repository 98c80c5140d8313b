#include "analysis/profile/profile.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "analysis/profile/row_numbers.h"

namespace collect::analysis {
namespace {

constexpr std::uint32_t kNoState = UINT32_MAX;

std::size_t note_index(SortKey key) {
  return static_cast<std::size_t>(key) - static_cast<std::size_t>(SortKey::time);
}

}  // namespace

Profile::Profile(symbols::Symbolizer& symbolizer, SortKeys keys, bool stacks, bool full_paths)
    : symbolizer_(symbolizer),
      keys_(std::move(keys)),
      has_code_(std::ranges::any_of(keys_, is_about_code)),
      with_stacks_(stacks) {
  for (const SortKey key : keys_) kept_ |= 1U << static_cast<int>(key);
  if (needs_lines(keys_)) sites_.emplace(symbolizer, full_paths);
}

void Profile::set_calls(std::span<const symbols::Frame> frames) {
  calls_.resize(frames.size());
  if (!sites_) {
    std::ranges::transform(frames, calls_.rbegin(), [](auto& each) { return Call::of(each).word; });
    return;
  }
  auto call = calls_.rbegin();
  // As in perf, a sample is the real function's own, and has the line of the innermost inlined one.
  symbols::Frame sampled = *std::ranges::find(frames, false, &symbols::Frame::inlined);
  sampled.depth = 0;
  *call++ = sites_->intern(sampled) << 1U;
  for (const symbols::Frame& frame : frames.subspan(1)) {
    *call++ = sites_->intern(frame) << 1U | (frame.inlined ? 1U : 0U);
  }
}

std::uint32_t Profile::add(const decode::SampleView& view, Cpu cpu) {
  if (!has_code_) {
    calls_.assign(1, Call::of({.function = symbols::Symbolizer::kUnknown}).word);
  } else if (with_stacks_) {
    set_calls(symbolizer_.stack(view));
  } else {
    const symbols::Frame leaf = symbolizer_.leaf(view);
    set_calls({&leaf, 1});
  }
  return add_sample(view, cpu, kNoNotes);
}

std::uint32_t Profile::add(const decode::SampleView& view, Cpu cpu,
                           std::span<const symbols::Frame> frames, const Notes& notes) {
  set_calls(frames);
  std::array<std::uint32_t, std::tuple_size_v<Notes>> ids{};
  for (const SortKey key : keys_) {
    if (is_note(key)) ids.at(note_index(key)) = text_id(notes.at(note_index(key)));
  }
  return add_sample(view, cpu, sums_.notes.intern(ids));
}

std::uint32_t Profile::add_sample(const decode::SampleView& view, Cpu cpu, std::uint32_t notes) {
  const format::Stamp& stamp = view.sample.stamp;
  const std::string_view name = keeps(SortKey::comm) ? view.thread_name() : "";
  return add({view.event, name, stamp.pid, stamp.tid, cpu, {}, notes}, calls_,
             {1, view.sample.period});
}

std::uint32_t Profile::add(const Origin& from, SequenceTable::Sequence calls, const Tally& tally) {
  const auto word = [this](SortKey key, auto value) {
    return static_cast<std::uint32_t>(keeps(key) ? number(value) : -1);
  };
  const std::uint32_t origin = sums_.origins.intern(std::array{
      static_cast<std::uint32_t>(from.event), comm_id(from.comm, from.tid),
      word(SortKey::pid, from.pid), word(SortKey::tid, from.tid), word(SortKey::cpu, from.cpu),
      keeps(SortKey::state) ? text_id(from.state) : kNoState, from.notes});
  const std::uint32_t stack = sums_.stacks.intern(calls);
  const std::uint32_t index = sums_.pairs.intern(std::array{origin, stack});
  if (index == sums_.entries.size()) sums_.entries.push_back({origin, stack, {}});
  if (from.event >= sums_.totals.size()) sums_.totals.resize(from.event + 1);
  sums_.entries[index].tally += tally;
  sums_.totals[from.event] += tally;
  return index;
}

std::uint32_t Profile::comm_id(std::string_view name, Tid tid) {
  if (!keeps(SortKey::comm)) return text_id("-");
  return name.empty() ? text_id(":" + std::to_string(number(tid))) : text_id(name);
}

std::uint32_t Profile::text_id(std::string_view text) {
  if (sums_.texts.empty() || sums_.texts[sums_.last_text] != text) {
    const auto [found, is_new] = sums_.text_ids.try_emplace(std::string(text), sums_.texts.size());
    if (is_new) sums_.texts.emplace_back(found->first);
    sums_.last_text = found->second;
  }
  return sums_.last_text;
}

Tally Profile::total(std::size_t event) const {
  return event < sums_.totals.size() ? sums_.totals[event] : Tally{};
}

Profile::Origin Profile::origin(std::uint32_t id) const {
  const SequenceTable::Sequence words = sums_.origins[id];
  const auto at = [&](std::size_t index) { return static_cast<int>(words[index]); };
  return {words[0],   sums_.texts[words[1]],
          Pid{at(2)}, Tid{at(3)},
          Cpu{at(4)}, words[5] == kNoState ? "" : sums_.texts[words[5]],
          words[6]};
}

std::string_view Profile::note(SortKey key, const Origin& origin) const {
  return keeps(key) ? sums_.texts[sums_.notes[origin.notes][note_index(key)]] : "";
}

std::string Profile::label(SortKey key, const Origin& origin, Call call) const {
  const auto known = [](int id) { return id < 0 ? "-" : std::to_string(id); };
  const symbols::Function& called = function(call);
  switch (key) {
    case SortKey::comm: return std::string(origin.comm);
    case SortKey::pid: return known(number(origin.pid));
    case SortKey::tid: return known(number(origin.tid));
    case SortKey::cpu: return known(number(origin.cpu));
    case SortKey::dso: return called.dso.substr(called.dso.rfind('/') + 1);
    case SortKey::path: return called.dso;
    case SortKey::time:
    case SortKey::trace:
    case SortKey::parent:
    case SortKey::cgroup:
    case SortKey::mode: return std::string(note(key, origin));
    case SortKey::state: return std::string(origin.state);
    case SortKey::srcline:
    case SortKey::srcfile: {
      std::string text = sites_->label(call.site(), key == SortKey::srcline);
      if (!text.empty()) return text;
      return (key == SortKey::srcline ? called.name : label(SortKey::dso, origin, call)) +
             " (no line)";
    }
    case SortKey::sym: break;
  }
  return call.inlined() ? called.name + " (inlined)" : called.name;
}

std::vector<Profile::Row> Profile::rows(std::size_t event, Order order, const SortKeys& keys,
                                        const CallChoice& calls) const {
  RowNumbers numbers(*this, keys);
  std::vector<Row> rows;
  // For each row, the last entry that added to its total: recursion must not add an entry twice.
  std::vector<const Entry*> last_counted;
  for (const Entry& entry : sums_.entries) {
    const Origin from = origin(entry.origin);
    if (from.event != event) continue;
    for (const std::uint32_t word : stack(entry.stack)) {
      const Call call{word};
      if (!calls.shows(call)) continue;
      const std::uint32_t row = numbers.of(entry.origin, call);
      if (row == rows.size()) {
        rows.push_back({{}, {}, {}, entry.origin, call});
        last_counted.push_back(nullptr);
        for (const SortKey key : keys) rows[row].labels.push_back(label(key, from, call));
      }
      if (std::exchange(last_counted[row], &entry) != &entry) rows[row].total += entry.tally;
    }
    const Call sampled = sampled_call(stack(entry.stack));
    if (!calls.shows(sampled)) continue;
    Row& row = rows[numbers.of(entry.origin, sampled)];
    row.self += entry.tally;
    if (note(SortKey::mode, from) == kKernelMode) row.kernel_period += entry.tally.period;
  }

  const auto heat = [order](const Row& row) {
    return std::tuple(order == Order::self ? row.self.period : 0, row.total.period, row.self.period,
                      row.self.samples);
  };
  std::ranges::sort(rows, [&](const Row& a, const Row& b) {
    return heat(a) != heat(b) ? heat(a) > heat(b) : a.labels < b.labels;
  });
  return rows;
}

}  // namespace collect::analysis
