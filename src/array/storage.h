// A counted reference to a buffer on some device.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tn {

class Backend;
class Sightlines;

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
  Storage(const Storage& other) noexcept : buffer_(other.buffer_), share_(other.share_) {
    if (buffer_ != nullptr) buffer_->owners.fetch_add(share_, std::memory_order_relaxed);
  }
  Storage(Storage&& other) noexcept
      : buffer_(std::exchange(other.buffer_, nullptr)), share_(other.share_) {}
  Storage& operator=(Storage other) noexcept {
    std::swap(buffer_, other.buffer_);
    std::swap(share_, other.share_);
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
  int64_t owners() const { return count() % kConfined; }

  // For sightlines.h. A confined owner, and each copy of it, sees only a part that is on record.
  Sightlines* sightlines() const { return buffer_->sightlines; }
  // Only for the sole owner. The buffer takes them over.
  void set_sightlines(Sightlines* lines) const { buffer_->sightlines = lines; }
  void confine() {
    buffer_->owners.fetch_add(kConfined, std::memory_order_release);
    share_ += kConfined;
  }
  bool is_confined() const { return share_ > kConfined; }
  bool has_confined_owners() const { return count() > kConfined; }
  bool is_only_unconfined_owner() const {
    const int64_t both = count();
    return !is_confined() && both % kConfined - both / kConfined == 1;
  }

  // No other buffer ever has this number, though it may later have the same address. Together, the
  // id and the version stand for the contents.
  uint64_t id() const { return buffer_->id; }
  // Starts at 0, and grows with each write in place.
  uint64_t version() const { return buffer_->version.load(std::memory_order_relaxed); }
  // Only for the one owner that can see what is written.
  void note_write() const {
    buffer_->version.store(version() + 1, std::memory_order_relaxed);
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
  // One word counts all owners in its low half, and the confined ones in its high half.
  static constexpr int64_t kConfined = int64_t{1} << 32;

  struct Buffer {
    Backend* backend;
    int64_t bytes;
    uint64_t id;
    std::byte* data = nullptr;
    std::atomic<uint64_t> version{0};
    std::atomic<int64_t> owners{1};
    std::atomic<bool> has_derived{false};
    std::atomic<bool> is_exposed{false};
    Loan loan{};
    Sightlines* sightlines = nullptr;
  };

  int64_t count() const { return buffer_->owners.load(std::memory_order_acquire); }
  void forget_derived() const noexcept;
  void release() noexcept;

  Buffer* buffer_ = nullptr;
  int64_t share_ = 1;  // what this owner adds to the count
};

}  // namespace tn
