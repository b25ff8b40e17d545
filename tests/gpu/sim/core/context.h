// Each card's primary context, and the work that waits in its streams.
#pragma once

#include <cstdint>

#include "sim/core/entry.h"
#include "sim/core/handles.h"

namespace sim {

struct Queue;

struct Context {
  int card = 0;
  int architecture = 0;
  int retains = 0;
  Cu sticky = Cu::kSuccess;
};

void require_initialized();

// These throw unless the context is alive and has no sticky error.
Context& current_context();
Context& context_of(const void* handle);
void require_healthy(const Context& context);
void require_current(const Object& object, const char* what);

// The context in which cuBLAS or cuDNN makes a handle, or null if the driver is not loaded, not
// initialised, or older than the library's CUDA major.
Context* context_for_library();

// Something that a stream does later.
struct Work {
  virtual ~Work() = default;
  virtual void run() = 0;
  const char* name = "a copy";
  unsigned other_cards = 0;  // whose memory it may touch, besides that of its stream's card
};

// The queue of a stream handle, which must be null or belong to this context.
Queue& queue_of(Context& context, const void* stream);

// Takes ownership.
void submit(Queue& queue, Work* work);

// Also counts it in "launches", and applies the `sticky` fault.
void launch(Queue& queue, Work* work);

// Runs all that waits in the context, counts one of "synchronizations", and throws a sticky error.
void synchronize(Context& context);

// Runs all that waits, on every card.
void finish_all_work();

void discard_queues(const Context& context);

}  // namespace sim
