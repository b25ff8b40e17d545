// The driver's calls that allocate, copy and fill memory.
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

#include "sim/core/arithmetic.h"
#include "sim/core/context.h"
#include "sim/core/memory.h"
#include "sim/core/settings.h"

namespace sim {
namespace {

auto& pinned = *new std::map<const char*, size_t, std::greater<>>;

struct Copy : Work {
  Copy(void* to, const void* from, size_t size) : to(to), from(from), size(size) {}
  void run() override { std::memcpy(to, from, size); }
  void* to;
  const void* from;
  size_t size;
  std::string staged;
};

struct Fill : Work {
  Fill(void* to, int value, size_t size) : to(to), value(value), size(size) { name = "a fill"; }
  void run() override { std::memset(to, value, size); }
  void* to;
  int value;
  size_t size;
};

void require_range(const Context& context, const void* begin, size_t size, const char* what) {
  if (!check_range(context.card, begin, size, what)) fail(Cu::kInvalidValue);
}

// Checks the host side of a copy, and says whether it is pinned.
bool check_host(const char* begin, size_t size) {
  SIM_REQUIRE(begin && !is_device_address(begin), Cu::kInvalidValue, "%p is not host memory",
              static_cast<const void*>(begin));
  const auto found = pinned.lower_bound(begin);
  if (found == pinned.end() || begin >= found->first + found->second) return false;
  const size_t room = found->first + found->second - begin;
  SIM_REQUIRE(size <= room, Cu::kInvalidValue, "%zu bytes do not fit in the %zu that are pinned",
              size, room);
  return true;
}

void copy_between(const Context& to_context, char* to, const Context& from_context,
                  const char* from, size_t size, void* stream) {
  Queue& queue = queue_of(current_context(), stream);
  if (size == 0) return;
  require_range(to_context, to, size, "the destination");
  require_range(from_context, from, size, "the source");
  SIM_REQUIRE(to + size <= from || from + size <= to, Cu::kInvalidValue, "the ranges overlap");
  auto* copy = new Copy(to, from, size);
  copy->other_cards = 1u << to_context.card | 1u << from_context.card;
  submit(queue, copy);
}

}  // namespace

SIM_API int sim_cuMemAlloc_v2(char** result, size_t size) {
  return enter(__func__, [&] {
    const Context& context = current_context();
    SIM_REQUIRE(result && size > 0, Cu::kInvalidValue, "null result, or an allocation of 0 bytes");
    *result = allocate(context.card, size);
  });
}

SIM_API int sim_cuMemFree_v2(char* address) {
  return enter(__func__, [&] {
    Context& context = current_context();
    if (!address) return;
    require_range(context, address, 1, "the address");
    const Allocation& allocation = *allocation_near(address);
    SIM_REQUIRE(allocation.begin == address, Cu::kInvalidValue,
                "the address is inside an allocation");
    synchronize(context);
    release(allocation);
  });
}

SIM_API int sim_cuMemGetInfo_v2(size_t* free, size_t* total) {
  return enter(__func__, [&] {
    const size_t in_use = bytes_in_use(current_context().card);
    if (free) *free = settings().memory - std::min(settings().memory, in_use);
    if (total) *total = settings().memory;
  });
}

SIM_API int sim_cuMemHostAlloc(void** result, size_t size, unsigned flags) {
  return enter(__func__, [&] {
    current_context();
    SIM_REQUIRE(result && size > 0 && flags <= 7, Cu::kInvalidValue,
                "null result, an allocation of 0 bytes, or unknown flags");
    if (size > settings().memory || posix_memalign(result, 4096, size)) fail(Cu::kOutOfMemory);
    poison(static_cast<char*>(*result), size);
    pinned[static_cast<char*>(*result)] = size;
  });
}

SIM_API int sim_cuMemFreeHost(char* address) {
  return enter(__func__, [&] {
    const Context& context = current_context();
    if (!address) return;
    SIM_REQUIRE(pinned.erase(address), Cu::kInvalidValue, "the address is not from cuMemHostAlloc");
    count("synchronizations");
    finish_all_work();
    std::free(address);
    require_healthy(context);
  });
}

SIM_API int sim_cuMemcpyHtoDAsync_v2(char* to, const char* from, size_t size, void* stream) {
  return enter(__func__, [&] {
    Context& context = current_context();
    Queue& queue = queue_of(context, stream);
    if (size == 0) return;
    require_range(context, to, size, "the destination");
    const bool is_pinned = check_host(from, size);
    auto* copy = new Copy(to, from, size);
    if (!is_pinned) copy->from = copy->staged.assign(from, size).data();
    submit(queue, copy);
  });
}

// For pageable memory NVIDIA only says that this "might be synchronous", so it waits as well.
SIM_API int sim_cuMemcpyDtoHAsync_v2(char* to, const char* from, size_t size, void* stream) {
  return enter(__func__, [&] {
    Context& context = current_context();
    Queue& queue = queue_of(context, stream);
    if (size == 0) return;
    require_range(context, from, size, "the source");
    check_host(to, size);
    submit(queue, new Copy(to, from, size));
  });
}

SIM_API int sim_cuMemcpyDtoDAsync_v2(char* to, const char* from, size_t size, void* stream) {
  return enter(__func__, [&] {
    const Context& context = current_context();
    copy_between(context, to, context, from, size, stream);
  });
}

SIM_API int sim_cuMemcpyPeerAsync(char* to, void* to_context, const char* from, void* from_context,
                                  size_t size, void* stream) {
  return enter(__func__, [&] {
    copy_between(context_of(to_context), to, context_of(from_context), from, size, stream);
  });
}

SIM_API int sim_cuMemsetD8Async(char* to, unsigned char value, size_t size, void* stream) {
  return enter(__func__, [&] {
    Context& context = current_context();
    Queue& queue = queue_of(context, stream);
    if (size == 0) return;
    require_range(context, to, size, "the destination");
    submit(queue, new Fill(to, value, size));
  });
}

}  // namespace sim
