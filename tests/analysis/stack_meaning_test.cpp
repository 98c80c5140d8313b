#include "analysis/waits/stack_meaning.h"

#include <gtest/gtest.h>

#include <deque>

#include "os/text.h"

namespace collect::analysis {
namespace {

/// Each part lists its functions innermost first, with semicolons between them.
class MadeUpStack {
 public:
  MadeUpStack(std::string_view kernel, std::string_view library, std::string_view program) {
    add(kernel, "[kernel.kallsyms]");
    add(library, "/usr/lib/libc.so.6");
    add(program, "/usr/bin/server");
  }

  [[nodiscard]] std::string_view kind() const { return name_of(wait_kind_of(stack_)); }
  [[nodiscard]] std::string place() const {
    return os::join(place_of(stack_, wait_kind_of(stack_)), ";");
  }

 private:
  void add(std::string_view names, const std::string& file) {
    for (const std::string_view name : os::split(names, ';')) {
      if (name.empty()) continue;
      const bool resolved = name.find("+0x") == std::string_view::npos;
      stack_.push_back(&functions_.emplace_back(
          symbols::Function{std::string(name), file, resolved, file[0] == '['}));
    }
  }

  std::deque<symbols::Function> functions_;
  std::vector<const symbols::Function*> stack_;
};

TEST(StackMeaning, TheKernelsFramesTellTheKind) {
  EXPECT_EQ(MadeUpStack("io_schedule;folio_wait_bit;ext4_sync_file", "", "").kind(), "disk");
  EXPECT_EQ(MadeUpStack("io_schedule;filemap_fault;exc_page_fault", "", "").kind(), "page fault");
  EXPECT_EQ(MadeUpStack("__mutex_lock.constprop.0;anon_pipe_read", "", "").kind(), "lock");
  EXPECT_EQ(MadeUpStack("anon_pipe_read;vfs_read", "read", "take_lock").kind(), "network or pipe");
  EXPECT_EQ(MadeUpStack("inet_csk_accept;inet_accept", "accept", "").kind(), "poll");
  EXPECT_EQ(MadeUpStack("do_wait;kernel_wait4", "wait4", "").kind(), "child");
  EXPECT_EQ(MadeUpStack("", "clock_nanosleep;usleep", "main").kind(), "sleep");
}

TEST(StackMeaning, TheProgramsFramesTellALockFromACondition) {
  const auto kind = [](std::string_view program) {
    return MadeUpStack("futex_wait", "syscall", program).kind();
  };
  for (const char* name :
       {"LWLockAcquire", "take_gil", "spinlock_wait", "std::sync::Mutex<T>::lock"}) {
    EXPECT_EQ(kind(name), "lock") << name;
  }
  for (const char* name : {"read_block", "wait_for_clock", "run_locked", "LockManager::next_job",
                           "std::condition_variable::wait(std::unique_lock<std::mutex>&)"}) {
    EXPECT_EQ(kind(name), "condition") << name;
  }
}

TEST(StackMeaning, APlaceStartsWhereAReaderWouldLook) {
  EXPECT_EQ(
      MadeUpStack("io_schedule", "__GI___libc_fdatasync", "flush;server+0x10;commit;main;_start")
          .place(),
      "fdatasync;flush;commit;main");
  EXPECT_EQ(
      MadeUpStack("ep_poll", "epoll_wait", "WaitLatch;LockAcquire;XactLockTableWait;heap_update")
          .place(),
      "XactLockTableWait;heap_update");
  EXPECT_EQ(MadeUpStack("futex_wait", "__lll_lock_wait;___pthread_mutex_lock", "get").place(),
            "pthread_mutex_lock;get");
  EXPECT_EQ(MadeUpStack("worker_thread;kthread", "", "").place(), "worker_thread;kthread");
  EXPECT_EQ(MadeUpStack("", "", "").place(), "");
}

}  // namespace
}  // namespace collect::analysis
