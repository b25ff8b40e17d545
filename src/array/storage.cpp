#include "array/storage.h"

#include <memory>

#include "array/backend.h"
#include "array/derived.h"
#include "array/sightlines.h"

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

void* allocate_making_room(Allocator& allocator, int64_t bytes) {
  try {
    return allocator.allocate(bytes);
  } catch (const Error&) {
    if (!drop_all_derived()) throw;
  }
  return allocator.allocate(bytes);
}

}  // namespace

Storage::Storage(Backend& backend, int64_t bytes) {
  std::unique_ptr<Buffer> buffer(new Buffer{&backend, bytes, next_buffer_id()});
  buffer->data = static_cast<std::byte*>(allocate_making_room(backend.allocator(), bytes));
  buffer_ = buffer.release();
}

Storage::Storage(Backend& backend, const Loan& loan)
    : buffer_(new Buffer{.backend = &backend,
                         .id = next_buffer_id(),
                         .data = const_cast<std::byte*>(loan.data),
                         .owners = 2,
                         .is_exposed = true,
                         .loan = loan}) {}

void Storage::forget_derived() const noexcept {
  buffer_->has_derived.store(false, std::memory_order_relaxed);
  drop_derived(buffer_->id);
}

void Storage::release() noexcept {
  const bool is_borrowed = buffer_->loan.give_back != nullptr;
  if (buffer_->owners.fetch_sub(share_, std::memory_order_acq_rel) - share_ !=
      (is_borrowed ? 1 : 0))
    return;
  if (buffer_->has_derived.load(std::memory_order_relaxed)) forget_derived();
  if (is_borrowed) {
    buffer_->loan.give_back(buffer_->loan.context);
  } else {
    buffer_->backend->allocator().free(buffer_->data, buffer_->bytes);
  }
  delete buffer_->sightlines;
  delete buffer_;
}

}  // namespace tn
