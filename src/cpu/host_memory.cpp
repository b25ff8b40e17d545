#include "cpu/host_memory.h"

#include <new>

#include "base/dims.h"
#include "cpu/host_limits.h"

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define TN_ADDRESS_SANITIZER
#endif
#endif

namespace tn::cpu {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(TN_ADDRESS_SANITIZER)
constexpr bool kChecked = true;
#else
constexpr bool kChecked = false;
#endif

constexpr std::align_val_t kCacheLine{64};

#ifdef __linux__
// Large blocks are mapped, so that releasing one shrinks the process, and are aligned for huge
// pages, so that a pass over one misses the TLB less.
constexpr int64_t kHugePage = int64_t{2} << 20;

bool is_mapped(int64_t bytes) { return !kChecked && bytes >= kHugePage; }

void* map_block(int64_t bytes) {
  void* mapping =
      mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<intptr_t>(mapping);
  const int64_t before = round_up(address, kHugePage) - address;
  char* block = static_cast<char*>(mapping) + before;
  if (before > 0) munmap(mapping, before);
  munmap(block + bytes, kHugePage - before);
  madvise(block, bytes, MADV_HUGEPAGE);
  return block;
}
#endif

}  // namespace

void* HostMemory::acquire(int64_t bytes) {
#ifdef __linux__
  if (is_mapped(bytes)) return map_block(bytes);
#endif
  return ::operator new(bytes, kCacheLine, std::nothrow);
}

void HostMemory::release(void* block, int64_t bytes) noexcept {
#ifdef __linux__
  if (is_mapped(bytes)) {
    munmap(block, bytes);
    return;
  }
#endif
  ::operator delete(block, kCacheLine);
  // Otherwise the pages of small blocks would stay, beside the large blocks that took their place.
  constexpr int64_t kMostUntrimmed = int64_t{32} << 20;
  untrimmed_bytes_ += bytes;
  if (!kChecked && untrimmed_bytes_ > kMostUntrimmed) trim();
}

// glibc keeps the pages of freed blocks that lie between live ones.
void HostMemory::trim() noexcept {
  untrimmed_bytes_ = 0;
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

// Linux grants more memory than it has, and later kills the process. With a limit, the caller gets
// an error instead.
int64_t HostMemory::capacity() { return usable_memory(); }

bool HostMemory::may_cache() const { return !kChecked; }

}  // namespace tn::cpu
