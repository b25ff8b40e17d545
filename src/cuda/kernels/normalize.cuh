// Batch normalisation. Each direction is a fold, which finds two sums a channel and turns them into
// all the channel's results, and then one pass over the elements. kChoice is the FoldForm of both.
// x and its gradients have the program's dtype, and the channels' vectors its compute type.
#include "cuda/kernels/fold.cuh"

namespace tn::cuda {

__forceinline__ T& at(const ChannelVector& vector, Int channel) {
  return static_cast<T*>(vector.data)[channel * vector.stride];
}

__forceinline__ T at_or(const ChannelVector& vector, Int channel, T absent) {
  return vector.data != nullptr ? at(vector, channel) : absent;
}

inline constexpr int kLanes = kChoice == kElements ? 1 : kVectorLanes;
using Values = Vector<Stored, kLanes>;

__forceinline__ T element_at(const void* data, Int offset) {
  return converted<T>(static_cast<const Stored*>(data)[offset]);
}

struct TwoSums {
  struct State {
    Total<T> terms;
    Total<T> products;
  };
  static State identity() { return {}; }
  static State merge(State a, State b) {
    return {Total<T>::merge(a.terms, b.terms), Total<T>::merge(a.products, b.products)};
  }
};

// Sums distances from a pivot near the mean, so that a large mean costs no accuracy.
struct Moments : TwoSums {
  const NormalizeParams& p;
  T pivot = 0;

  __forceinline__ Moments(const NormalizeParams& params, Int /*channel*/, Int base) : p(params) {
    const int samples = static_cast<int>(least<Int>(kPivotSamples, p.fold.teams.length));
#pragma unroll
    for (int i = 0; i < kPivotSamples; ++i) {
      const T sample = element_at(p.x, base + p.pivot_offsets[i]);
      if (i < samples) pivot += sample;
    }
    pivot /= static_cast<T>(samples);
  }

  using Item = T;
  using Items = Values;
  __forceinline__ Item fetch(Int offset) const { return element_at(p.x, offset); }
  __forceinline__ static Items fetch_vector(const NormalizeParams& p, Int offset) {
    return vector_at<kLanes>(p.x, offset);
  }
  __forceinline__ static Item item(const Items& items, int lane) {
    return converted<T>(items.at[lane]);
  }

  __forceinline__ void add(State& state, Item x, Int /*place*/) const {
    const T distance = x - pivot;
    state.terms.add(distance);
    state.products.add(distance * distance);
  }

  __forceinline__ void move_toward(const ChannelVector& running, Int channel, double batch) const {
    if (running.data == nullptr) return;
    T& value = at(running, channel);
    value = static_cast<T>(p.momentum * value + (1 - p.momentum) * batch);
  }

  __forceinline__ void finish(Int channel, State state) const {
    const auto count = static_cast<double>(p.fold.teams.length);
    const double gap = state.terms.value<double>() / count;
    const double variance = greatest(state.products.value<double>() / count - gap * gap, 0.0);
    at(p.mean, channel) = static_cast<T>(pivot + gap);
    at(p.variance, channel) = static_cast<T>(variance);
    move_toward(p.running_mean, channel, pivot + gap);
    move_toward(p.running_variance, channel, variance * (count / greatest(count - 1, 1.0)));
  }
};

struct GradientSums : TwoSums {
  const NormalizeParams& p;
  T mean;

  __forceinline__ GradientSums(const NormalizeParams& params, Int channel, Int /*base*/)
      : p(params), mean(at(params.mean, channel)) {}

  struct Item {
    T x;
    T grad;
  };
  struct Items {
    Values x;
    Values grad;
  };
  __forceinline__ Item fetch(Int offset) const {
    return {element_at(p.x, offset), element_at(p.grad, offset)};
  }
  __forceinline__ static Items fetch_vector(const NormalizeParams& p, Int offset) {
    return {vector_at<kLanes>(p.x, offset), vector_at<kLanes>(p.grad, offset)};
  }
  __forceinline__ static Item item(const Items& items, int lane) {
    return {converted<T>(items.x.at[lane]), converted<T>(items.grad.at[lane])};
  }

  __forceinline__ void add(State& state, Item item, Int /*place*/) const {
    state.terms.add(item.grad);
    state.products.add(item.grad * (item.x - mean));
  }

  __forceinline__ void finish(Int channel, State state) const {
    at(p.grad_beta, channel) = state.terms.value();
    at(p.grad_gamma, channel) = static_cast<T>(state.products.value<double>() /
                                               ::sqrt(at(p.variance, channel) + p.epsilon));
  }
};

// What a channel does to each of its elements.
template <bool kBackward>
struct Transform {
  T mean;
  T scale;
  T shift;
  T slope;

  __forceinline__ static Transform of(const NormalizeParams& p, Int channel) {
    const T deviation = ::sqrt(at(p.variance, channel) + static_cast<T>(p.epsilon));
    Transform made{at(p.mean, channel), at_or(p.gamma, channel, 1) / deviation};
    if constexpr (kBackward) {
      // In training, each element also moved the mean and the variance.
      const auto count = static_cast<T>(p.fold.teams.length);
      made.shift = -at(p.grad_beta, channel) / count;
      made.slope = -at(p.grad_gamma, channel) / (count * deviation);
    } else {
      made.shift = at_or(p.beta, channel, 0);
    }
    return made;
  }

  __forceinline__ T apply(const NormalizeParams& p, T x, T grad) const {
    if constexpr (kBackward) {
      return (p.from_batch != 0 ? ::fma(x - mean, slope, grad + shift) : grad) * scale;
    } else {
      return ::fma(x - mean, scale, shift);
    }
  }
};

template <bool kBackward>
__forceinline__ void normalize_all(const NormalizeParams& p) {
  for_each(0, p.count / kLanes, [&](Int index) {
    const Int offset = index * kLanes;
    const Values x = vector_at<kLanes>(p.x, offset);
    const Values grad = kBackward ? vector_at<kLanes>(p.grad, offset) : x;
    Int rest = kChoice == kVectorsAcross ? offset : quotient(offset, p.inner);
    const Int channel = split_off(rest, p.channels);
    auto transform = Transform<kBackward>::of(p, channel);
    Values out;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (kChoice == kVectorsAcross && lane > 0) {
        transform = Transform<kBackward>::of(p, channel + lane);
      }
      out.at[lane] = converted<Stored>(
          transform.apply(p, converted<T>(x.at[lane]), converted<T>(grad.at[lane])));
    }
    store_vector(p.out, offset, out);
  });
}

extern "C" __global__ void __launch_bounds__(256) moments_lines(const NormalizeParams p) {
  fold_in_form<Moments, kChoice>(p);
}

extern "C" __global__ void __launch_bounds__(256) moments_pieces(const NormalizeParams p) {
  merge_pieces<Moments>(p);
}

extern "C" __global__ void __launch_bounds__(256) normalize_forward(const NormalizeParams p) {
  normalize_all<false>(p);
}

extern "C" __global__ void __launch_bounds__(256) gradient_sums_lines(const NormalizeParams p) {
  fold_in_form<GradientSums, kChoice>(p);
}

extern "C" __global__ void __launch_bounds__(256) gradient_sums_pieces(const NormalizeParams p) {
  merge_pieces<GradientSums>(p);
}

extern "C" __global__ void __launch_bounds__(256) normalize_backward(const NormalizeParams p) {
  normalize_all<true>(p);
}

}  // namespace tn::cuda
