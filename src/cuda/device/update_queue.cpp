#include "cuda/device/update_queue.h"

#include <algorithm>

namespace tn::cuda {
namespace {

constexpr const char* kUpdateKernelName = "update_weights";

int64_t chunks_of(const UpdateTable& table) {
  return table.count == 0 ? 0 : table.chunk_ends[table.count - 1];
}

void append_update(UpdateTable& table, const UpdateParams& params) {
  table.chunk_ends[table.count] = chunks_of(table) + divide_up(params.count, kUpdateChunk);
  table.updates[table.count++] = params;
}

bool holds_buffer(const std::vector<const void*>& buffers, const Tensor& tensor) {
  return std::ranges::find(buffers, tensor.storage.data()) != buffers.end();
}

}  // namespace

void UpdateQueue::add(const Program& program, const family::Update& call,
                      const UpdateParams& params) {
  context_.check_usable();
  for (;;) {
    const Outcome outcome = try_to_add(program, call, params);
    if (outcome == Outcome::kQueued) return;
    if (outcome == Outcome::kNewProgram) return launch_first(program, params);
    const Context::Current flushing(context_);
  }
}

UpdateQueue::Outcome UpdateQueue::try_to_add(const Program& program, const family::Update& call,
                                             const UpdateParams& params) {
  const std::lock_guard lock(mutex_);
  const auto known =
      std::ranges::find(functions_, program, &std::pair<Program, driver::Function>::first);
  if (known == functions_.end()) return Outcome::kNewProgram;
  if (table_.count > 0 &&
      (table_.count == kMostUpdates || known->second != function_ || depends_on_queue(call))) {
    return Outcome::kNeedsFlush;
  }
  read_.push_back(call.grad->storage.data());
  written_.push_back(call.weight->storage.data());
  for (const Tensor& state : call.state) written_.push_back(state.storage.data());
  function_ = known->second;
  append_update(table_, params);
  context_.hold(this);
  return Outcome::kQueued;
}

bool UpdateQueue::depends_on_queue(const family::Update& call) const {
  const auto is_used = [&](const Tensor& tensor) {
    return holds_buffer(written_, tensor) || holds_buffer(read_, tensor);
  };
  return holds_buffer(written_, call.grad) || is_used(call.weight) ||
         std::any_of(call.state.begin(), call.state.end(), is_used);
}

// Compiling and loading can fail or need memory. So they happen in the call that asks for them,
// and never in a flush.
void UpdateQueue::launch_first(const Program& program, const UpdateParams& params) {
  UpdateTable table{};
  append_update(table, params);
  const Context::Current current(context_);
  auto* const function = launcher_.find(program, kUpdateKernelName);
  launcher_.launch(program, kUpdateKernelName, {chunks_of(table)}, table);
  const std::lock_guard lock(mutex_);
  functions_.emplace_back(program, function);
}

void UpdateQueue::submit() {
  const std::lock_guard lock(mutex_);
  if (table_.count == 0) return;
  // After a refusal for lack of memory the updates stay here, and the next flush tries again.
  context_.check(launcher_.enqueue(function_, {chunks_of(table_)}, &table_, sizeof table_),
                 kUpdateKernelName);
  context_.note_launch(kUpdateKernelName);
  table_.count = 0;
  read_.clear();
  written_.clear();
  context_.hold(nullptr);
}

}  // namespace tn::cuda
