#include "cuda/device/cudnn_graph.h"

#include "cuda/kernels/params.h"

namespace tn::cuda {
namespace {

constexpr uint64_t kForbiddenNotes = 1U << cudnn::kNarrowsInputs | 1U << cudnn::kNarrowsSums |
                                     1U << cudnn::kUsesFft | 1U << cudnn::kVaries |
                                     1U << cudnn::kUsesWinograd;

// As a mask.
uint64_t notes_of(const GraphDescriptor& engine, int attribute, int type) {
  constexpr int kRoom = 64;
  std::array<int, kRoom> notes{};
  const int64_t count = engine.read(attribute, type, kRoom, notes.data());
  uint64_t mask = 0;
  for (int i = 0; i < std::min<int64_t>(count, kRoom); ++i) {
    if (notes[i] >= 0 && notes[i] < kRoom) mask |= uint64_t{1} << notes[i];
  }
  return mask;
}

}  // namespace

GraphDescriptor::GraphDescriptor(const Cudnn& cudnn, int kind)
    : cudnn_(&cudnn), owner_(nullptr, cudnn.cudnnBackendDestroyDescriptor) {
  cudnn::Descriptor made = nullptr;
  check(cudnn.cudnnBackendCreateDescriptor(kind, &made));
  owner_.reset(made);
}

void GraphDescriptor::check(cudnn::Status status) const {
  if (status != cudnn::kSuccess) fail(ErrorKind::kUnsupported, cudnn_->describe(status));
}

void GraphDescriptor::set(int attribute, int type, int64_t count, const void* values) const {
  check(cudnn_->cudnnBackendSetAttribute(get(), attribute, type, count, values));
}

int64_t GraphDescriptor::read(int attribute, int type, int64_t room, void* values) const {
  int64_t count = 0;
  check(cudnn_->cudnnBackendGetAttribute(get(), attribute, type, room, &count, values));
  return count;
}

void GraphDescriptor::finalize() const { check(cudnn_->cudnnBackendFinalize(get())); }

GraphPlan::GraphPlan(const Cudnn& cudnn, const GraphTarget& target, Compiling compiling,
                     FunctionRef<GraphDescriptor(GraphPlan&)> describe)
    : cudnn_(&cudnn), compiling_(compiling) {
  GraphDescriptor graph(cudnn, cudnn::kGraphKind);
  graph.set(cudnn::kGraphOperations, cudnn::kOfDescriptor, keep(describe(*this)));
  if (target.handle != nullptr) graph.set(cudnn::kGraphHandle, cudnn::kOfHandle, target.handle);
  auto* const finished = keep(std::move(graph));
  if (!choose(target, finished, cudnn::kBestFirst) &&
      !choose(target, finished, cudnn::kLastResorts)) {
    fail(ErrorKind::kUnsupported, "no engine is deterministic, direct and small enough");
  }
}

cudnn::Descriptor GraphPlan::keep(GraphDescriptor descriptor) {
  descriptor.finalize();
  return parts_.emplace_front(std::move(descriptor)).get();
}

GraphDescriptor GraphPlan::new_tensor(DType dtype, const Dims& shape, const Dims& order) {
  Dims strides(shape.size(), 1);
  for (int i = order.size() - 1; i > 0; --i) {
    strides[order[i - 1]] = strides[order[i]] * shape[order[i]];
  }
  int type = cudnn::kFloat;
  if (dtype == DType::kFloat16) type = cudnn::kHalf;
  if (dtype == DType::kBfloat16) type = cudnn::kBfloat16;
  GraphDescriptor tensor(*cudnn_, cudnn::kTensorKind);
  tensor.set(cudnn::kDataType, cudnn::kOfDataType, type);
  tensor.set(cudnn::kSizes, cudnn::kOfInt64, shape.size(), &shape[0]);
  tensor.set(cudnn::kStrides, cudnn::kOfInt64, shape.size(), &strides[0]);
  tensor.set(cudnn::kTensorId, cudnn::kOfInt64, ids_.emplace_back(std::ssize(ids_) + 1));
  return tensor;
}

cudnn::Descriptor GraphPlan::add_tensor(DType dtype, const Dims& shape, const Dims& order) {
  GraphDescriptor tensor = new_tensor(dtype, shape, order);
  tensor.set(cudnn::kAlignment, cudnn::kOfInt64, int64_t{kVectorBytes});
  return keep(std::move(tensor));
}

cudnn::Descriptor GraphPlan::add_host_float() {
  GraphDescriptor tensor = new_tensor(DType::kFloat32, {1, 1, 1, 1}, row_major_order(4));
  tensor.set(cudnn::kAlignment, cudnn::kOfInt64, int64_t{sizeof(float)});
  tensor.set(cudnn::kIsOnHost, cudnn::kOfBool, true);
  return keep(std::move(tensor));
}

bool GraphPlan::choose(const GraphTarget& target, cudnn::Descriptor graph, int mode) try {
  GraphDescriptor heuristics(*cudnn_, cudnn::kHeuristicsKind);
  heuristics.set(cudnn::kHeuristicsGraph, cudnn::kOfDescriptor, graph);
  heuristics.set(cudnn::kHeuristicsMode, cudnn::kOfHeuristicMode, mode);
  if (target.device != nullptr) {
    heuristics.set(cudnn::kHeuristicsDevice, cudnn::kOfDescriptor, target.device);
  }
  keep(std::move(heuristics));
  const GraphDescriptor& ranking = parts_.front();
  const int64_t room = ranking.read(cudnn::kHeuristicsResults, cudnn::kOfDescriptor, 0, nullptr);
  std::vector<GraphDescriptor> configurations;
  std::vector<cudnn::Descriptor> places;
  while (std::ssize(places) < room) {
    places.push_back(configurations.emplace_back(*cudnn_, cudnn::kConfigurationKind).get());
  }
  const int64_t given =
      ranking.read(cudnn::kHeuristicsResults, cudnn::kOfDescriptor, room, places.data());
  for (int64_t i = 0; i < std::min(given, room); ++i) {
    if (adopt(target, configurations[i])) return true;
  }
  return false;
} catch (const Error&) {
  return false;
}

bool GraphPlan::adopt(const GraphTarget& target, GraphDescriptor& configuration) try {
  const GraphDescriptor engine(*cudnn_, cudnn::kEngineKind);
  cudnn::Descriptor place = engine.get();
  configuration.read(cudnn::kEngine, cudnn::kOfDescriptor, 1, &place);
  notes_ = notes_of(engine, cudnn::kNumericalNotes, cudnn::kOfNumericalNote);
  const uint64_t habits = notes_of(engine, cudnn::kBehaviorNotes, cudnn::kOfBehaviorNote);
  const bool is_compiled = (habits & 1U << cudnn::kCompiledAtRunTime) != 0;
  if ((notes_ & kForbiddenNotes) != 0 || (is_compiled && compiling_ == Compiling::kForbidden))
    return false;

  GraphDescriptor plan(*cudnn_, cudnn::kPlanKind);
  if (target.handle != nullptr) plan.set(cudnn::kPlanHandle, cudnn::kOfHandle, target.handle);
  if (target.device != nullptr) plan.set(cudnn::kPlanDevice, cudnn::kOfDescriptor, target.device);
  plan.set(cudnn::kPlanConfiguration, cudnn::kOfDescriptor, configuration.get());
  plan.finalize();
  int64_t bytes = 0;
  plan.read(cudnn::kPlanWorkspace, cudnn::kOfInt64, 1, &bytes);
  workspace_ = static_cast<size_t>(bytes);
  if (workspace_ > target.most_workspace) return false;
  parts_.push_front(std::move(configuration));
  parts_.push_front(std::move(plan));
  return true;
} catch (const Error&) {
  // The heuristics also list engines that turn out not to support the shape.
  return false;
}

void GraphPlan::execute(cudnn::Handle handle, std::span<void* const> pointers,
                        void* workspace) const {
  const GraphDescriptor pack(*cudnn_, cudnn::kPackKind);
  pack.set(cudnn::kPackIds, cudnn::kOfInt64, std::ssize(ids_), ids_.data());
  pack.set(cudnn::kPackPointers, cudnn::kOfPointer, std::ssize(pointers), pointers.data());
  pack.set(cudnn::kPackWorkspace, cudnn::kOfPointer, workspace);
  pack.finalize();
  const cudnn::Status status =
      cudnn_->cudnnBackendExecute(handle, parts_.front().get(), pack.get());
  if (status != cudnn::kSuccess) fail(ErrorKind::kUnsupported, cudnn_->describe(status));
}

}  // namespace tn::cuda
