#include "cuda/device/cudnn_graph.h"

#include "cuda/kernels/params.h"

namespace tn::cuda {
namespace {

constexpr std::array<int64_t, 3> kTensorIds{'x', 'w', 'y'};

constexpr uint64_t kForbiddenNotes = 1U << cudnn::kNarrowsInputs | 1U << cudnn::kNarrowsSums |
                                     1U << cudnn::kUsesFft | 1U << cudnn::kVaries |
                                     1U << cudnn::kUsesWinograd;

struct OperationNames {
  int kind, alpha, beta, convolution, weight, x, y;
};

// In the order of ConvolutionPass.
constexpr std::array<OperationNames, 3> kOperations{{
    {cudnn::kForwardKind, cudnn::kForwardAlpha, cudnn::kForwardBeta, cudnn::kForwardConvolution,
     cudnn::kForwardWeight, cudnn::kForwardX, cudnn::kForwardY},
    {cudnn::kGradXKind, cudnn::kGradXAlpha, cudnn::kGradXBeta, cudnn::kGradXConvolution,
     cudnn::kGradXWeight, cudnn::kGradXX, cudnn::kGradXY},
    {cudnn::kGradWeightKind, cudnn::kGradWeightAlpha, cudnn::kGradWeightBeta,
     cudnn::kGradWeightConvolution, cudnn::kGradWeightWeight, cudnn::kGradWeightX,
     cudnn::kGradWeightY},
}};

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

GraphPlan::GraphPlan(const Cudnn& cudnn, const GraphTarget& target, ConvolutionPass pass,
                     const ConvolutionGeometry& geometry)
    : cudnn_(&cudnn) {
  GraphDescriptor graph(cudnn, cudnn::kGraphKind);
  graph.set(cudnn::kGraphOperations, cudnn::kOfDescriptor, describe_operation(pass, geometry));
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

cudnn::Descriptor GraphPlan::describe_tensor(const ConvolutionGeometry& geometry,
                                             const ConvolutionGeometry::Shape& shape, int64_t id) {
  std::array<int64_t, 5> sizes{};
  std::array<int64_t, 5> strides{0, 1};
  std::ranges::copy(shape, sizes.begin());
  strides[0] = sizes[1];
  for (int axis = geometry.rank - 1; axis >= 2; --axis) {
    strides[axis] = strides[0];
    strides[0] *= sizes[axis];
  }
  int type = cudnn::kFloat;
  if (geometry.dtype == DType::kFloat16) type = cudnn::kHalf;
  if (geometry.dtype == DType::kBfloat16) type = cudnn::kBfloat16;
  GraphDescriptor tensor(*cudnn_, cudnn::kTensorKind);
  tensor.set(cudnn::kDataType, cudnn::kOfDataType, type);
  tensor.set(cudnn::kSizes, cudnn::kOfInt64, geometry.rank, sizes.data());
  tensor.set(cudnn::kStrides, cudnn::kOfInt64, geometry.rank, strides.data());
  tensor.set(cudnn::kTensorId, cudnn::kOfInt64, id);
  tensor.set(cudnn::kAlignment, cudnn::kOfInt64, int64_t{kVectorBytes});
  return keep(std::move(tensor));
}

// cuDNN infers the groups from the channels.
cudnn::Descriptor GraphPlan::describe_window(const ConvolutionGeometry& geometry) {
  const int64_t axes = geometry.rank - 2;
  GraphDescriptor window(*cudnn_, cudnn::kConvolutionKind);
  const auto set_each_axis = [&](int attribute, const ConvolutionGeometry::PerAxis& values) {
    const std::array<int64_t, 3> wide{values[0], values[1], values[2]};
    window.set(attribute, cudnn::kOfInt64, axes, wide.data());
  };
  window.set(cudnn::kSumType, cudnn::kOfDataType, cudnn::kFloat);
  window.set(cudnn::kMode, cudnn::kOfConvolutionMode, cudnn::kCrossCorrelation);
  window.set(cudnn::kSpatialAxes, cudnn::kOfInt64, axes);
  set_each_axis(cudnn::kPaddingBefore, geometry.padding);
  set_each_axis(cudnn::kPaddingAfter, geometry.padding);
  set_each_axis(cudnn::kDilation, geometry.dilation);
  set_each_axis(cudnn::kStride, geometry.stride);
  return keep(std::move(window));
}

cudnn::Descriptor GraphPlan::describe_operation(ConvolutionPass pass,
                                                const ConvolutionGeometry& geometry) {
  const OperationNames& names = kOperations[static_cast<size_t>(pass)];
  GraphDescriptor operation(*cudnn_, names.kind);
  const auto link = [&](int attribute, cudnn::Descriptor part) {
    operation.set(attribute, cudnn::kOfDescriptor, part);
  };
  link(names.x, describe_tensor(geometry, geometry.x, kTensorIds[0]));
  link(names.weight, describe_tensor(geometry, geometry.weight, kTensorIds[1]));
  link(names.y, describe_tensor(geometry, geometry.y, kTensorIds[2]));
  link(names.convolution, describe_window(geometry));
  operation.set(names.alpha, cudnn::kOfFloat, 1.0F);
  operation.set(names.beta, cudnn::kOfFloat, 0.0F);
  return keep(std::move(operation));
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
  if ((notes_ & kForbiddenNotes) != 0 || (habits & 1U << cudnn::kCompiledAtRunTime) != 0)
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

void GraphPlan::execute(cudnn::Handle handle, const ConvolutionTensors& tensors,
                        void* workspace) const {
  const std::array<void*, 3> pointers{tensors.x.data(), tensors.weight.data(), tensors.y.data()};
  const GraphDescriptor pack(*cudnn_, cudnn::kPackKind);
  pack.set(cudnn::kPackIds, cudnn::kOfInt64, kTensorIds.size(), kTensorIds.data());
  pack.set(cudnn::kPackPointers, cudnn::kOfPointer, pointers.size(), pointers.data());
  pack.set(cudnn::kPackWorkspace, cudnn::kOfPointer, workspace);
  pack.finalize();
  const cudnn::Status status =
      cudnn_->cudnnBackendExecute(handle, parts_.front().get(), pack.get());
  if (status != cudnn::kSuccess) fail(ErrorKind::kUnsupported, cudnn_->describe(status));
}

}  // namespace tn::cuda
