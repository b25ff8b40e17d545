// For macOS, zig links libc++ in and ignores the list of exports. Its operator new and delete would
// then be exported as weak symbols, which dyld merges with those of the rest of the process. These
// take their place, and stay inside the library.
#if defined(__APPLE__) && defined(_LIBCPP_DISABLE_VISIBILITY_ANNOTATIONS)

#include <algorithm>
#include <cstdlib>
#include <new>

using std::align_val_t;
using std::nothrow_t;

void* operator new(size_t bytes, align_val_t alignment, const nothrow_t& /*tag*/) noexcept {
  void* block = nullptr;
  const size_t boundary = std::max(static_cast<size_t>(alignment), sizeof(void*));
  return posix_memalign(&block, boundary, std::max<size_t>(bytes, 1)) == 0 ? block : nullptr;
}

void* operator new(size_t bytes, const nothrow_t& /*tag*/) noexcept {
  return std::malloc(std::max<size_t>(bytes, 1));
}

void* operator new(size_t bytes, align_val_t alignment) {
  if (void* block = operator new(bytes, alignment, std::nothrow)) return block;
  throw std::bad_alloc();
}

void* operator new(size_t bytes) {
  if (void* block = operator new(bytes, std::nothrow)) return block;
  throw std::bad_alloc();
}

void* operator new[](size_t bytes) { return operator new(bytes); }
void* operator new[](size_t bytes, align_val_t alignment) { return operator new(bytes, alignment); }

void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t) noexcept { std::free(block); }
void operator delete(void* block, align_val_t) noexcept { std::free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, size_t) noexcept { std::free(block); }
void operator delete[](void* block, align_val_t) noexcept { std::free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { std::free(block); }

// The language fixes the visibility of these, so only the assembler can change it.
asm(R"(
  .private_extern __Znwm
  .private_extern __ZnwmRKSt9nothrow_t
  .private_extern __ZnwmSt11align_val_t
  .private_extern __ZnwmSt11align_val_tRKSt9nothrow_t
  .private_extern __Znam
  .private_extern __ZnamSt11align_val_t
  .private_extern __ZdlPv
  .private_extern __ZdlPvm
  .private_extern __ZdlPvSt11align_val_t
  .private_extern __ZdlPvmSt11align_val_t
  .private_extern __ZdaPv
  .private_extern __ZdaPvm
  .private_extern __ZdaPvSt11align_val_t
  .private_extern __ZdaPvmSt11align_val_t
)");

#endif
