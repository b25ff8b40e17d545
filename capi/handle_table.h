// Handles that can be checked: 8 bits of type, 28 of generation and 28 of slot.
#pragma once

#include <array>
#include <charconv>
#include <memory>
#include <mutex>
#include <vector>

#include "base/error.h"
#include "base/spin_lock.h"

namespace tn::capi {

// Safe to use from any thread.
template <class T>
class HandleTable {
 public:
  // `tag` tells this table's handles from another's, and from small numbers and pointers.
  HandleTable(const char* noun, uint64_t tag) : noun_(noun), tag_(tag) {}

  uint64_t add(std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex_);
    if (first_free_ == kNoSlot) {
      if (slots_.size() == kNoSlot) {
        fail(ErrorKind::kOutOfMemory, "all ", kNoSlot, " ", noun_, " handles are in use");
      }
      slots_.emplace_back();
      first_free_ = static_cast<uint32_t>(slots_.size() - 1);
    }
    const uint32_t index = first_free_;
    Slot& slot = slots_[index];
    first_free_ = slot.next_free;
    slot.object = std::move(object);
    ++live_;
    return (tag_ << kFieldBits | slot.generation) << kFieldBits | index;
  }

  // A strong reference, so that a racing free cannot take the object from under a call.
  std::shared_ptr<T> get(uint64_t handle) {
    const std::lock_guard lock(mutex_);
    return find(handle).object;
  }

  // The object is returned so that it dies outside the lock.
  std::shared_ptr<T> remove(uint64_t handle) {
    const std::lock_guard lock(mutex_);
    return vacate(find(handle));
  }

  // The same, but gives null for a handle that names nothing.
  std::shared_ptr<T> remove_if_live(uint64_t handle) {
    const std::lock_guard lock(mutex_);
    return is_live(handle) ? vacate(find(handle)) : nullptr;
  }

  int64_t live() {
    const std::lock_guard lock(mutex_);
    return live_;
  }

 private:
  static constexpr int kFieldBits = 28;
  static constexpr uint32_t kFieldMask = (1U << kFieldBits) - 1;
  static constexpr uint32_t kNoSlot = kFieldMask;

  struct Slot {
    std::shared_ptr<T> object;
    uint32_t generation = 0;
    uint32_t next_free = kNoSlot;
  };

  static uint32_t index_of(uint64_t handle) { return handle & kFieldMask; }
  static uint32_t generation_of(uint64_t handle) { return handle >> kFieldBits & kFieldMask; }

  bool is_ours(uint64_t handle) const {
    return handle >> 2 * kFieldBits == tag_ && index_of(handle) < slots_.size();
  }

  bool is_live(uint64_t handle) const {
    if (!is_ours(handle)) return false;
    const Slot& slot = slots_[index_of(handle)];
    return slot.generation == generation_of(handle) && slot.object != nullptr;
  }

  Slot& find(uint64_t handle) {
    if (is_live(handle)) return slots_[index_of(handle)];
    reject(handle, is_ours(handle) && generation_of(handle) < slots_[index_of(handle)].generation);
  }

  std::shared_ptr<T> vacate(Slot& slot) {
    // A slot whose generations have run out is retired, so no handle ever comes back to life.
    if (++slot.generation <= kFieldMask) {
      slot.next_free = first_free_;
      first_free_ = static_cast<uint32_t>(&slot - slots_.data());
    }
    --live_;
    return std::move(slot.object);
  }

  [[noreturn]] void reject(uint64_t handle, bool freed) const {
    if (handle == 0) fail(ErrorKind::kHandle, "the ", noun_, " handle is null (0)");
    std::array<char, 16> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), handle, 16).ptr;
    fail(ErrorKind::kHandle, "the ", noun_, " handle 0x", std::string_view(digits.data(), end),
         freed ? " was already freed" : text(" is not valid: Tenon made no such ", noun_));
  }

  const char* noun_;
  uint64_t tag_;
  SpinLock mutex_;
  std::vector<Slot> slots_;
  uint32_t first_free_ = kNoSlot;
  int64_t live_ = 0;
};

}  // namespace tn::capi
