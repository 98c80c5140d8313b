#include "analysis/waits/stack_meaning.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <optional>

#include "os/text.h"
#include "symbols/brief_name.h"

namespace collect::analysis {
namespace {

struct KindRule {
  WaitKind kind;
  /// Patterns for functions' names, with spaces between them.
  std::string_view patterns;
};

/// The first rule that any of the kernel's frames matches decides.
constexpr std::array kKernelRules = {
    KindRule{WaitKind::page_fault, "*_page_fault handle_mm_fault do_mem_abort"},
    KindRule{WaitKind::lock,
             "*mutex_lock* rwsem_down_* rt_mutex_* futex_lock_pi locks_lock_* *_sys_flock "
             "fcntl_setlk *do_semtimedop"},
    KindRule{WaitKind::poll, "io_cqring_wait*"},
    KindRule{WaitKind::disk,
             "io_schedule* *_fsync* *_fdatasync ksys_sync sync_* folio_wait_* wait_on_page_* blk_* "
             "submit_bio_wait balance_dirty_pages* jbd2_* ext4_* xfs_* xlog_* btrfs_*"},
    KindRule{WaitKind::child, "do_wait kernel_wait* wait_for_vfork_done kernel_clone _do_fork"},
    KindRule{WaitKind::sleep, "*_nanosleep"},
    KindRule{WaitKind::stopped, "do_signal_stop ptrace_stop do_freezer_trap"},
    KindRule{WaitKind::poll,
             "ep_poll *epoll_*wait* do_select core_sys_select do_sys_poll *_accept *_accept4 "
             "*sigsuspend *sigtimedwait *_sys_pause eventfd_read timerfd_read* signalfd_read* "
             "inotify_read n_tty_read"},
    KindRule{WaitKind::network_or_pipe,
             "*pipe_read *pipe_write pipe_wait* unix_* tcp_* udp_* inet_* sk_* sock_* __skb_wait*"},
    KindRule{WaitKind::condition, "*futex*"},
    KindRule{WaitKind::idle, "worker_thread smpboot_thread_fn kthread_worker_fn rescuer_thread"},
};

/// For a stack without the kernel's frames. These are functions of the C library.
constexpr std::array kLibraryRules = {
    KindRule{WaitKind::sleep, "*nanosleep* usleep sleep"},
    KindRule{WaitKind::disk, "*fsync *fdatasync sync syncfs *msync"},
    KindRule{WaitKind::child, "*wait4 *waitpid *waitid"},
    KindRule{WaitKind::poll, "*epoll_*wait* *poll *select *accept *accept4 *sigsuspend *pause"},
    KindRule{WaitKind::network_or_pipe, "*recv *recvfrom *recvmsg *send *sendto *sendmsg *connect"},
    KindRule{WaitKind::condition, "*futex* *cond_*wait* *sem_*wait*"},
};

/// How many of a program's innermost frames may say what it waits for. Further out, a name with
/// "lock" in it is more likely that of a function that holds one.
constexpr std::size_t kTellingFrames = 10;

WaitKind first_match(std::span<const KindRule> rules, NamedStack stack) {
  for (const auto& [kind, patterns] : rules) {
    for (const std::string_view text : os::split(patterns, ' ')) {
      const std::string pattern(text);
      for (const symbols::Function* function : stack) {
        // The compiler adds suffixes such as ".isra.0" to the kernel's names.
        if (os::matches_glob(pattern, function->name.substr(0, function->name.find('.')))) {
          return kind;
        }
      }
    }
  }
  return WaitKind::other;
}

/// The words of a function's own name, without its scopes and arguments, in lower case.
std::vector<std::string> words_in(std::string_view name) {
  std::vector<std::string> words(1);
  int depth = 0;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto at = [&](std::size_t index) {
      return index < name.size() ? static_cast<unsigned char>(name[index]) : 0;
    };
    if (name[i] == '<' || name[i] == '(') ++depth;
    if (name[i] == '>' || name[i] == ')') --depth;
    if (depth > 0) continue;
    if (name[i] == ':') words.assign(1, "");
    const bool starts_word = std::isupper(at(i)) != 0 && std::islower(at(i + 1)) != 0;
    if (std::isalpha(at(i)) == 0 || starts_word) words.emplace_back();
    if (std::isalpha(at(i)) != 0) words.back() += static_cast<char>(std::tolower(at(i)));
  }
  return words;
}

bool takes_a_lock(const symbols::Function* function) {
  return function->resolved && std::ranges::any_of(words_in(function->name), [](const auto& word) {
           const bool other_word = word.ends_with("block") || word.ends_with("clock");
           return (word.ends_with("lock") && !other_word) || word == "mutex" || word == "gil";
         });
}

bool joins_a_thread(const symbols::Function* function) {
  return function->name.find("pthread_join") != std::string::npos ||
         function->name.find("pthread_clockjoin") != std::string::npos ||
         function->name == "std::thread::join";
}

bool is_in_system_library(const symbols::Function* function) {
  const std::string_view path = function->dso;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  constexpr std::array kFiles = {"libc.so",   "libc-",    "libpthread", "libstdc++",
                                 "libc++.so", "ld-linux", "ld-musl",    "[vdso]"};
  return std::ranges::any_of(kFiles, [&](const char* start) { return file.starts_with(start); });
}

/// Code of the language's own library that was compiled into the program.
bool is_library_glue(const symbols::Function* function) {
  constexpr std::array kStarts = {"std::", "core::", "__g", "_start", "operator()"};
  const std::string& name = function->name;
  return std::ranges::any_of(kStarts, [&](const char* start) { return name.starts_with(start); });
}

NamedStack user_part_of(NamedStack stack) {
  const auto last =
      std::ranges::find(stack.rbegin(), stack.rend(), true, &symbols::Function::in_kernel);
  return stack.last(static_cast<std::size_t>(last - stack.rbegin()));
}

NamedStack telling_part_of(NamedStack user) {
  return user.first(std::min(user.size(), kTellingFrames));
}

/// The C library's own names have prefixes that no program uses: "__GI___libc_read" is "read".
std::string public_name_of(const symbols::Function& function) {
  std::string_view name = function.name;
  if (function.resolved && is_in_system_library(&function)) {
    name = name.substr(0, name.find('@'));
    for (const std::string_view prefix : {"__GI_", "__libc_", "___", "__"}) {
      if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
    }
  }
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string brief = symbols::brief_name(name);
  if (const std::size_t at = brief.find(kAnonymous); at != std::string::npos) {
    brief.erase(at, kAnonymous.size());
  }
  return brief;
}

/// Where in `user` the first function of a place is.
std::size_t headline_in(NamedStack user, WaitKind kind) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; kind == WaitKind::lock && i < telling_part_of(user).size(); ++i) {
    if (takes_a_lock(user[i]) && !is_library_glue(user[i]) && !is_in_system_library(user[i]))
      found = i;
  }
  if (found) return *found;
  for (std::size_t i = 0; i < user.size() && is_in_system_library(user[i]); ++i) {
    if (user[i]->resolved) found = i;
  }
  if (found) return *found;
  const auto named = std::ranges::find_if(
      user, [](const auto* function) { return function->resolved && !is_library_glue(function); });
  return named == user.end() ? 0 : static_cast<std::size_t>(named - user.begin());
}

}  // namespace

WaitKind wait_kind_of(NamedStack stack) {
  const NamedStack user = user_part_of(stack);
  const NamedStack telling = telling_part_of(user);
  WaitKind kind = first_match(kKernelRules, stack.first(stack.size() - user.size()));
  if (kind == WaitKind::other) {
    kind = first_match(kLibraryRules, telling.first(std::min<std::size_t>(telling.size(), 3)));
  }
  // Programs build their locks on futexes, semaphores and even epoll.
  if (kind == WaitKind::condition || kind == WaitKind::poll || kind == WaitKind::other) {
    if (std::ranges::any_of(telling, joins_a_thread)) return WaitKind::child;
    if (std::ranges::any_of(telling, takes_a_lock)) return WaitKind::lock;
  }
  return kind;
}

std::vector<std::string> place_of(NamedStack stack, WaitKind kind) {
  constexpr std::size_t kMostNames = 4;
  if (const NamedStack user = user_part_of(stack); !user.empty()) {
    stack = user.subspan(headline_in(user, kind));
  }
  std::vector<std::string> names;
  for (const symbols::Function* function : stack) {
    const bool tells_nothing =
        !function->resolved || is_library_glue(function) || is_in_system_library(function);
    if (!names.empty() && tells_nothing) continue;
    std::string name = public_name_of(*function);
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
    if (names.size() == kMostNames) break;
  }
  return names;
}

}  // namespace collect::analysis
