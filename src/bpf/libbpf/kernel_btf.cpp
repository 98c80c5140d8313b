#include "bpf/libbpf/kernel_btf.h"

#include <bpf/btf.h>
#include <collect/error.h>

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "bpf/enum_values.h"

namespace collect::bpf {
namespace {

class KernelBtf {
 public:
  struct ByteRange {
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
  };

  KernelBtf() : btf_(::btf__load_vmlinux_btf(), ::btf__free) {
    if (!btf_) throw Error(ErrorKind::unsupported, "libbpf cannot read this kernel's BTF");
  }

  /// The offset is within the section of per-CPU variables.
  [[nodiscard]] std::optional<ByteRange> per_cpu_variable(std::string_view name) const {
    const btf_type* section = find(".data..percpu", BTF_KIND_DATASEC);
    if (section == nullptr) return std::nullopt;
    for (const btf_var_secinfo& entry : std::span(btf_var_secinfos(section), btf_vlen(section))) {
      if (name_at(type(entry.type)->name_off) == name) return ByteRange{entry.offset, entry.size};
    }
    return std::nullopt;
  }

  /// Also looks inside anonymous structs and unions.
  [[nodiscard]] std::optional<ByteRange> member(const btf_type* parent,
                                                std::string_view name) const {
    for (unsigned i = 0; parent != nullptr && btf_is_composite(parent) && i < btf_vlen(parent);
         ++i) {
      const btf_member& each = btf_members(parent)[i];
      const std::int64_t offset = btf_member_bit_offset(parent, i) / 8;
      if (name_at(each.name_off) == name)
        return ByteRange{offset, ::btf__resolve_size(btf_.get(), each.type)};
      const auto inner = each.name_off == 0 ? member(type(each.type), name) : std::nullopt;
      if (inner) return ByteRange{offset + inner->offset, inner->bytes};
    }
    return std::nullopt;
  }

  /// `name` is the typedef of the tracepoint's function, whose first parameter is not an argument.
  [[nodiscard]] unsigned tracepoint_arguments(const char* name) const {
    const btf_type* alias = find(name, BTF_KIND_TYPEDEF);
    return alias != nullptr ? btf_vlen(type(type(alias->type)->type)) - 1U : 0;
  }

  /// Calls `visit(name, value)` for each constant of each 32-bit enum.
  void for_each_enumerator(const auto& visit) const {
    for (unsigned id = 1; id < ::btf__type_cnt(btf_.get()); ++id) {
      const btf_type* const each = type(id);
      if (!btf_is_enum(each)) continue;
      for (const auto& constant : std::span(btf_enum(each), btf_vlen(each))) {
        visit(name_at(constant.name_off), btf_kflag(each)
                                              ? std::int64_t{constant.val}
                                              : static_cast<std::uint32_t>(constant.val));
      }
    }
  }

  [[nodiscard]] const btf_type* find(const char* name, unsigned kind) const {
    const int id = ::btf__find_by_name_kind(btf_.get(), name, kind);
    return id > 0 ? type(static_cast<unsigned>(id)) : nullptr;
  }

 private:
  [[nodiscard]] const btf_type* type(unsigned id) const {
    return ::btf__type_by_id(btf_.get(), id);
  }
  [[nodiscard]] std::string_view name_at(unsigned offset) const {
    return ::btf__name_by_offset(btf_.get(), offset);
  }

  std::unique_ptr<btf, void (*)(btf*)> btf_;
};

std::optional<KernelBtf::ByteRange> find_preempt_count(const KernelBtf& btf) {
  if (const auto variable = btf.per_cpu_variable("__preempt_count")) return variable;
  // From Linux 6.2 to 6.14 it is a member of a per-CPU struct.
  const auto outer = btf.per_cpu_variable("pcpu_hot");
  const auto inner = btf.member(btf.find("pcpu_hot", BTF_KIND_STRUCT), "preempt_count");
  if (!outer || !inner) return std::nullopt;
  return KernelBtf::ByteRange{outer->offset + inner->offset, inner->bytes};
}

}  // namespace

void look_up_in_kernel(EnumValues& values) {
  try {
    KernelBtf().for_each_enumerator([&](std::string_view name, std::int64_t value) {
      const auto found = values.find(name);
      if (found == values.end()) return;
      if (found->second.value_or(value) == value) {
        found->second = value;
      } else {
        values.erase(found);
      }
    });
  } catch (const Error&) {
    // Without BTF, readers print those flags as numbers.
    return;
  }
}

void read_kernel_btf(Settings& settings) {
  const KernelBtf btf;
  const auto run_queue = btf.per_cpu_variable("runqueues");
  const auto count = find_preempt_count(btf);
  if (!run_queue || !count || !btf.member(btf.find("cfs_rq", BTF_KIND_STRUCT), "rq")) {
    throw Error(ErrorKind::unsupported, "this kernel's BTF does not lead to the preempt count");
  }
  settings.preempt_count_distance = count->offset - run_queue->offset;
  // Kernels with a 64-bit count keep the depth of disabled interrupts below the hardirq bits.
  settings.hardirq_mask = count->bytes == 8 ? 0x0f000000 : 0x000f0000;
  settings.stat_runtime_has_vruntime = btf.tracepoint_arguments("btf_trace_sched_stat_runtime") > 2;
  settings.waits.samples_at_end = btf.find("btf_trace_sched_exit_tp", BTF_KIND_TYPEDEF) != nullptr;
}

}  // namespace collect::bpf
