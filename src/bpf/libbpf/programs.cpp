#include "bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <map>

#include "bpf/libbpf/kernel_btf.h"
#include "bpf/libbpf/loaded_waits.h"
#include "format/bytes.h"
#include "os/limits.h"
#include "os/mapping.h"
#include "os/text.h"
#include "os/units.h"

// The skeleton names the type of the programs' settings, as C does, without a namespace.
using collect::bpf::Settings;  // NOLINT(misc-unused-using-decls): only a header uses it.
#include "tracepoints.skel.h"

namespace collect::bpf {
namespace {

/// Finds the usual obstacles before libbpf does, since its errno would not tell them apart.
void check_machine() {
  utsname system{};
  ::uname(&system);
  const std::string_view release = static_cast<const char*>(system.release);
  if (os::parse_integer<int>(release.substr(0, release.find('.'))).value_or(0) < 6) {
    throw Error(ErrorKind::unsupported, "this kernel is older than Linux 6.0");
  }
  if (!os::has_capability(CAP_SYS_ADMIN) &&
      !(os::has_capability(CAP_BPF) && os::has_capability(CAP_PERFMON))) {
    throw Error(ErrorKind::permission, "this user lacks CAP_BPF and CAP_PERFMON", "run as root");
  }
  if (::access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
    throw Error(ErrorKind::unsupported, "this kernel has no BTF",
                "use a kernel with CONFIG_DEBUG_INFO_BTF");
  }
  // The kernel gives the first pid namespace this inode number, and the programs see only its ids.
  constexpr ino_t kFirstPidNamespace = 0xEFFFFFFC;
  if (struct stat status{};
      ::stat("/proc/self/ns/pid", &status) != 0 || status.st_ino != kFirstPidNamespace) {
    throw Error(ErrorKind::unsupported, "this process is in a pid namespace of its own",
                "run it in the host's (Docker: `--pid=host`)");
  }
}

/// libbpf prints its warnings through one callback for the whole process. This takes that away
/// only while our own programs are loaded.
class SilenceLibbpf {
 public:
  SilenceLibbpf() : before_(::libbpf_set_print(nullptr)) {}
  SilenceLibbpf(const SilenceLibbpf&) = delete;
  SilenceLibbpf& operator=(const SilenceLibbpf&) = delete;
  ~SilenceLibbpf() { ::libbpf_set_print(before_); }

 private:
  libbpf_print_fn_t before_;
};

/// The verifier's reason is the last line of its log but for the statistics.
std::string verifiers_reason(std::string_view log) {
  auto lines = os::split(os::trim(log), '\n');
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("processed "); });
  return lines.empty() ? "" : os::printable(lines.back());
}

class LoadedPrograms final : public Programs {
 public:
  LoadedPrograms(Plan& plan, const Settings& settings) : traces_calls_(settings.calls.wanted != 0) {
    open(settings);
    bpf_program* program = nullptr;
    bpf_object__for_each_program(program, object_->obj) {
      const bool follows_tasks =
          program == object_->progs.collect_fork || program == object_->progs.collect_exec;
      ::bpf_program__set_autoload(program, follows_tasks
                                               ? settings.has_task_targets != 0
                                               : program == object_->progs.collect_symbol);
    }
    for (const PlannedEvent& planned : plan)
      ::bpf_program__set_autoload(find(planned.program), true);
    choose_wait_programs(object_->obj, settings.waits);
    choose_call_programs();
    load();
    stage_memory_ = map(object_->maps.stages);
    target_memory_ = map(object_->maps.targets);
    std::map<std::size_t, std::uint64_t> addresses;
    for (PlannedEvent& planned : plan) {
      const auto [known, is_new] = addresses.try_emplace(planned.program);
      if (is_new) known->second = address_of(planned.program);
      planned.ip = known->second;
    }
    if (const int error = -::tracepoints::attach(object_.get())) fail("attach the programs", error);
    waits_ = use_wait_programs(object_->obj, object_->links.collect_list, settings.waits);
  }

  [[nodiscard]] WaitPrograms* waits() const override { return waits_.get(); }

  [[nodiscard]] std::span<Stage> stages() const override {
    return {reinterpret_cast<Stage*>(stage_memory_.bytes().data()), cpus_};
  }

  [[nodiscard]] std::span<std::uint8_t> targets() const override {
    return {reinterpret_cast<std::uint8_t*>(target_memory_.bytes().data()),
            target_memory_.bytes().size()};
  }

  void set_output(Cpu cpu, int event_fd) override {
    update(object_->maps.outputs, number(cpu), &event_fd);
  }

  void set_call_data_output(Cpu cpu, int event_fd) override {
    update(object_->maps.call_outputs, number(cpu), &event_fd);
  }

  void add_own_thread(Tid thread) override {
    const std::uint8_t present = 1;
    update(object_->maps.own_threads, number(thread), &present);
  }

  [[nodiscard]] std::uint64_t recursion_misses(std::size_t program) const override {
    bpf_prog_info info{};
    std::uint32_t size = sizeof info;
    if (::bpf_obj_get_info_by_fd(::bpf_program__fd(find(program)), &info, &size) != 0) {
      fail("give a program's statistics", errno);
    }
    return info.recursion_misses;
  }

 private:
  [[noreturn]] static void fail(std::string_view action, int error) {
    throw Error(os::kind_of(error),
                fmt::format("the kernel would not {} ({})", action, os::error_text(error)),
                error == EPERM
                    ? "check for lockdown, and for a seccomp or security policy against bpf(2)"
                    : "",
                error);
  }

  void open(const Settings& settings) {
    bpf_object_open_opts options{};
    options.sz = sizeof options;
    options.kernel_log_buf = log_text();
    options.kernel_log_size = log_.bytes().size();
    object_.reset(::tracepoints::open(&options));
    if (!object_) os::throw_errno("libbpf cannot open the programs");
    object_->rodata->settings = settings;
    const auto cpus = static_cast<std::uint32_t>(cpus_);
    ::bpf_map__set_max_entries(object_->maps.stages, cpus);
    ::bpf_map__set_max_entries(object_->maps.outputs, cpus);
    // A reader for each CPU, the writer and the control thread.
    ::bpf_map__set_max_entries(object_->maps.own_threads, cpus + 2);
    ::bpf_map__set_max_entries(object_->maps.targets,
                               settings.has_task_targets != 0 ? kPidLimit / kPidsPerEntry : 1);
  }

  void choose_call_programs() {
    ::bpf_program__set_autoload(object_->progs.collect_signal, traces_calls_);
    ::bpf_program__set_autoload(object_->progs.collect_status, traces_calls_);
    const auto& maps = object_->maps;
    for (bpf_map* map : {maps.call_outputs, maps.call_copies, maps.call_threads}) {
      ::bpf_map__set_autocreate(map, traces_calls_);
    }
  }

  void load() {
    const int error = -::tracepoints::load(object_.get());
    const std::string reason = verifiers_reason(log_text());
    log_ = {};
    if (error == 0) return;
    if (reason.empty()) fail("load the programs", error);
    throw Error(ErrorKind::unsupported,
                fmt::format("the kernel's verifier refuses a program ({})", reason), "", error);
  }

  [[nodiscard]] bpf_program* find(std::size_t number) const {
    if (traces_calls_ && number == kSysEnterProgram) return object_->progs.collect_enter;
    if (traces_calls_ && number == kSysExitProgram) return object_->progs.collect_exit;
    bpf_program* program =
        ::bpf_object__find_program_by_name(object_->obj, fmt::format("collect_{}", number).c_str());
    assert(program != nullptr && ::bpf_program__section_name(program) ==
                                     fmt::format("tp_btf/{}", tracepoint_programs()[number].name));
    return program;
  }

  static os::Mapping map(const bpf_map* array) {
    const std::size_t bytes =
        std::size_t{::bpf_map__value_size(array)} * ::bpf_map__max_entries(array);
    os::Mapping memory = os::Mapping::shared(::bpf_map__fd(array), bytes, true);
    if (!memory) fail("map the programs' memory", errno);
    return memory;
  }

  static void update(const bpf_map* map, int key, const void* value) {
    if (::bpf_map_update_elem(::bpf_map__fd(map), &key, value, BPF_ANY) != 0)
      fail("update a BPF map", errno);
  }

  /// Every tracepoint has a function of this name, which calls its probes.
  [[nodiscard]] std::uint64_t address_of(std::size_t program) const {
    std::array<char, 64> context{};
    fmt::format("__traceiter_{}", tracepoint_programs()[program].name)
        .copy(context.data(), context.size() - 1);
    bpf_test_run_opts run{};
    run.sz = sizeof run;
    run.ctx_in = context.data();
    run.ctx_size_in = context.size();
    if (::bpf_prog_test_run_opts(::bpf_program__fd(object_->progs.collect_symbol), &run) != 0) {
      fail("look up a symbol", errno);
    }
    return format::load<std::uint64_t>(reinterpret_cast<const std::byte*>(context.data()));
  }

  [[nodiscard]] char* log_text() const { return reinterpret_cast<char*>(log_.bytes().data()); }

  bool traces_calls_;
  std::size_t cpus_ = static_cast<std::size_t>(*os::possible_cpus().rbegin()) + 1;
  /// The verifier writes its log only for a program that it refuses.
  os::Mapping log_ = os::Mapping::anonymous(16 * kMiB);
  std::unique_ptr<::tracepoints, void (*)(::tracepoints*)> object_{nullptr, ::tracepoints::destroy};
  os::Mapping stage_memory_;
  os::Mapping target_memory_;
  std::unique_ptr<WaitPrograms> waits_;
};

}  // namespace

std::unique_ptr<Programs> load_programs(Plan& plan, Settings settings) {
  check_machine();
  const SilenceLibbpf silence;
  const bool needs_context = std::ranges::any_of(plan, [](const PlannedEvent& planned) {
    return planned.program != kSysEnterProgram && planned.program != kSysExitProgram;
  });
  if (needs_context) read_kernel_btf(settings);
  return std::make_unique<LoadedPrograms>(plan, settings);
}

}  // namespace collect::bpf
