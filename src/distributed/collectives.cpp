#include "distributed/collectives.h"

#include <array>

#include "array/compute.h"
#include "array/view.h"
#include "distributed/job.h"

namespace tn::distributed {
namespace {

constexpr int64_t kBucketBytes = 4 << 20;

using Arrays = std::span<const VariablePtr>;
using Descriptions = std::vector<Variable::Description>;

Descriptions describe(Arrays arrays) {
  Descriptions all;
  all.reserve(arrays.size());
  for (const VariablePtr& array : arrays) all.push_back(array->describe());
  return all;
}

std::string call_on(const Descriptions& arrays, std::string call) {
  for (size_t i = 0; i < arrays.size(); ++i) {
    call += text("\narray ", i, " is ", arrays[i].dtype, " ", arrays[i].shape);
  }
  return call;
}

// Calls `visit` with each array and its place in the bucket.
template <class Visit>
void for_each_slot(Arrays arrays, const Tensor& bucket, Visit&& visit) {
  int64_t start = 0;
  for (const VariablePtr& array : arrays) {
    const Dims shape = array->describe().shape;
    const int64_t count = element_count(shape);
    if (count > 0) visit(*array, reshaped(view::narrow(bucket, 0, start, count), shape));
    start += count;
  }
}

Tensor pack(Arrays arrays, int64_t count, DType dtype) {
  Backend& backend = arrays[0]->snapshot(false).backend();
  Tensor bucket = empty({count}, dtype, backend);
  for_each_slot(arrays, bucket, [&](const Variable& array, const Tensor& slot) {
    backend.copy(slot, transfer(array.snapshot(false), backend));
  });
  return bucket;
}

// An array keeps its order of strides, so that a gradient goes on matching its weight.
void unpack(Arrays arrays, const Tensor& bucket) {
  for_each_slot(arrays, bucket, [](Variable& array, const Tensor& slot) {
    const Variable::Writer writer(array);
    Tensor& tensor = writer.tensor();
    prepare_write(tensor);
    tensor.backend().copy(tensor, transfer(slot, tensor.backend()));
    writer.set_history(nullptr);
  });
}

// `widened` sends each dtype as its compute type.
void exchange_in_buckets(Arrays arrays, const Descriptions& described, bool widened,
                         FunctionRef<Tensor(Tensor)> exchange) {
  const auto dtype_of = [&](size_t i) {
    return widened ? compute_type(described[i].dtype) : described[i].dtype;
  };
  for (size_t first = 0, end = 0; first < arrays.size(); first = end) {
    const DType dtype = dtype_of(first);
    int64_t count = element_count(described[first].shape);
    for (end = first + 1; end < arrays.size() && dtype_of(end) == dtype; ++end) {
      const int64_t with_next = count + element_count(described[end].shape);
      if (with_next > kBucketBytes / size_of(dtype)) break;
      count = with_next;
    }
    const Arrays some = arrays.subspan(first, end - first);
    if (count > 0) unpack(some, exchange(pack(some, count, dtype)));
  }
}

void together(const std::string& call, FunctionRef<void(Communicator&)> exchange) {
  Job& job = Job::join();
  if (job.place().size > 1) job.together(call, exchange);
}

}  // namespace

void all_reduce(Arrays arrays, Combination combination) {
  using enum Combination;
  constexpr std::array kNames{"sum", "mean", "min", "max"};
  const char* const name = kNames[static_cast<size_t>(combination)];
  const bool adds = combination == kSum || combination == kMean;
  const Descriptions described = describe(arrays);
  for (size_t i = 0; i < described.size(); ++i) {
    const DType dtype = described[i].dtype;
    const bool fits = combination == kMean ? is_floating(dtype)
                                           : !is_complex(dtype) && !(adds && dtype == DType::kBool);
    require(fits, "array ", i, " is ", dtype, ", which has no ", name,
            " over ranks; convert it with astype");
  }
  together(call_on(described, text("an all-reduce (", name, ")")), [&](Communicator& communicator) {
    exchange_in_buckets(arrays, described, adds, [&](Tensor bucket) {
      if (adds) return communicator.sum(std::move(bucket), combination == kMean);
      // MPI's own extremes drop a NaN on some ranks and keep it on others.
      const Tensor rows = communicator.gather(std::move(bucket));
      const Reduction extreme = combination == kMin ? Reduction::kMin : Reduction::kMax;
      return reshaped(reduce(extreme, rows, 1), {rows.shape[1]});
    });
  });
}

void broadcast(Arrays arrays, int root) {
  const int size = Job::join().place().size;
  require(root >= 0 && root < size, "root is ", root, ", but the ranks are 0 to ", size - 1);
  const Descriptions described = describe(arrays);
  together(call_on(described, text("a broadcast from rank ", root)),
           [&](Communicator& communicator) {
             exchange_in_buckets(arrays, described, false, [&](Tensor bucket) {
               return communicator.broadcast(std::move(bucket), root);
             });
           });
}

Tensor all_gather(const Tensor& tensor) {
  require(tensor.rank() < kMaxRank, "the array has ", kMaxRank, " axes, and can take no more");
  Tensor all = view::insert_axis(tensor, 0);
  together(text("an all-gather of ", tensor), [&](Communicator& communicator) {
    Dims shape = all.shape;
    shape[0] = communicator.size();
    all = tensor.size() == 0
              ? empty(shape, tensor.dtype, tensor.backend())
              : reshaped(communicator.gather(reshaped(row_major(tensor), {tensor.size()})), shape);
  });
  return all;
}

void barrier(std::string_view label) {
  together(label.empty() ? "a barrier" : text("a barrier for ", label), [](Communicator&) {});
}

}  // namespace tn::distributed
