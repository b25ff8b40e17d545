#include "cuda/device/transfers.h"

#include <cmath>

#include "base/scalar.h"

namespace tn::cuda {
namespace {

[[noreturn]] void report(const BadIndex& bad, Device device) {
  const bool is_real = bad.is_real != 0;
  fail(ErrorKind::kArgument, bad.op, ": index ", is_real ? Scalar(bad.real) : Scalar(bad.integer),
       is_real && std::trunc(bad.real) != bad.real ? " is not a whole number"
                                                   : text(" is out of range for size ", bad.size),
       " (", device, " found this after the call had returned, and used index 0)");
}

}  // namespace

Transfers::Transfers(Context& context) : context_(context) {
  const Driver& driver = context.driver();
  const Context::Current current(context);
  context.check(driver.cuMemAlloc_v2(&bad_index_, sizeof(BadIndex)), "cuMemAlloc");
  clear_bad_index();
}

Transfers::~Transfers() {
  try {
    const Context::Current current(context_);
    context_.wait();
    context_.check(context_.driver().cuMemFree_v2(bad_index_), "cuMemFree");
  } catch (const std::exception&) {
    // A context that has failed frees nothing.
  }
}

void Transfers::clear_bad_index() {
  context_.check(
      context_.driver().cuMemsetD8Async(bad_index_, 0, sizeof(BadIndex), context_.stream()),
      "cuMemsetD8Async");
}

void Transfers::upload(void* to, const void* host, int64_t bytes) {
  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  uploads_.upload(to, host, bytes);
}

void Transfers::download(void* host, const void* from, int64_t bytes) {
  const Driver& driver = context_.driver();
  const Context::Current current(context_);
  const std::lock_guard lock(mutex_);
  BadIndex bad{};
  driver::Status status = driver::kSuccess;
  if (may_have_bad_index_) {
    status = driver.cuMemcpyDtoHAsync_v2(&bad, bad_index_, sizeof bad, context_.stream());
  }
  if (bytes > 0 && status == driver::kSuccess) {
    status = driver.cuMemcpyDtoHAsync_v2(host, address_of(from), bytes, context_.stream());
  }
  // Even after a failure, so that no copy into host memory is left in the queue.
  context_.wait();
  context_.check(status, "cuMemcpyDtoHAsync");
  uploads_.note_idle();
  may_have_bad_index_ = false;
  if (bad.raised == 0) return;
  clear_bad_index();
  report(bad, context_.device());
}

void Transfers::watch_indices(FunctionRef<void(BadIndex*)> launch) {
  const std::lock_guard lock(mutex_);
  may_have_bad_index_ = true;
  launch(reinterpret_cast<BadIndex*>(bad_index_));
}

}  // namespace tn::cuda
