#include "array/derived.h"

#include <map>
#include <mutex>

#include "base/error.h"

namespace tn {
namespace {

// Slices of one buffer may overlap, so that there is no end to what could be derived from it.
constexpr size_t kMostDerivedKeys = 256;
constexpr int64_t kMostDerivedGrowth = 6;

struct Derivatives {
  std::map<DerivedKey, std::vector<Tensor>> by_key;  // empty for what has been asked for only once
  int64_t bytes = 0;

  int64_t room_beside(const Storage& source) const {
    return kMostDerivedGrowth * source.bytes() - bytes;
  }
};

// Buffers are freed with the lock released, as freeing one may come back here.
struct DerivedTable {
  std::mutex mutex;
  std::map<uint64_t, Derivatives> by_buffer;
};

// Never destroyed: other threads may still hold arrays while the process exits.
DerivedTable& derived_table() {
  static DerivedTable& table = *new DerivedTable;
  return table;
}

}  // namespace

void append_layout(DerivedKey& key, const Tensor& tensor) {
  key.insert(key.end(), {static_cast<int64_t>(tensor.dtype), tensor.offset, tensor.rank()});
  key.insert(key.end(), tensor.shape.begin(), tensor.shape.end());
  key.insert(key.end(), tensor.strides.begin(), tensor.strides.end());
}

DerivedKey derived_key(const void* method, const Tensor& source) {
  constexpr size_t kUsualLength = 32;
  DerivedKey key;
  key.reserve(kUsualLength);
  key.push_back(reinterpret_cast<intptr_t>(method));
  append_layout(key, source);
  return key;
}

Recollection recall_derived(const Storage& source, const DerivedKey& key) {
  if (source.is_exposed()) return {};
  DerivedTable& table = derived_table();
  const std::lock_guard lock(table.mutex);
  // Under the lock, as a write to another part of the buffer may be clearing the mark.
  source.note_derived();
  Derivatives& known = table.by_buffer[source.id()];
  const auto found = known.by_key.find(key);
  if (found != known.by_key.end()) return {found->second, known.room_beside(source)};
  if (known.by_key.size() < kMostDerivedKeys) known.by_key[key] = {};
  return {};
}

void keep_derived(const Storage& source, const DerivedKey& key,
                  const std::vector<Tensor>& tensors) {
  int64_t bytes = 0;
  for (const Tensor& tensor : tensors) bytes += tensor.storage.bytes();
  DerivedTable& table = derived_table();
  const std::lock_guard lock(table.mutex);
  source.note_derived();
  Derivatives& known = table.by_buffer[source.id()];
  std::vector<Tensor>& kept = known.by_key[key];
  if (!kept.empty() || bytes > known.room_beside(source)) return;
  kept = tensors;
  known.bytes += bytes;
}

Storage derived_from(const Storage& source, const DerivedKey& key, int64_t bytes,
                     FunctionRef<void(std::byte*)> fill) {
  const Recollection found = recall_derived(source, key);
  if (!found.kept.empty()) return found.kept[0].storage;
  if (bytes > found.room) return {};
  Tensor made;
  try {
    made = empty({bytes}, DType::kUint8, source.backend());
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    return {};
  }
  fill(made.data());
  keep_derived(source, key, {made});
  return made.storage;
}

void drop_derived(uint64_t buffer_id) noexcept {
  DerivedTable& table = derived_table();
  std::unique_lock lock(table.mutex);
  const auto dropped = table.by_buffer.extract(buffer_id);
  lock.unlock();
}

bool drop_all_derived() noexcept {
  DerivedTable& table = derived_table();
  std::unique_lock lock(table.mutex);
  const auto dropped = std::exchange(table.by_buffer, {});
  lock.unlock();
  return !dropped.empty();
}

}  // namespace tn
