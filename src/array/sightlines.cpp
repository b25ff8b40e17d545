#include "array/sightlines.h"

#include <memory>
#include <mutex>

#include "array/compute.h"

namespace tn {
namespace {

// Copying a smaller buffer costs no more than keeping track of it.
constexpr int64_t kLeastTrackedBytes = 4096;
// A slice that is not copied pins at most this many times its own size.
constexpr int64_t kSmallPart = 16;
constexpr size_t kMostBoxes = 128;

}  // namespace

bool Sightlines::Box::holds(const Box& other) const {
  for (int i = 0; i < low.size(); ++i) {
    if (other.low[i] < low[i] || other.high[i] > high[i]) return false;
  }
  return true;
}

bool Sightlines::Box::misses(const Box& other) const {
  for (int i = 0; i < low.size(); ++i) {
    if (other.high[i] < low[i] || other.low[i] > high[i]) return true;
  }
  return false;
}

Sightlines::Box Sightlines::box_around(const Tensor& part) const {
  Box box;
  for (const int64_t period : periods_) {
    int64_t low = part.offset % period;
    int64_t high = low;
    for (int axis = 0; axis < part.rank(); ++axis) {
      const int64_t stride = part.strides[axis];
      if (stride % period != 0) (stride < 0 ? low : high) += stride * (part.shape[axis] - 1);
    }
    const bool wraps = low < 0 || high >= period;
    box.low.push_back(wraps ? 0 : low);
    box.high.push_back(wraps ? period - 1 : high);
  }
  return box;
}

void Sightlines::carry_over(const Tensor& old, const Tensor& written, bool was_shared) {
  const Sightlines* const former = old.storage.sightlines();
  if (former == nullptr && !was_shared) return;
  if (written.storage.sightlines() != nullptr || written.bytes() < kLeastTrackedBytes) return;
  // A write must not fail for want of this.
  std::unique_ptr<Sightlines> lines(new (std::nothrow) Sightlines);
  if (lines == nullptr) return;
  lines->dtype_ = written.dtype;
  lines->copies_small_parts_ = former != nullptr && (was_shared || former->copies_small_parts_);
  for (int axis = 0; axis < written.rank(); ++axis) {
    if (written.shape[axis] > 1 && written.strides[axis] > 0)
      lines->periods_.push_back(written.strides[axis] * written.shape[axis]);
  }
  written.storage.set_sightlines(lines.release());
}

bool Sightlines::confine(Tensor& part) {
  const Box box = box_around(part);
  const std::lock_guard lock(mutex_);
  if (!part.storage.has_confined_owners()) seen_.clear();
  if (std::ranges::none_of(seen_, [&](const Box& known) { return known.holds(box); })) {
    if (seen_.size() == kMostBoxes) return false;
    seen_.push_back(box);
    const auto last = seen_.end() - 1;
    seen_.erase(std::remove_if(seen_.begin(), last, [&](const Box& old) { return box.holds(old); }),
                last);
  }
  part.storage.confine();
  return true;
}

Tensor Sightlines::set_apart(Tensor part) {
  if (part.storage.is_confined()) return part;
  Sightlines& lines = *part.storage.sightlines();
  const bool is_small = part.bytes() <= part.storage.bytes() / kSmallPart;
  const bool is_copied = part.size() == 0 || (is_small && lines.copies_small_parts_);
  if (!is_copied && part.dtype == lines.dtype_ && lines.confine(part)) return part;
  if (is_small) return clone(part);
  return part;
}

bool Sightlines::is_unseen(const Tensor& part) {
  Sightlines& lines = *part.storage.sightlines();
  if (part.size() == 0) return true;
  if (part.dtype != lines.dtype_) return false;
  const Box box = lines.box_around(part);
  const std::lock_guard lock(lines.mutex_);
  return std::ranges::all_of(lines.seen_, [&](const Box& seen) { return seen.misses(box); });
}

}  // namespace tn
