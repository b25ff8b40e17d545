// One pass of a channels-last convolution, as a graph for cuDNN.
#pragma once

#include "cuda/device/convolution.h"
#include "cuda/device/cudnn_graph.h"

namespace tn::cuda {

// The plan's tensors are x, the weight and y. Throws kUnsupported if cuDNN has no engine that suits
// and needs no compiling.
GraphPlan plan_convolution(const Cudnn& cudnn, const GraphTarget& target, ConvolutionPass pass,
                           const ConvolutionGeometry& geometry);

}  // namespace tn::cuda
