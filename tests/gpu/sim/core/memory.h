// Device memory. It lies in this process at its device address, but is closed except while device
// work runs. An allocation starts on 256 bytes and ends less than 256 before a closed page; the
// bytes between, and those just before it, are guard zones.
#pragma once

#include <cstddef>

namespace sim {

struct Allocation {
  char* begin;
  size_t size;
  int card;
  bool is_open = false;  // only used without protection keys
};

// Throws kOutOfMemory. The memory is poisoned.
char* allocate(int card, size_t size);
void release(const Allocation& allocation);
void release_all(int card);
size_t bytes_in_use(int card);

// The allocation that holds the address or has it in the closed pages around it, or null.
Allocation* allocation_near(const void* address);
bool is_device_address(const void* address);

// Reports it and returns false unless the range lies in one allocation of this card.
bool check_range(int card, const void* begin, size_t size, const char* what);

bool guard_zones_intact(const Allocation& allocation);

// Lets this thread touch the memory of the cards whose bits are set, and no other.
void open_cards(unsigned cards);

// For the fault handler. Without protection keys, an allocation opens when it is first touched.
bool open_on_demand(const void* address);

}  // namespace sim
