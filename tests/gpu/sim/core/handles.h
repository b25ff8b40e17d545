// The objects behind opaque handles, so that a stale or foreign handle is an error, not a crash.
#pragma once

#include "sim/core/status.h"

namespace sim {

struct Context;

struct Object {
  virtual ~Object() = default;
  Context* context = nullptr;  // it dies with this one, if set
};

// Takes ownership. No handle is ever given out twice.
void* add_object(Object* object, Context* context);
Object* find_object(const void* handle);
void destroy_object(const void* handle);
void destroy_objects_of(const Context& context);

template <class T, class Status>
T& object_of(const void* handle, Status status) {
  T* object = dynamic_cast<T*>(find_object(handle));
  SIM_REQUIRE(object, status, "%p is not a live %s", handle, T::kName);
  return *object;
}

}  // namespace sim
