// cuDNN's handle and descriptors.
#pragma once

#include <cstdint>

#include "sim/core/context.h"

namespace sim {

constexpr int kDnnMaxRank = 8;
constexpr int kDnnFloat = 0, kDnnDouble = 1;
constexpr int kDnnFmaMath = 3;

struct DnnHandle : Object {
  static constexpr const char* kName = "cuDNN handle";
  void* stream = nullptr;
};

struct Layout : Object {
  int type = 0;
  int rank = 0;  // until it is set
  int sizes[kDnnMaxRank] = {};
  int64_t strides[kDnnMaxRank] = {};
};

struct TensorDescriptor : Layout {
  static constexpr const char* kName = "tensor descriptor";
};

struct FilterDescriptor : Layout {
  static constexpr const char* kName = "filter descriptor";
  bool channels_last = false;
};

struct ConvolutionDescriptor : Object {
  static constexpr const char* kName = "convolution descriptor";
  int axes = 0;
  int padding[kDnnMaxRank] = {}, stride[kDnnMaxRank] = {}, dilation[kDnnMaxRank] = {};
  bool flips = false;
  int compute_type = 0;
  int groups = 1;
  int math = 0;
};

template <class T>
T& dnn_object(const void* handle) {
  return object_of<T>(handle, Dnn::kBadParam);
}

// How many of the sub-libraries a call needs.
enum class Parts { kBase, kDescriptors, kEngines };

// Like enter(). It aborts if a sub-library is missing, and numbers statuses as the caller's version
// does.
int dnn_call(const char* function, Parts parts, Body body);
int dnn_status(Dnn status);

// Checks that the three fit together, and gives the x.rank sizes of the output.
void output_sizes(const ConvolutionDescriptor& convolution, const TensorDescriptor& x,
                  const FilterDescriptor& w, int* sizes);

}  // namespace sim
