#include "sim/core/handles.h"

#include <cstdint>
#include <map>

namespace sim {
namespace {

auto& objects = *new std::map<const void*, Object*>;
uintptr_t last_handle = uintptr_t{0x51} << 56;  // not an address

}  // namespace

void* add_object(Object* object, Context* context) {
  void* handle = reinterpret_cast<void*>(last_handle += 16);
  object->context = context;
  objects[handle] = object;
  return handle;
}

Object* find_object(const void* handle) {
  const auto found = objects.find(handle);
  return found == objects.end() ? nullptr : found->second;
}

void destroy_object(const void* handle) {
  delete find_object(handle);
  objects.erase(handle);
}

void destroy_objects_of(const Context& context) {
  for (auto next = objects.begin(); next != objects.end();) {
    const auto [handle, object] = *next++;
    if (object->context == &context) destroy_object(handle);
  }
}

}  // namespace sim
