// Gather and scatter.
#include <cmath>
#include <cstring>

#include "array/compute.h"
#include "array/families/index.h"
#include "array/loop.h"
#include "array/view.h"
#include "cpu/cpu_backend.h"
#include "cpu/runs.h"
#include "cpu/thread_pool.h"

namespace tn::cpu {
namespace {

// Moving elements needs only their size.
template <class Action>
void with_bits_of(DType dtype, Action&& action) {
  switch (size_of(dtype)) {
    case 1:
      return action(uint8_t{});
    case 2:
      return action(uint16_t{});
    case 4:
      return action(uint32_t{});
    default:
      return action(uint64_t{});
  }
}

// The tensor with the indexed axis held at 0, so that an index can be added to its offsets.
Tensor without_motion(Tensor tensor, int axis) {
  tensor.shape[axis] = 1;
  return tensor;
}

// Visits `values` in its own order, in which each line along the axis has ascending indices.
template <class T, class Store>
void scatter_serially(const Tensor& to, const Tensor& indices, const Tensor& values, int axis,
                      Store store) {
  const Tensor base = without_motion(to, axis);
  const Loop loop{&values, &base, &indices};
  const int64_t step = to.strides[axis];
  loop.for_each_row(0, loop.count(), [&](const Loop::Offsets& offsets, int64_t length) {
    const T* value = values.data<T>() + offsets[0];
    T* target = to.data<T>() + offsets[1];
    const int64_t* index = indices.data<int64_t>() + offsets[2];
    if (loop.stride(0, 0) == 1 && loop.stride(1, 0) == 1 && loop.stride(2, 0) == 0) {
      target += *index * step;
      for (int64_t i = 0; i < length; ++i) store(target[i], value[i]);
      return;
    }
    for (int64_t i = 0; i < length; ++i) {
      store(target[i * loop.stride(1, 0) + index[i * loop.stride(2, 0)] * step],
            value[i * loop.stride(0, 0)]);
    }
  });
}

// Threads split another axis, so they never meet at an element and each keeps the order of writes.
template <class T, class Store>
void scatter_with(const Tensor& to, const Tensor& indices, const Tensor& values, int axis,
                  Store store) {
  constexpr int64_t kLeastRun = 64;
  const Dims others = without_motion(values, axis).shape;
  const auto cut = static_cast<int>(std::ranges::max_element(others) - others.begin());
  if (others[cut] == 1) return scatter_serially<T>(to, indices, values, axis, store);
  const int64_t grain =
      std::max(items_per_task(values.size() / others[cut]), to.strides[cut] == 1 ? kLeastRun : 1);
  const Tensor spread = view::broadcast(indices, values.shape);
  parallel_ranges(others[cut], grain, [&](int64_t begin, int64_t end) {
    const auto part = [&](const Tensor& tensor) {
      return view::narrow(tensor, cut, begin, end - begin);
    };
    scatter_serially<T>(part(to), part(spread), part(values), axis, store);
  });
}

template <class T>
void resolve(int64_t* out, const T* given, int64_t count, int64_t lowest, int64_t size) {
  if constexpr (std::is_integral_v<T>) {
    // Indices are nearly always from 0 to size - 1 already. Any other sets the top bit.
    uint64_t outside = 0;
    for (int64_t i = 0; i < count; ++i) {
      const auto index = static_cast<uint64_t>(out[i] = given[i]);
      outside |= index | (static_cast<uint64_t>(size) - 1 - index);
    }
    if (outside >> 63 == 0) return;
  }
  for (int64_t i = 0; i < count; ++i) {
    const T index = given[i];
    if constexpr (std::is_floating_point_v<T>) {
      require(std::trunc(index) == index, "index ", static_cast<double>(index),
              " is not a whole number");
    }
    const bool is_small =
        index >= static_cast<T>(-kMaxElements) && index <= static_cast<T>(kMaxElements);
    const int64_t whole = is_small ? static_cast<int64_t>(index) : INT64_MAX;
    require(whole >= lowest && whole < size, "index ", Scalar(index), " is out of range for size ",
            size);
    out[i] = whole < 0 ? whole + size : whole;
  }
}

Tensor run_resolve_indices(CpuBackend& /*device*/, const family::ResolveIndices& call) {
  const Tensor& indices = call.indices;
  const DType wide =
      indices.dtype == DType::kUint64 ? DType::kFloat64 : compute_type(indices.dtype);
  const Tensor given = cast(indices.is_dense() ? indices : clone(indices), wide);
  Tensor out = empty_like(given, DType::kInt64);
  with_compute_type(given.dtype, [&]<class T>(T /*type*/) {
    resolve(out.data<int64_t>(), given.data<T>(), out.size(), call.lowest, call.size);
  });
  return out;
}

template <class T>
void gather_run(T* out, int64_t out_stride, const T* from, int64_t from_stride,
                const int64_t* indices, int64_t index_stride, int64_t step, int64_t count) {
  if (out_stride == 1 && from_stride == 1 && index_stride == 0) {
    std::memcpy(out, from + *indices * step, count * sizeof(T));
  } else if (out_stride == 1 && from_stride == 0 && index_stride == 1 && step == 1) {
    for (int64_t i = 0; i < count; ++i) out[i] = from[indices[i]];
  } else {
    for (int64_t i = 0; i < count; ++i)
      out[i * out_stride] = from[i * from_stride + indices[i * index_stride] * step];
  }
}

void run_gather(CpuBackend& /*device*/, const family::Gather& call) {
  const Tensor& out = call.out;
  const Tensor& from = call.from;
  const Tensor& indices = call.indices;
  const Tensor base = without_motion(from, call.axis);
  const Loop loop{&out, &base, &indices};
  const int64_t step = from.strides[call.axis];
  with_bits_of(out.dtype, [&]<class T>(T /*type*/) {
    parallel_ranges(loop.count(), kTaskElements, [&](int64_t begin, int64_t end) {
      for_each_run(loop, 3, begin, end, [&](const Run& run) {
        gather_run(out.data<T>() + run.offsets[0], loop.stride(0, run.axis),
                   from.data<T>() + run.offsets[1], loop.stride(1, run.axis),
                   indices.data<int64_t>() + run.offsets[2], loop.stride(2, run.axis), step,
                   run.count);
      });
    });
  });
}

void run_scatter(CpuBackend& /*device*/, const family::Scatter& call) {
  const Tensor& to = call.to;
  const Tensor& values = call.values;
  if (values.size() == 0) return;
  if (!call.add) {
    return with_bits_of(to.dtype, [&]<class T>(T /*type*/) {
      scatter_with<T>(to, call.indices, values, call.axis,
                      [](T& target, T value) { target = value; });
    });
  }
  with_compute_type(to.dtype, [&]<class T>(T /*type*/) {
    // Unsigned sums wrap.
    using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
    scatter_with<Sum>(to, call.indices, values, call.axis,
                      [](Sum& target, Sum value) { target += value; });
  });
}

const Registration<run_resolve_indices> kResolveIndicesKernel;
const Registration<run_gather> kGatherKernel;
const Registration<run_scatter> kScatterKernel;

}  // namespace
}  // namespace tn::cpu
