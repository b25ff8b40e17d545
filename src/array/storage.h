// A counted reference to a buffer on some device.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tn {

class Backend;

// Memory that belongs to someone else.
struct Loan {
  const std::byte* data;
  // Called when the last tensor on the memory has gone.
  void (*give_back)(void* context);
  void* context;
};

// The count is our own because shared_ptr::use_count() does not order memory, and so cannot tell a
// writer that another thread has finished reading.
class Storage {
 public:
  Storage() = default;
  Storage(Backend& backend, int64_t bytes);
  // The lender counts as an owner, so nothing writes to this storage. The lender may, though, so
  // the id and version say nothing about the contents. If this throws, the loan is not given back.
  Storage(Backend& backend, const Loan& loan);
  Storage(const Storage& other) noexcept : buffer_(other.buffer_) {
    if (buffer_ != nullptr) buffer_->owners.fetch_add(1, std::memory_order_relaxed);
  }
  Storage(Storage&& other) noexcept : buffer_(std::exchange(other.buffer_, nullptr)) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(buffer_, other.buffer_);
    return *this;
  }
  ~Storage() {
    if (buffer_ != nullptr) release();
  }

  bool defined() const { return buffer_ != nullptr; }
  Backend& backend() const { return *buffer_->backend; }
  // An address on the back end's device.
  std::byte* data() const { return buffer_->data; }
  // 0 for borrowed memory.
  int64_t bytes() const { return buffer_->bytes; }
  int owners() const { return buffer_->owners.load(std::memory_order_acquire); }

  // No other buffer ever has this number, though it may later have the same address. Together, the
  // id and the version stand for the contents.
  uint64_t id() const { return buffer_->id; }
  // Starts at 0, and grows with each write in place.
  uint64_t version() const { return buffer_->version; }
  // Only for the sole owner.
  void note_write() const {
    ++buffer_->version;
    if (buffer_->has_derived.load(std::memory_order_relaxed)) forget_derived();
  }
  // Whether other code has the address, and so may write with no change to the version.
  bool is_exposed() const { return buffer_->is_exposed.load(std::memory_order_relaxed); }
  void expose() const {
    buffer_->is_exposed.store(true, std::memory_order_relaxed);
    forget_derived();
  }
  // For derived.h, whose data must go with a write or the last owner.
  void note_derived() const { buffer_->has_derived.store(true, std::memory_order_relaxed); }

 private:
  struct Buffer {
    Backend* backend;
    int64_t bytes;
    uint64_t id;
    std::byte* data = nullptr;
    uint64_t version = 0;
    std::atomic<int> owners{1};
    std::atomic<bool> has_derived{false};
    std::atomic<bool> is_exposed{false};
    Loan loan{};
  };

  void forget_derived() const noexcept;
  void release() noexcept;

  Buffer* buffer_ = nullptr;
};

}  // namespace tn
