#pragma once

#include <memory>
#include <vector>

#include "format/bytes.h"

namespace collect::stream {

/// Memory that queued records point into. It goes back to its owner with the last pin.
class Storage {
 public:
  /// `pinned_bytes` is a total that `size` counts towards while there are pins.
  Storage(std::size_t size, std::size_t& pinned_bytes) : size_(size), pinned_bytes_(pinned_bytes) {}
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  void pin() {
    if (pins_++ == 0) pinned_bytes_ += size_;
  }
  void unpin() {
    if (--pins_ != 0) return;
    pinned_bytes_ -= size_;
    give_back();
  }

 private:
  virtual void give_back() = 0;

  std::size_t size_;
  std::size_t& pinned_bytes_;
  std::size_t pins_ = 0;
};

/// Pins storage for a scope.
class Pin {
 public:
  explicit Pin(Storage& storage) : storage_(storage) { storage_.pin(); }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;
  ~Pin() { storage_.unpin(); }

 private:
  Storage& storage_;
};

/// Recycles blocks of one size, and keeps the total of all pinned storage, its own or not. It and
/// its blocks belong to the thread that feeds the ordered stream.
class BlockPool {
 public:
  /// Room for a few of the largest records.
  static constexpr std::size_t kBlockBytes = 262144;

  class Block final : public Storage {
   public:
    explicit Block(BlockPool& pool) : Storage(kBlockBytes, pool.pinned_bytes_), pool_(pool) {}
    std::span<std::byte> bytes() { return {bytes_.get(), kBlockBytes}; }

   private:
    void give_back() override { pool_.free_.push_back(this); }

    BlockPool& pool_;
    std::unique_ptr<std::byte[]> bytes_ = std::make_unique_for_overwrite<std::byte[]>(kBlockBytes);
  };

  /// It comes with one pin.
  Block& take() {
    if (free_.empty()) {
      blocks_.push_back(std::make_unique<Block>(*this));
      free_.reserve(blocks_.capacity());
      free_.push_back(blocks_.back().get());
    }
    Block& block = *free_.back();
    free_.pop_back();
    block.pin();
    return block;
  }

  std::size_t& pinned_bytes() { return pinned_bytes_; }

 private:
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> free_;
  std::size_t pinned_bytes_ = 0;
};

}  // namespace collect::stream
