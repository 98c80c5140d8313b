#include "session/file_jobs.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <map>

#include "os/poll_set.h"
#include "symbols/cache_paths.h"
#include "symbols/held_files.h"

namespace collect::tool {

FileJobs::FileJobs(const FileJobOptions& options) : follows_maps_(options.cache_bytes != 0) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    os::throw_errno("cannot create a socket pair");
  }
  socket_ = os::Fd(ends[0]);
  const os::Fd far_end(ends[1]);
  os::Pipe maps = os::make_pipe();
  for (const os::Fd* end : {&maps.read, &maps.write}) ::fcntl(end->get(), F_SETFL, O_NONBLOCK);
  // The maps of all that already runs come at once.
  ::fcntl(maps.write.get(), F_SETPIPE_SZ, 1 << 20);
  maps_ = std::move(maps.write);
  pid_ = start_file_process(options, far_end.get(), maps.read.get());
}

FileJobs::~FileJobs() {
  if (socket_ && !finished_) {
    give_up();
    pollfd hang_up{socket_.get(), 0, 0};
    os::poll({&hang_up, 1}, std::chrono::seconds(1));
  }
  // In the engine, the process is not a child, and the front does this.
  if (::waitpid(pid_, nullptr, WNOHANG) != 0) return;
  ::kill(pid_, SIGKILL);
  ::waitpid(pid_, nullptr, 0);
}

void FileJobs::begin(const format::Metadata& metadata) {
  send_file_message(socket_, FileMessage::run, symbols::run_key(metadata), MSG_DONTWAIT);
}

void FileJobs::on_process_records(format::Bytes records) {
  if (!follows_maps_) return;
  // Of the processes that map one file, the last is the most likely to be still there.
  std::map<std::string, format::Bytes> last_maps;
  format::for_each_record(records, [&](format::Bytes record) {
    if (format::header_of(record).type != PERF_RECORD_MMAP2) return;
    if (const auto decoded = format::decode_process_record(record)) {
      last_maps[symbols::file_key(std::get<format::Mmap>(*decoded))] = record;
    }
  });
  last_maps.erase("");
  for (const auto& [key, record] : last_maps) {
    // Up to PIPE_BUF, a write is whole or nothing.
    if (record.size() > PIPE_BUF || ::write(maps_.get(), record.data(), record.size()) < 0) {
      dropped_maps_ = true;
    }
  }
}

void FileJobs::on_finished(const std::string& path) {
  if (dropped_maps_) {
    dropped_maps_ = !send_file_message(socket_, FileMessage::maps_dropped, {}, MSG_DONTWAIT);
  }
  if (!send_file_message(socket_, FileMessage::file, path, MSG_DONTWAIT)) ++dropped_files_;
}

std::vector<std::string> FileJobs::take_notes() {
  constexpr std::size_t kMostKept = 100;
  std::vector<std::string> notes;
  const auto add = [&](const std::string& note) {
    if (std::ranges::count(first_notes_, note) != 0) return;
    if (first_notes_.size() < kMostKept) first_notes_.push_back(note);
    notes.push_back(note);
  };
  while (!finished_) {
    using State = ReceivedFileMessage::State;
    const ReceivedFileMessage message = receive_file_message(socket_);
    if (message.state == State::none_yet) break;
    if (message.state == State::closed) {
      add("the process collect/files has died, so the cache and --on-output get no more files");
    }
    finished_ = message.kind != FileMessage::note;
    if (!finished_) add(message.text);
  }
  if (ended_ && dropped_files_ != 0) {
    add(fmt::format("the cache and --on-output missed {} of the files",
                    std::exchange(dropped_files_, 0)));
  }
  return notes;
}

void FileJobs::end() {
  ended_ = true;
  if (!send_file_message(socket_, FileMessage::end, {}, MSG_DONTWAIT)) give_up();
}

void FileJobs::give_up() { ::shutdown(socket_.get(), SHUT_WR); }

void FileJobs::leave_to_engine() {
  socket_.reset();
  maps_.reset();
}

}  // namespace collect::tool
