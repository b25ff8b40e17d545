// Streams and events. Work runs as late as the rules allow: when the host waits for it.
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "sim/core/context.h"
#include "sim/core/entry.h"
#include "sim/core/memory.h"
#include "sim/core/settings.h"
#include "sim/core/trap.h"

namespace sim {
namespace {

// The first `position` items that were ever put in a queue. Queue 0 is none.
struct Mark {
  uint64_t queue = 0, position = 0;
};

struct Item {
  std::unique_ptr<Work> work;
  std::vector<Mark> after;
};

}  // namespace

struct Queue {
  uint64_t id;
  Context* context;
  bool is_default, is_blocking;
  bool is_destroyed = false;
  uint64_t finished = 0;
  std::deque<Item> items;
};

namespace {

// A real queue is finite too. Past this, the older half runs.
constexpr size_t kMaxWaiting = 8192;

// Newest first, which is the order least likely to hide a missing dependency between streams.
auto& queues = *new std::map<uint64_t, Queue, std::greater<>>;
uint64_t last_queue = 0;

struct Stream : Object {
  static constexpr const char* kName = "stream";
  Queue* queue = nullptr;
};

struct Event : Object {
  static constexpr const char* kName = "event";
  Mark mark;
};

struct InjectedFault : Work {
  void run() override { trap(Cu::kIllegalAddress, "was given the fault 'sticky'"); }
};

Queue& add_queue(Context& context, bool is_default, bool is_blocking) {
  const uint64_t id = ++last_queue;
  return queues[id] = Queue{id, &context, is_default, is_blocking};
}

Mark end_of(const Queue& queue) { return {queue.id, queue.finished + queue.items.size()}; }

void run_item(Context& context, Work& work) {
  struct Access {
    explicit Access(unsigned cards) { open_cards(cards); }
    ~Access() { open_cards(0); }
  } const access(1u << context.card | work.other_cards);
  context.sticky = run_trapped(work.name, context.card, [&] { work.run(); });
}

void run_until(Mark mark) {
  const auto found = queues.find(mark.queue);
  if (found == queues.end() || found->second.finished >= mark.position) return;
  Queue& queue = found->second;
  const TrapHandlers handlers;
  while (queue.finished < mark.position) {
    for (const Mark& earlier : queue.items.front().after) run_until(earlier);
    const std::unique_ptr<Work> work = std::move(queue.items.front().work);
    queue.items.pop_front();
    ++queue.finished;
    if (work && queue.context->sticky == Cu::kSuccess) run_item(*queue.context, *work);
  }
}

// The default stream and the blocking streams of its context wait for each other.
void append(Queue& queue, Item item) {
  if (has_fault("dry_run")) item.work.reset();
  for (const auto& [id, other] : queues) {
    if (other.context == queue.context && other.is_default != queue.is_default &&
        other.is_blocking && queue.is_blocking && !other.items.empty()) {
      item.after.push_back(end_of(other));
    }
  }
  queue.items.push_back(std::move(item));
  if (queue.items.size() > kMaxWaiting) run_until({queue.id, queue.finished + kMaxWaiting / 2});
}

void wait_for(Mark mark, const Context& context) {
  count("synchronizations");
  run_until(mark);
  require_healthy(context);
}

// Null, or CU_STREAM_LEGACY.
bool is_default(const void* stream) { return reinterpret_cast<uintptr_t>(stream) <= 1; }

template <class T>
T& driver_object(const void* handle) {
  require_initialized();
  return object_of<T>(handle, Cu::kInvalidHandle);
}

}  // namespace

Queue& queue_of(Context& context, const void* stream) {
  if (!is_default(stream)) {
    const Stream& object = driver_object<Stream>(stream);
    SIM_REQUIRE(object.context == &context, Cu::kInvalidHandle,
                "the stream belongs to device %d, not to device %d", object.context->card,
                context.card);
    return *object.queue;
  }
  for (auto& [id, queue] : queues) {
    if (queue.context == &context && queue.is_default) return queue;
  }
  return add_queue(context, true, true);
}

void submit(Queue& queue, Work* work) { append(queue, {std::unique_ptr<Work>(work)}); }

void launch(Queue& queue, Work* work) {
  count("launches");
  count(work->name);
  if (take_fault("sticky")) {
    Work* fault = new InjectedFault;
    fault->name = work->name;
    submit(queue, fault);
  }
  submit(queue, work);
}

void synchronize(Context& context) {
  for (const auto& [id, queue] : queues) {
    if (queue.context == &context) run_until(end_of(queue));
  }
  wait_for({}, context);
}

void finish_all_work() {
  for (const auto& [id, queue] : queues) run_until(end_of(queue));
}

void discard_queues(const Context& context) {
  std::erase_if(queues, [&](const auto& entry) { return entry.second.context == &context; });
}

SIM_API int sim_cuStreamCreate(void** result, unsigned flags) {
  return enter(__func__, [&] {
    Context& context = current_context();
    SIM_REQUIRE(result && flags <= 1, Cu::kInvalidValue, "null result, or unknown flags %u", flags);
    std::erase_if(queues, [](const auto& entry) {
      return entry.second.is_destroyed && entry.second.items.empty();
    });
    auto* stream = new Stream;
    stream->queue = &add_queue(context, false, flags == 0);
    *result = add_object(stream, &context);
  });
}

SIM_API int sim_cuStreamSynchronize(void* stream) {
  return enter(__func__, [&] {
    Queue& queue = is_default(stream) ? queue_of(current_context(), stream)
                                      : *driver_object<Stream>(stream).queue;
    if (queue.is_default) submit(queue, nullptr);
    wait_for(end_of(queue), *queue.context);
  });
}

SIM_API int sim_cuStreamWaitEvent(void* stream, void* event, unsigned flags) {
  return enter(__func__, [&] {
    SIM_REQUIRE(flags == 0, Cu::kInvalidValue, "the flags must be 0");
    append(queue_of(current_context(), stream), {nullptr, {driver_object<Event>(event).mark}});
  });
}

// Work that is still in the stream goes on waiting.
SIM_API int sim_cuStreamDestroy_v2(void* stream) {
  return enter(__func__, [&] {
    driver_object<Stream>(stream).queue->is_destroyed = true;
    destroy_object(stream);
  });
}

SIM_API int sim_cuEventCreate(void** result, unsigned flags) {
  return enter(__func__, [&] {
    Context& context = current_context();
    SIM_REQUIRE(result && flags <= 7, Cu::kInvalidValue, "null result, or unknown flags %u", flags);
    *result = add_object(new Event, &context);
  });
}

SIM_API int sim_cuEventRecord(void* handle, void* stream) {
  return enter(__func__, [&] {
    Event& event = driver_object<Event>(handle);
    require_current(event, "event");
    Queue& queue = queue_of(*event.context, stream);
    submit(queue, nullptr);
    event.mark = end_of(queue);
  });
}

// Asking runs nothing, so an event is reached only once something has waited for it.
SIM_API int sim_cuEventQuery(void* handle) {
  return enter(__func__, [&] {
    const Event& event = driver_object<Event>(handle);
    require_healthy(*event.context);
    const auto found = queues.find(event.mark.queue);
    if (found != queues.end() && found->second.finished < event.mark.position) fail(Cu::kNotReady);
  });
}

SIM_API int sim_cuEventSynchronize(void* handle) {
  return enter(__func__, [&] {
    const Event& event = driver_object<Event>(handle);
    wait_for(event.mark, *event.context);
  });
}

SIM_API int sim_cuEventDestroy_v2(void* handle) {
  return enter(__func__, [&] {
    driver_object<Event>(handle);
    destroy_object(handle);
  });
}

}  // namespace sim
