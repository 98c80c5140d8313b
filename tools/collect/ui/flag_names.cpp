#include "ui/flag_names.h"

#include <array>
#include <utility>

namespace collect::tool {
namespace {

constexpr auto kFlags = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"`Breakdown::by_cpu`", "-A"},
    {"`CallGraph::Mode::frame_pointer`", "-g"},
    {"`CallGraph::Mode::lbr`", "--call-graph lbr"},
    {"`Capture::bpf`", "--capture bpf"},
    {"`Capture::perf`", "--capture perf"},
    {"`CountOptions::kernel_only`", "--all-kernel"},
    {"`CountOptions::user_only`", "--all-user"},
    {"`EventRequest::exclude_collector`", "--exclude-perf"},
    {"`EventRequest::filter`", "--filter"},
    {"`OffCpu::spans`", "--span"},
    {"`OffCpu::threshold`", "--off-cpu-thresh"},
    {"`Options::events`", "-e"},
    {"`Options::max_bytes`", "--max-size"},
    {"`Options::off_cpu`", "--off-cpu"},
    {"`Options::windows`", "-D"},
    {"`Output::compression_level`", "-z"},
    {"`Output::dump_hold_off`", "--dump-hold-off"},
    {"`Output::dump_slower_than`", "--dump-slower-than"},
    {"`Output::flight_recorder`", "--overwrite"},
    {"`Output::path`", "-o"},
    {"`Output::rotation`", "--switch-output"},
    {"`Output::sample_times`", "--timestamp-boundary"},
    {"`Output::timestamp_name`", "--timestamp-filename"},
    {"`Output::unbuffered`", "--no-buffering"},
    {"`Recording(any_owner)`", "--force"},
    {"`Resources::buffer_bytes`", "--buffer-size"},
    {"`Resources::reader_cpus`", "--reader-cpus"},
    {"`Resources::realtime_priority`", "-r"},
    {"`Resources::ring_bytes`", "-m"},
    {"`Rotation::bytes`", "--switch-output=SIZE"},
    {"`Rotation::max_files`", "--switch-max-files"},
    {"`Rotation::trigger_events`", "--switch-output-event"},
    {"`Rotation::trigger_requests`", "--switch-output-event"},
    {"`Sampling::all_cgroups`", "--all-cgroups"},
    {"`Sampling::branch_filter`", "-b, -j"},
    {"`Sampling::call_graph`", "--call-graph"},
    {"`Sampling::capture`", "--capture"},
    {"`Sampling::clock`", "-k"},
    {"`Sampling::context_switches`", "--switch-events"},
    {"`Sampling::frequency_hz`", "-F"},
    {"`Sampling::interrupt_registers`", "-I"},
    {"`Sampling::kernel_frames_only`", "--kernel-callchains"},
    {"`Sampling::kernel_only`", "--all-kernel"},
    {"`Sampling::namespaces`", "--namespaces"},
    {"`Sampling::no_samples`", "-n"},
    {"`Sampling::period`", "-c"},
    {"`Sampling::thread_counts`", "-s"},
    {"`Sampling::user_frames_only`", "--user-callchains"},
    {"`Sampling::user_only`", "--all-user"},
    {"`Sampling::user_registers`", "--user-regs"},
    {"`Sampling::with_code_page_size`", "--code-page-size"},
    {"`Sampling::with_cpu`", "--sample-cpu"},
    {"`Sampling::with_data_address`", "-d"},
    {"`Sampling::with_data_page_size`", "--data-page-size"},
    {"`Sampling::with_period`", "-P"},
    {"`Sampling::with_physical_address`", "--phys-data"},
    {"`Sampling::with_weight`", "-W"},
    {"`SymbolSources::kallsyms`", "--kallsyms"},
    {"`SymbolSources::symfs`", "--symfs"},
    {"`SystemCalls::copy_memory`", "--strings"},
    {"`SystemCalls::data_bytes`", "--bytes"},
    {"`Target::cgroups`", "-G"},
    {"`Target::cpus`", "-a"},
    {"`Target::inherit = false`", "-i"},
    {"`Target::per_thread`", "--per-thread"},
    {"`Target::processes`", "-p"},
    {"`Target::threads`", "-t"},
    {"`Target::user`", "-u"},
    {"`archive(folder)`", "-o"},
    {"`read_recording(path)`", "-i"},
});

}  // namespace

std::string with_flag_names(std::string_view message) {
  std::string text(message);
  for (const auto& [member, flag] : kFlags) {
    for (std::size_t at = 0; (at = text.find(member, at)) != std::string::npos;) {
      text.replace(at, member.size(), flag);
    }
  }
  return text;
}

}  // namespace collect::tool
