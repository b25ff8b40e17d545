#include "capi/wrapping.h"

#include "array/compute.h"
#include "array/device_table.h"
#include "array/view.h"
#include "capi/guard.h"
#include "capi/handles.h"

namespace tn::capi {
namespace {

// The caller's release function, which is armed only once nothing more can fail.
struct Lender {
  tn_release_function release = nullptr;
  void* context = nullptr;
};

void give_back(void* lender) {
  const std::unique_ptr<Lender> owned(static_cast<Lender*>(lender));
  if (owned->release != nullptr) owned->release(owned->context);
}

// All of the tensor but its storage, which starts at the lowest address that an element has.
Tensor layout_of(const tn_buffer& buffer) {
  Tensor tensor;
  tensor.dtype = to_dtype(buffer.dtype);
  tensor.shape = to_shape(list(buffer.shape, buffer.rank, "shape"));
  tensor.strides = Dims(buffer.rank, 1);
  if (tensor.size() == 0) return tensor;

  int64_t row_major = 1;
  int64_t reach = 0;
  for (int axis = buffer.rank - 1; axis >= 0; --axis) {
    const int64_t steps = tensor.shape[axis] - 1;
    const int64_t stride =
        buffer.strides != nullptr && steps > 0 ? buffer.strides[axis] : row_major;
    const int64_t most = steps > 0 ? (kMaxElements - reach) / steps : INT64_MAX;
    require(stride >= -most && stride <= most, "the stride of axis ", axis, " is ", stride,
            ", which spreads ", tensor, " over more than 2^59 elements");
    reach += steps * std::abs(stride);
    if (stride < 0) tensor.offset -= steps * stride;
    tensor.strides[axis] = stride;
    row_major *= tensor.shape[axis];
  }
  return tensor;
}

const std::byte* lowest_address(const tn_buffer& buffer, const Tensor& layout) {
  if (layout.size() == 0) return nullptr;
  require(buffer.data != nullptr, "data is NULL, but ", layout, " has elements");
  const auto address = reinterpret_cast<uintptr_t>(buffer.data);
  const int size = size_of(layout.dtype);
  const int alignment = is_complex(layout.dtype) ? size / 2 : size;
  require(address % alignment == 0, "data is not aligned: the address of a ", layout.dtype,
          " must be a multiple of ", alignment);
  require(address > static_cast<uint64_t>(layout.offset * size), "the strides ", layout.strides,
          " of ", layout, " reach below address 0");
  return static_cast<const std::byte*>(buffer.data) - layout.offset * size;
}

void check_bools(const Tensor& tensor) {
  Tensor bytes = view::without_repeats(tensor);
  bytes.dtype = DType::kUint8;
  const Tensor greatest = reduce(Reduction::kMax, bytes, (1U << bytes.rank()) - 1);
  int64_t value = 0;
  to_host(&value, cast(greatest, DType::kInt64));
  require(value <= 1, "a bool must be 0 or 1, but the memory holds ", value);
}

}  // namespace

tn_array wrap(const tn_buffer& buffer, bool copies) {
  Backend& cpu = backend_for(Device::cpu());
  Tensor tensor = layout_of(buffer);
  const std::byte* start = lowest_address(buffer, tensor);
  auto unlent = std::make_unique<Lender>();
  tensor.storage = Storage(cpu, Loan{start, give_back, unlent.get()});
  Lender& lender = *unlent.release();

  const bool is_empty = tensor.size() == 0;
  if (tensor.dtype == DType::kBool && !is_empty) check_bools(tensor);
  Tensor value = is_empty ? empty(tensor.shape, tensor.dtype, cpu)
                 : copies ? clone(tensor)
                          : tensor;
  const tn_array handle = arrays().add(std::make_shared<Variable>(std::move(value)));
  lender = {buffer.release, buffer.context};
  return handle;
}

}  // namespace tn::capi

using namespace tn::capi;  // NOLINT(google-build-using-namespace)

tn_status tn_array_wrap(const tn_buffer* buffer, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    handle = wrap(pointee(buffer, "buffer"), false);
  });
}
