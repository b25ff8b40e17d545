#include "sim/core/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstring>
#include <map>

#include "sim/core/arithmetic.h"
#include "sim/core/entry.h"
#include "sim/core/settings.h"
#include "sim/core/status.h"

namespace sim {
namespace {

constexpr size_t kPage = 4096;
constexpr size_t kAlignment = 256;
constexpr size_t kMargin = size_t{256} << 10;  // closed, on each side of an allocation
constexpr size_t kArenaSize = size_t{256} << 30;
constexpr size_t kPoisonedEnds = size_t{32} << 20;  // poisoning more would commit all of it
constexpr int kReserve = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

auto& allocations = *new std::map<const char*, Allocation>;  // by the start of their margin
char* arena = nullptr;
char* cursor = nullptr;
size_t in_use[kMaxCards];
int keys[kMaxCards];
bool has_keys = false;
unsigned open_mask = 0;

constexpr int kMaxOpened = 1 << 15;  // the kernel allows about twice as many mappings
Allocation* opened[kMaxOpened];
int opened_count = 0;

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }
size_t span_of(const Allocation& allocation) { return round_up(allocation.size, kPage); }
char* pages_of(const Allocation& allocation) {
  return allocation.begin - reinterpret_cast<uintptr_t>(allocation.begin) % kPage;
}
char* end_of_margin(const Allocation& allocation) {
  return pages_of(allocation) + span_of(allocation) + kMargin;
}

void reserve_arena() {
  void* mapping = mmap(nullptr, kArenaSize, PROT_NONE, kReserve, -1, 0);
  if (mapping == MAP_FAILED) fail(Cu::kOutOfMemory);
  cursor = arena = static_cast<char*>(mapping);
  has_keys = settings().protection_keys;
  for (int card = 0; has_keys && card < settings().cards; ++card) {
    keys[card] = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    has_keys = keys[card] >= 0;
  }
}

// Goes round the arena, so a freed address stays invalid for as long as it can.
char* find_room(size_t size) {
  for (int round = 0; round < 2; ++round, cursor = arena) {
    auto next = allocations.lower_bound(cursor);
    for (; next != allocations.end() && next->first < cursor + size; ++next) {
      cursor = end_of_margin(next->second);
    }
    if (size > static_cast<size_t>(arena + kArenaSize - cursor)) continue;
    cursor += size;
    return cursor - size;
  }
  fail(Cu::kOutOfMemory);
}

}  // namespace

char* allocate(int card, size_t size) {
  const size_t limit = settings().memory * (has_fault("overcommit") ? 2 : 1);
  if (size > limit - std::min(limit, in_use[card])) fail(Cu::kOutOfMemory);
  if (!arena) reserve_arena();
  const size_t span = round_up(size, kPage);
  char* pages = find_room(span + 2 * kMargin) + kMargin;
  const int access = PROT_READ | PROT_WRITE;
  if (has_keys ? pkey_mprotect(pages, span, access, keys[card]) : mprotect(pages, span, access)) {
    fail(Cu::kOutOfMemory);
  }
  open_cards(1u << card);
  const size_t ends = has_fault("dry_run") ? kPage : kPoisonedEnds;
  if (span <= 2 * ends) {
    poison(pages, span);
  } else {
    poison(pages, ends);
    poison(pages + span - ends, ends);
  }
  open_cards(0);
  if (!has_keys) mprotect(pages, span, PROT_NONE);
  char* begin = pages + span - round_up(size, kAlignment);
  allocations[pages - kMargin] = {begin, size, card};
  in_use[card] += round_up(size, kAlignment);
  return begin;
}

void release(const Allocation& allocation) {
  char* pages = pages_of(allocation);
  if (mmap(pages, span_of(allocation), PROT_NONE, kReserve | MAP_FIXED, -1, 0) == MAP_FAILED) {
    fail(Cu::kUnknown);
  }
  in_use[allocation.card] -= round_up(allocation.size, kAlignment);
  allocations.erase(pages - kMargin);
}

void release_all(int card) {
  for (auto next = allocations.begin(); next != allocations.end();) {
    const Allocation& allocation = (next++)->second;
    if (allocation.card == card) release(allocation);
  }
}

size_t bytes_in_use(int card) { return in_use[card]; }

bool is_device_address(const void* address) {
  return arena && address >= arena && address < arena + kArenaSize;
}

Allocation* allocation_near(const void* address) {
  if (!is_device_address(address)) return nullptr;
  auto found = allocations.upper_bound(static_cast<const char*>(address));
  if (found == allocations.begin()) return nullptr;
  Allocation& allocation = (--found)->second;
  return address < end_of_margin(allocation) ? &allocation : nullptr;
}

bool check_range(int card, const void* begin, size_t size, const char* what) {
  const Allocation* allocation = allocation_near(begin);
  if (!allocation) {
    report("%s (%p) is not allocated device memory", what, begin);
    return false;
  }
  if (allocation->card != card) {
    report("%s is memory of device %d, not of device %d", what, allocation->card, card);
    return false;
  }
  const ptrdiff_t offset = static_cast<const char*>(begin) - allocation->begin;
  if (offset < 0 || size > allocation->size ||
      static_cast<size_t>(offset) > allocation->size - size) {
    report("%s needs %zu bytes from offset %td of an allocation of %zu", what, size, offset,
           allocation->size);
    return false;
  }
  return true;
}

bool guard_zones_intact(const Allocation& allocation) {
  const size_t before = allocation.begin == pages_of(allocation) ? 0 : kAlignment;
  const size_t after = round_up(allocation.size, kAlignment) - allocation.size;
  return is_poison(allocation.begin - before, before) &&
         is_poison(allocation.begin + allocation.size, after);
}

void open_cards(unsigned cards) {
  open_mask = cards;
  for (int card = 0; has_keys && card < settings().cards; ++card) {
    pkey_set(keys[card], cards >> card & 1 ? 0 : PKEY_DISABLE_ACCESS);
  }
  while (opened_count > 0) {
    Allocation& allocation = *opened[--opened_count];
    mprotect(pages_of(allocation), span_of(allocation), PROT_NONE);
    allocation.is_open = false;
  }
}

bool open_on_demand(const void* address) {
  Allocation* allocation = has_keys ? nullptr : allocation_near(address);
  if (!allocation || allocation->is_open || !(open_mask >> allocation->card & 1) ||
      opened_count == kMaxOpened) {
    return false;
  }
  allocation->is_open = true;
  opened[opened_count++] = allocation;
  return mprotect(pages_of(*allocation), span_of(*allocation), PROT_READ | PROT_WRITE) == 0;
}

}  // namespace sim
