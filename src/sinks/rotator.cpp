#include "sinks/rotator.h"

#include <utility>

namespace collect::sinks {

void Rotator::hold() {
  writer_thread_.check();
  if (state_ == State::writing) state_ = State::holding;
}

void Rotator::rotate() {
  writer_thread_.check();
  files_.rotate();
  release_held();
  if (state_ == State::holding) state_ = State::writing;
}

void Rotator::stop_holding() {
  writer_thread_.check();
  release_held();
  if (state_ != State::ordered) state_ = State::ending;
}

void Rotator::write(capture::BatchPtr batch) {
  writer_thread_.check();
  if (state_ == State::ordered) return write_now(std::move(batch));
  if (batch->kind == capture::Batch::Kind::process_records) {
    // Even a full file gets these, since its samples may need them.
    next_.write(std::move(batch));
    return hold_if_full();
  }
  // Asking before the batch, not after it, leaves no file empty at the end.
  hold_if_full();
  if (state_ == State::holding) return held_.push_back(std::move(batch));
  write_now(std::move(batch));
}

void Rotator::finish() {
  stop_holding();
  next_.finish();
}

void Rotator::abandon() {
  held_.clear();
  next_.abandon();
}

void Rotator::hold_if_full() {
  if (state_ != State::writing || !files_.full()) return;
  state_ = State::holding;
  requests_.snapshot();
}

void Rotator::write_now(capture::BatchPtr batch) {
  if (files_.full()) files_.rotate();
  next_.write(std::move(batch));
}

void Rotator::release_held() {
  for (; !held_.empty(); held_.pop_front()) write_now(std::move(held_.front()));
}

}  // namespace collect::sinks
