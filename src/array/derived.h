// Keeps what is derived from a buffer's contents, such as packed weights, between calls.
//
// Derived data belongs to its buffer, and goes when that is written or freed. It counts as memory
// in use, but gives way before any allocation is refused. It never changes a result.
#pragma once

#include <vector>

#include "array/tensor.h"
#include "base/function_ref.h"

namespace tn {

// Tells apart all that is derived from one buffer: the method, and the elements that it reads.
using DerivedKey = std::vector<int64_t>;

// Adds the dtype and the place of each element.
void append_layout(DerivedKey& key, const Tensor& tensor);
// The start of a key. `method` is a constant of the caller's, which is told apart by its address.
DerivedKey derived_key(const void* method, const Tensor& source);

struct Recollection {
  std::vector<Tensor> kept;
  // If nothing is kept, how many bytes may be. That is 0 unless the same contents have been asked
  // for before: activations, and weights in training, are used only once.
  int64_t room = 0;
};
Recollection recall_derived(const Storage& source, const DerivedKey& key);
// Does nothing if there is no room for them.
void keep_derived(const Storage& source, const DerivedKey& key, const std::vector<Tensor>& tensors);

// A buffer of `bytes` that `fill` has written, in this call or an earlier one. It is undefined if
// it is not to be kept, and the caller must then do without.
Storage derived_from(const Storage& source, const DerivedKey& key, int64_t bytes,
                     FunctionRef<void(std::byte*)> fill);

void drop_derived(uint64_t buffer_id) noexcept;
// False if there was nothing to drop.
bool drop_all_derived() noexcept;

}  // namespace tn
