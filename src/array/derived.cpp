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
  std::map<DerivedKey, Storage> by_key;  // undefined for what has been asked for only once
  int64_t bytes = 0;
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

DerivedKey derived_key(const void* method, const Tensor& source) {
  DerivedKey key{reinterpret_cast<intptr_t>(method), static_cast<int64_t>(source.dtype),
                 source.offset, source.rank()};
  key.insert(key.end(), source.shape.begin(), source.shape.end());
  key.insert(key.end(), source.strides.begin(), source.strides.end());
  return key;
}

Storage derived_from(const Storage& source, const DerivedKey& key, int64_t bytes,
                     FunctionRef<void(std::byte*)> fill) {
  if (source.is_borrowed()) return {};
  DerivedTable& table = derived_table();
  source.note_derived();
  {
    const std::lock_guard lock(table.mutex);
    Derivatives& known = table.by_buffer[source.id()];
    const auto found = known.by_key.find(key);
    if (found == known.by_key.end()) {
      if (known.by_key.size() < kMostDerivedKeys) known.by_key.emplace(key, Storage());
      return {};
    }
    if (found->second.defined()) return found->second;
    if ((known.bytes + bytes) / kMostDerivedGrowth > source.bytes()) return {};
  }
  Storage made;
  try {
    made = Storage(source.backend(), bytes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kOutOfMemory) throw;
    return {};
  }
  fill(made.data());
  const std::lock_guard lock(table.mutex);
  Derivatives& known = table.by_buffer[source.id()];
  if (Storage& kept = known.by_key[key]; !kept.defined()) {
    kept = made;
    known.bytes += bytes;
  }
  return made;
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
