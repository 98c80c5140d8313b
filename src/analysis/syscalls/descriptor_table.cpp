#include "analysis/syscalls/descriptor_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/close_range.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <utility>

namespace collect::analysis {
namespace {

using syscalls::Arg;
using syscalls::Effect;

/// The call's path, after `directory` if it is relative. Links are not followed, so ".." stays.
DescriptorName path_in(const TracedCall& call, const DescriptorName& directory) {
  const std::optional<std::size_t> index = call.index_of(Arg::path);
  const auto copied = index ? call.data.find(*index) : std::nullopt;
  if (!copied || copied->is_cut) return nullptr;
  std::string_view path = copied->bytes;
  while (path.starts_with("./"))
    path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
  if (path.empty() || path == ".") return directory;
  if (path.starts_with('/')) return std::make_shared<const std::string>(path);
  // Each chdir("..") would make the name longer, without end.
  if (!directory || directory->size() + path.size() > PATH_MAX) return nullptr;
  return std::make_shared<const std::string>(
      fmt::format("{}{}{}", *directory, directory->ends_with('/') ? "" : "/", path));
}

}  // namespace

DescriptorTable::Descriptors DescriptorTable::read_from_proc(Pid pid) {
  const std::filesystem::path process = fmt::format("/proc/{}", static_cast<int>(pid));
  Descriptors found;
  const auto add = [&](int fd, const std::filesystem::path& link) {
    std::error_code gone;
    const std::string name = std::filesystem::read_symlink(link, gone);
    if (!gone) found[fd] = std::make_shared<const std::string>(name);
  };
  add(AT_FDCWD, process / "cwd");
  std::error_code failed;
  for (std::filesystem::directory_iterator entry(process / "fd", failed), end;
       !failed && entry != end; entry.increment(failed)) {
    add(std::stoi(entry->path().filename()), entry->path());
  }
  return found;
}

void DescriptorTable::expect_command() {
  of_command_ = std::make_shared<Descriptors>(read_from_proc(Pid{::getpid()}));
  of_command_->erase(of_command_->upper_bound(STDERR_FILENO), of_command_->end());
}

void DescriptorTable::expect_attach(const std::vector<Pid>& processes) {
  is_attaching_ = true;
  for (const Pid pid : processes)
    processes_[pid] = std::make_shared<Descriptors>(read_from_proc(pid));
}

void DescriptorTable::on_attached() {
  if (!std::exchange(is_attaching_, false)) return;
  // The trace began between the two readings, so only what both show is known to have held then.
  for (auto& [attached, before] : processes_) {
    const Descriptors now = read_from_proc(attached);
    std::erase_if(*before, [&](const auto& entry) {
      const auto found = now.find(entry.first);
      return found == now.end() || *found->second != *entry.second;
    });
  }
}

void DescriptorTable::on_first_sample(Pid pid) {
  if (of_command_) processes_[pid] = std::move(of_command_);
}

DescriptorName DescriptorTable::find(Pid pid, int fd) const {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return nullptr;
  const auto found = process->second->find(fd);
  return found != process->second->end() ? found->second : nullptr;
}

DescriptorTable::Descriptors& DescriptorTable::own_copy(Pid pid) {
  std::shared_ptr<Descriptors>& held = processes_[pid];
  if (held.use_count() != 1) held = std::make_shared<Descriptors>(held ? *held : Descriptors{});
  return *held;
}

void DescriptorTable::set(Pid pid, int fd, DescriptorName name) {
  if (name) {
    own_copy(pid)[fd] = std::move(name);
  } else if (find(pid, fd)) {
    own_copy(pid).erase(fd);
  }
}

void DescriptorTable::on_entry(TracedCall& call) {
  if (call.call == nullptr) return;
  const Pid pid = call.stamp.pid;
  for (std::size_t i = 0; i < syscalls::kMostArguments; ++i) {
    const Arg kind = call.call->arguments.at(i);
    if (kind != Arg::fd && kind != Arg::dirfd) continue;
    call.descriptors.at(i) = find(pid, static_cast<int>(call.arguments.at(i)));
  }
  const auto first = static_cast<std::uint32_t>(call.arguments[0]);
  if (first > INT_MAX) return;
  if (call.effect() == Effect::closes) set(pid, static_cast<int>(first), nullptr);
  if (call.effect() == Effect::closes_range && (call.arguments[2] & CLOSE_RANGE_CLOEXEC) == 0) {
    const auto last =
        std::clamp<std::uint32_t>(static_cast<std::uint32_t>(call.arguments[1]), first, INT_MAX);
    Descriptors& descriptors = own_copy(pid);
    descriptors.erase(descriptors.lower_bound(static_cast<int>(first)),
                      descriptors.upper_bound(static_cast<int>(last)));
  }
}

void DescriptorTable::on_return(const TracedCall& call) {
  if (!call.result || *call.result < 0) return;
  const Pid pid = call.stamp.pid;
  const int result = static_cast<int>(*call.result);
  const auto opened = [&] {
    return path_in(call, call.index_of(Arg::dirfd) ? call.descriptors[0] : find(pid, AT_FDCWD));
  };
  const auto make = [&](const DescriptorName& name) {
    const std::optional<std::size_t> pair = call.index_of(Arg::fd_pair);
    if (!pair) return set(pid, result, name);
    if (const auto ends = call.data.load<std::array<int, 2>>(*pair)) {
      for (const int fd : *ends) set(pid, fd, name);
    }
  };
  switch (call.effect()) {
    case Effect::opens: return set(pid, result, opened());
    case Effect::makes_socket: return make(socket_);
    case Effect::makes_pipe: return make(pipe_);
    case Effect::may_duplicate:
      if (call.arguments[1] != F_DUPFD_CLOEXEC && call.arguments[1] != F_DUPFD) return;
      if (!call.entered_at) return;
      [[fallthrough]];
    case Effect::duplicates: return set(pid, result, call.descriptors[0]);
    case Effect::changes_directory:
      return set(pid, AT_FDCWD, call.index_of(Arg::path) ? opened() : call.descriptors[0]);
    default: return;
  }
}

void DescriptorTable::on_fork(Pid parent, Pid child) {
  const auto found = processes_.find(parent);
  if (found == processes_.end()) return forget(child);
  processes_.insert_or_assign(child, std::shared_ptr(found->second));
}

void DescriptorTable::on_exec(Pid pid) {
  // The trace does not show all the ways to set close-on-exec.
  Descriptors& descriptors = own_copy(pid);
  descriptors.erase(descriptors.upper_bound(STDERR_FILENO), descriptors.end());
}

}  // namespace collect::analysis
