#include "cuda/device/convolution_graph.h"

namespace tn::cuda {
namespace {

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

// cuDNN infers the groups from the channels.
GraphDescriptor describe_window(const Cudnn& cudnn, const ConvolutionGeometry& geometry) {
  const int64_t axes = geometry.rank - 2;
  GraphDescriptor window(cudnn, cudnn::kConvolutionKind);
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
  return window;
}

}  // namespace

GraphPlan plan_convolution(const Cudnn& cudnn, const GraphTarget& target, ConvolutionPass pass,
                           const ConvolutionGeometry& geometry) {
  const auto describe = [&](GraphPlan& plan) {
    const OperationNames& names = kOperations[static_cast<size_t>(pass)];
    GraphDescriptor operation(cudnn, names.kind);
    const auto link = [&](int attribute, const ConvolutionGeometry::Shape& sizes) {
      Dims shape;
      for (int axis = 0; axis < geometry.rank; ++axis) shape.push_back(sizes[axis]);
      operation.set(attribute, cudnn::kOfDescriptor,
                    plan.add_tensor(geometry.dtype, shape, channels_last_order(geometry.rank)));
    };
    link(names.x, geometry.x);
    link(names.weight, geometry.weight);
    link(names.y, geometry.y);
    operation.set(names.convolution, cudnn::kOfDescriptor,
                  plan.keep(describe_window(cudnn, geometry)));
    operation.set(names.alpha, cudnn::kOfFloat, 1.0F);
    operation.set(names.beta, cudnn::kOfFloat, 0.0F);
    return operation;
  };
  return {cudnn, target, GraphPlan::Compiling::kForbidden, describe};
}

}  // namespace tn::cuda
