#include "array/storage.h"

#include <memory>
#include <mutex>
#include <unordered_map>

#include "array/backend.h"
#include "array/borrowed.h"

namespace tn {
namespace {

// Each thread takes a range of ids at a time, so that threads do not contend for one counter.
uint64_t next_buffer_id() {
  constexpr uint64_t kIdsAtOnce = 1 << 16;
  static std::atomic<uint64_t> taken{0};
  thread_local uint64_t last = 0;
  if (last % kIdsAtOnce == 0) last = taken.fetch_add(kIdsAtOnce, std::memory_order_relaxed);
  return ++last;
}

// A borrowed buffer has this size, and counts its lender as an owner, so it is never exclusive.
constexpr int64_t kBorrowed = INT64_MIN;

// The loans of the borrowed buffers, by id, so that all the other buffers need no room for one.
class Loans {
 public:
  // Never destroyed: other threads may still free arrays while the process exits.
  static Loans& get() {
    static auto& loans = *new Loans;
    return loans;
  }

  void add(uint64_t id, const Loan& loan) {
    const std::lock_guard lock(mutex_);
    by_id_.emplace(id, loan);
  }

  Loan remove(uint64_t id) {
    const std::lock_guard lock(mutex_);
    return by_id_.extract(id).mapped();
  }

 private:
  std::mutex mutex_;
  std::unordered_map<uint64_t, Loan> by_id_;
};

// What borrow() hands to the constructor.
thread_local const Loan* offered_loan = nullptr;

}  // namespace

Storage borrow(Backend& backend, const Loan& loan) {
  offered_loan = &loan;
  return {backend, kBorrowed};
}

Storage::Storage(Backend& backend, int64_t bytes) {
  std::unique_ptr<Buffer> buffer(new Buffer{&backend, bytes, next_buffer_id()});
  if (bytes == kBorrowed) [[unlikely]] {
    Loans::get().add(buffer->id, *offered_loan);
    buffer->data = const_cast<std::byte*>(offered_loan->data);
    buffer->owners = 2;
  } else {
    buffer->data = static_cast<std::byte*>(backend.allocator().allocate(bytes));
  }
  buffer_ = buffer.release();
}

void Storage::release() noexcept {
  const bool is_borrowed = buffer_->bytes == kBorrowed;
  if (buffer_->owners.fetch_sub(1, std::memory_order_acq_rel) != (is_borrowed ? 2 : 1)) return;
  if (is_borrowed) [[unlikely]] {
    const Loan loan = Loans::get().remove(buffer_->id);
    loan.give_back(loan.context);
  } else {
    buffer_->backend->allocator().free(buffer_->data, buffer_->bytes);
  }
  delete buffer_;
}

}  // namespace tn
