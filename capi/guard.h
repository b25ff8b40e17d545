// Keeps exceptions from crossing the C boundary.
#pragma once

#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "capi/forks.h"
#include "runtime/runtime.h"
#include "tenon/tenon.h"

namespace tn::capi {

// Turns the exception being handled into this thread's last error, after `context` unless null.
tn_status report_exception(const char* context) noexcept;

// Runs the body of the API function named `context`.
template <class Body>
tn_status guard(const char* context, Body&& body) noexcept {
  try {
    const CallInProgress call;
    start_runtime();
    body();
    return TN_OK;
  } catch (...) {
    return report_exception(context);
  }
}

// What a caller's pointer points at.
template <class T>
T& pointee(T* pointer, const char* name) {
  require(pointer != nullptr, name, " is NULL");
  return *pointer;
}

// The place for a new handle, which holds 0 until the call succeeds.
inline uint64_t& handle_slot(uint64_t* out) { return pointee(out, "out") = 0; }

// A caller's list, which may be NULL only if it is empty.
template <class T>
std::span<T> list(T* first, int64_t count, const char* name) {
  require(count >= 0, "the length of ", name, " is ", count, ", but it cannot be negative");
  require(first != nullptr || count == 0, name, " is NULL, but its length is ", count);
  return {first, static_cast<size_t>(count)};
}

inline std::vector<std::string> strings(const char* const* first, int32_t count, const char* name) {
  std::vector<std::string> copies;
  for (const char* string : list(first, count, name)) {
    require(string != nullptr, name, "[", copies.size(), "] is NULL");
    copies.emplace_back(string);
  }
  return copies;
}

inline Path path_of(const char* path, const char* name) {
  const std::string_view utf8 = &pointee(path, name);
  require(!utf8.empty(), name, " is empty");
  return to_path(utf8);
}

// The item at a caller's index, in a list of what `owner` has.
template <class T>
const T& item(const std::vector<T>& items, int32_t index, const char* owner, const char* noun) {
  require(index >= 0 && index < std::ssize(items), "index ", index, " is out of range: ", owner,
          " has ", items.size(), " ", noun);
  return items[index];
}

// Hands text over as snprintf would.
inline void give_text(const std::string& whole, char* text, int64_t capacity, int64_t* length) {
  const std::span<char> room = list(text, capacity, "text");
  if (!room.empty()) room[whole.copy(room.data(), room.size() - 1)] = 0;
  if (length != nullptr) *length = std::ssize(whole);
}

inline void check_flags(uint32_t flags, uint32_t known) {
  require((flags & ~known) == 0, "unknown flags: ", flags & ~known, " in ", flags);
}

}  // namespace tn::capi
