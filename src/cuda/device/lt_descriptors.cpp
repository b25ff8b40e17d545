#include "cuda/device/lt_descriptors.h"

#include "base/error.h"
#include "cuda/kernels/params.h"

namespace tn::cuda {
namespace {

void expect_accepted(lt::Status status) {
  if (status != cublas::kSuccess)
    fail(ErrorKind::kUnsupported, "a descriptor gave status ", status);
}

template <class Tag, class... Parameters>
LtDescriptors::Owner<Tag> make_owned(lt::Status (*create)(Tag**, Parameters...),
                                     lt::Status (*destroy)(Tag*),
                                     std::type_identity_t<Parameters>... arguments) {
  Tag* descriptor = nullptr;
  expect_accepted(create(&descriptor, arguments...));
  return {descriptor, destroy};
}

// cuBLASLt checks the size of each value, so its type has to be spelled out.
template <class Value, class Tag>
void set_value(lt::Status (*set)(Tag*, int, const void*, size_t),
               const LtDescriptors::Owner<Tag>& descriptor, int attribute,
               std::type_identity_t<Value> value) {
  expect_accepted(set(descriptor.get(), attribute, &value, sizeof(Value)));
}

// `rows` and `columns` are those after the operation.
LtDescriptors::Owner<lt::LayoutTag> make_layout(const CublasLt& api, const LtGeometry& geometry,
                                                const LtGeometry::Operand& operand, int64_t rows,
                                                int64_t columns) {
  if (operand.operation == cublas::kTransposed) std::swap(rows, columns);
  int type = lt::kFloat;
  if (geometry.dtype == DType::kFloat16) type = lt::kHalf;
  if (geometry.dtype == DType::kBfloat16) type = lt::kBfloat16;
  auto layout = make_owned(api.cublasLtMatrixLayoutCreate, api.cublasLtMatrixLayoutDestroy, type,
                           rows, columns, operand.leading);
  if (geometry.count > 1) {
    const auto set = api.cublasLtMatrixLayoutSetAttribute;
    set_value<int32_t>(set, layout, lt::kBatchCount, geometry.count);
    set_value<int64_t>(set, layout, lt::kBatchStride, operand.stride);
  }
  return layout;
}

}  // namespace

LtDescriptors::LtDescriptors(const CublasLt& api, const LtGeometry& geometry,
                             uint64_t most_workspace)
    : product(make_owned(
          api.cublasLtMatmulDescCreate, api.cublasLtMatmulDescDestroy,
          geometry.dtype == DType::kFloat32 ? lt::kSumsInFloatFromTf32 : lt::kSumsInFloat,
          lt::kFloat)),
      a(make_layout(api, geometry, geometry.a, geometry.m, geometry.k)),
      b(make_layout(api, geometry, geometry.b, geometry.k, geometry.n)),
      result(make_layout(api, geometry, {cublas::kAsStored, geometry.m, geometry.m * geometry.n},
                         geometry.m, geometry.n)),
      preference(
          make_owned(api.cublasLtMatmulPreferenceCreate, api.cublasLtMatmulPreferenceDestroy)) {
  const auto describe = api.cublasLtMatmulDescSetAttribute;
  set_value<int32_t>(describe, product, lt::kOperationOfA, geometry.a.operation);
  set_value<int32_t>(describe, product, lt::kOperationOfB, geometry.b.operation);
  if (geometry.has_bias) set_value<uint32_t>(describe, product, lt::kEpilogue, lt::kAddsBias);

  const auto prefer = api.cublasLtMatmulPreferenceSetAttribute;
  set_value<uint64_t>(prefer, preference, lt::kMostWorkspace, most_workspace);
  // The other schemes round partial sums to 16 bits, or add them in place.
  set_value<uint32_t>(prefer, preference, lt::kPartialSums, lt::kInComputeType);
  set_value<uint32_t>(prefer, preference, lt::kAlignmentOfA, geometry.a.alignment);
  set_value<uint32_t>(prefer, preference, lt::kAlignmentOfB, geometry.b.alignment);
  set_value<uint32_t>(prefer, preference, lt::kAlignmentOfC, kVectorBytes);
  set_value<uint32_t>(prefer, preference, lt::kAlignmentOfD, kVectorBytes);
}

void LtDescriptors::point_at_bias(const CublasLt& api, const void* bias) const {
  set_value<const void*>(api.cublasLtMatmulDescSetAttribute, product, lt::kBias, bias);
}

}  // namespace tn::cuda
