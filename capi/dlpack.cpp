// Exchanging arrays with other libraries through DLPack.
#include "array/compute.h"
#include "capi/dlpack_layout.h"
#include "capi/guard.h"
#include "capi/handles.h"
#include "capi/wrapping.h"
#include "graph/export/tracer.h"

using namespace tn;        // NOLINT(google-build-using-namespace)
using namespace tn::capi;  // NOLINT(google-build-using-namespace)

namespace {

dlpack::TypeCode code_of(DType dtype) {
  if (dtype == DType::kBool) return dlpack::kBool;
  if (dtype == DType::kBfloat16) return dlpack::kBfloat;
  if (is_complex(dtype)) return dlpack::kComplex;
  if (is_floating(dtype)) return dlpack::kFloat;
  return traits(dtype).lowest < 0 ? dlpack::kInt : dlpack::kUint;
}

tn_dtype dtype_of(const dlpack::Description& given) {
  for (tn_dtype number = 0; is_dtype(number); ++number) {
    const auto dtype = static_cast<DType>(number);
    if (given.code == code_of(dtype) && given.bits == 8 * size_of(dtype) && given.lanes == 1) {
      return number;
    }
  }
  fail(ErrorKind::kUnsupported, "Tenon has no dtype for DLPack's type code ", given.code, " with ",
       given.bits, " bits and ", given.lanes, " lanes");
}

template <class Managed>
tn_array take(Managed& managed, bool copies) {
  const dlpack::Description& given = managed.description;
  if (given.device_type != dlpack::kCpu && given.device_type != dlpack::kCudaHost &&
      given.device_type != dlpack::kRocmHost) {
    fail(ErrorKind::kUnsupported, "only host memory can be shared, but the tensor is on DLPack's ",
         "device type ", given.device_type, "; move it to the CPU first");
  }
  const auto release = [](void* context) {
    auto* self = static_cast<Managed*>(context);
    if (self->deleter != nullptr) self->deleter(self);
  };
  const auto* base = static_cast<const std::byte*>(given.data);
  return wrap({.data = base == nullptr ? nullptr : base + given.byte_offset,
               .shape = given.shape,
               .strides = given.strides,
               .dtype = dtype_of(given),
               .rank = given.rank,
               .release = release,
               .context = &managed},
              copies);
}

// Holding the tensor makes its storage shared, so that Tenon's later writes go elsewhere.
template <class Managed>
Managed* lend(const Tensor& tensor) {
  struct Lent {
    Managed managed;
    Tensor tensor;
  };
  auto* lent = new Lent{{}, tensor};
  lent->managed.context = lent;
  lent->managed.deleter = [](Managed* self) {
    guard("a DLPack deleter", [&] { delete static_cast<Lent*>(self->context); });
  };
  tensor.storage.expose();
  lent->managed.description = {.data = tensor.size() > 0 ? tensor.data() : nullptr,
                               .device_type = dlpack::kCpu,
                               .rank = tensor.rank(),
                               .code = code_of(tensor.dtype),
                               .bits = static_cast<uint8_t>(8 * size_of(tensor.dtype)),
                               .lanes = 1,
                               .shape = lent->tensor.shape.begin(),
                               .strides = lent->tensor.strides.begin()};
  return &lent->managed;
}

}  // namespace

tn_status tn_array_from_dlpack(void* tensor, uint32_t flags, tn_array* out) {
  return guard(__func__, [&] {
    tn_array& handle = handle_slot(out);
    check_flags(flags, TN_DLPACK_COPY | TN_DLPACK_LEGACY);
    require(tensor != nullptr, "tensor is NULL");
    const bool copies = (flags & TN_DLPACK_COPY) != 0;
    if ((flags & TN_DLPACK_LEGACY) != 0) {
      handle = take(*static_cast<dlpack::Legacy*>(tensor), copies);
      return;
    }
    auto& managed = *static_cast<dlpack::Versioned*>(tensor);
    if (managed.major_version != dlpack::kMajorVersion) {
      fail(ErrorKind::kUnsupported, "the tensor's DLPack version is ", managed.major_version,
           ", but Tenon reads version 1; a DLManagedTensor needs the flag TN_DLPACK_LEGACY");
    }
    handle = take(managed, copies);
  });
}

tn_status tn_array_to_dlpack(tn_array array, uint32_t flags, void** tensor) {
  return guard(__func__, [&] {
    void*& out = pointee(tensor, "tensor") = nullptr;
    check_flags(flags, TN_DLPACK_COPY | TN_DLPACK_LEGACY);
    const Value value = arrays().get(array)->snapshot(false);
    if (!value.device().is_cpu()) {
      fail(ErrorKind::kUnsupported, "only host memory can be shared, but the array is on ",
           value.device(), "; move it with to_device");
    }
    graph::exporting::note_elements_read(value);
    const bool copies =
        flags != 0 || std::ranges::any_of(value.strides, [](int64_t step) { return step < 0; });
    const Tensor given = copies ? clone(value) : Tensor(value);
    if ((flags & TN_DLPACK_LEGACY) != 0) {
      out = lend<dlpack::Legacy>(given);
      return;
    }
    auto* managed = lend<dlpack::Versioned>(given);
    managed->major_version = dlpack::kMajorVersion;
    managed->flags = copies ? dlpack::kIsCopied : dlpack::kReadOnly;
    out = managed;
  });
}
