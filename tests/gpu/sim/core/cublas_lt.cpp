// cuBLASLt's products, with or without a bias. Matrices are column-major.
#include <cstring>
#include <map>

#include "sim/core/operands.h"

namespace sim {
namespace {

constexpr int kLtFloat = 0, kLtHalf = 2, kLtBfloat16 = 14, kLtSums = 68, kLtTf32Sums = 77;
constexpr int kLtTransposesA = 3, kLtTransposesB = 4, kLtEpilogue = 7, kLtBias = 8;
constexpr int kLtPlain = 1, kLtAddsBias = 4, kLtBatchCount = 5, kLtBatchStride = 6;
constexpr int kLtMostWorkspace = 1, kLtSchemes = 3, kLtFirstAlignment = 5, kLtWideSums = 2;
constexpr size_t kLtWorkspace = 3000;

struct LtSetting {
  size_t size;
  int64_t value;
};

struct LtDescriptor : Object {
  int64_t operator[](int attribute) const { return settings.at(attribute).value; }
  std::map<int, LtSetting> settings;
};

struct LtHandle : Object {
  static constexpr const char* kName = "cuBLASLt handle";
};

struct LtProduct : LtDescriptor {
  static constexpr const char* kName = "matmul descriptor";
  int compute = 0;
};

struct LtLayout : LtDescriptor {
  static constexpr const char* kName = "matrix layout";
  int type = 0;
  int64_t rows = 0, columns = 0, leading = 0;
};

struct LtPreference : LtDescriptor {
  static constexpr const char* kName = "matmul preference";
};

// The algorithm is as demanding as the preference let it be.
struct LtAlgorithm {
  uint64_t alignments[4];
  uint64_t workspace;
  uint64_t narrows_sums;
  uint64_t unused[2];
};

struct LtChoice {
  LtAlgorithm algorithm;
  size_t workspace;
  int status;
  float waves;
  int reserved[4];
};

struct LtWork : Work {
  void run() override {
    gemm(a, b, d, blend, bias);
    poison(workspace, workspace_size);
  }
  View a = {}, b = {}, d = {};
  Blend blend = {};
  void* bias = nullptr;
  char* workspace = nullptr;
  size_t workspace_size = 0;
};

int lt_call(const char* function, Body body) {
  return enter(function, body, static_cast<int>(Blas::kExecutionFailed));
}

template <class T>
T& lt_object(const void* handle) {
  return object_of<T>(handle, Blas::kInvalidValue);
}

template <class T>
int lt_destroy(const char* function, void* handle) {
  return lt_call(function, [&] {
    lt_object<T>(handle);
    destroy_object(handle);
  });
}

template <class T>
int lt_set(const char* function, void* handle, int attribute, const void* value, size_t size) {
  return lt_call(function, [&] {
    auto& settings = lt_object<T>(handle).settings;
    const auto found = settings.find(attribute);
    SIM_REQUIRE(value && found != settings.end() && found->second.size == size, Blas::kInvalidValue,
                "there is no attribute %d of %zu bytes", attribute, size);
    found->second.value = 0;
    std::memcpy(&found->second.value, value, size);
  });
}

// As (batch, column, row), after the operation.
View lt_view(const void* handle, const void* data, bool transposes) {
  const LtLayout& layout = lt_object<LtLayout>(handle);
  SIM_REQUIRE(layout.leading >= layout.rows && layout[kLtBatchStride] >= 0, Blas::kInvalidValue,
              "a leading dimension of %ld has %ld rows, or a stride is negative", layout.leading,
              layout.rows);
  View view = {const_cast<void*>(data),
               false,
               {layout[kLtBatchCount], layout.columns, layout.rows, 1, 1},
               {layout[kLtBatchStride], layout.leading, 1}};
  if (layout.type == kLtHalf) view.narrow = Narrow::kFloat16;
  if (layout.type == kLtBfloat16) view.narrow = Narrow::kBfloat16;
  if (transposes) {
    std::swap(view.sizes[1], view.sizes[2]);
    std::swap(view.strides[1], view.strides[2]);
  }
  return view;
}

void require_fit(const View& a, const View& b, const View& d) {
  SIM_REQUIRE(a.sizes[0] == d.sizes[0] && b.sizes[0] == d.sizes[0] && a.sizes[1] == b.sizes[2] &&
                  a.sizes[2] == d.sizes[2] && b.sizes[1] == d.sizes[1] && a.narrow == d.narrow &&
                  b.narrow == d.narrow,
              Blas::kInvalidValue, "the sizes or types of the matrices do not fit together");
}

}  // namespace

SIM_API int sim_cublasLtCreate(void** result) {
  return lt_call(__func__, [&] {
    Context* context = context_for_library();
    if (!context) fail(Blas::kNotInitialized);
    *result = add_object(new LtHandle, context);
  });
}

SIM_API int sim_cublasLtMatmulDescCreate(void** result, int compute, int scale) {
  return lt_call(__func__, [&] {
    SIM_REQUIRE(result && (compute == kLtSums || compute == kLtTf32Sums) && scale == kLtFloat,
                Blas::kInvalidValue, "compute type %d with scale type %d", compute, scale);
    auto* product = new LtProduct;
    product->compute = compute;
    product->settings = {{kLtTransposesA, {4, 0}},
                         {kLtTransposesB, {4, 0}},
                         {kLtEpilogue, {4, kLtPlain}},
                         {kLtBias, {8, 0}}};
    *result = add_object(product, nullptr);
  });
}

SIM_API int sim_cublasLtMatrixLayoutCreate(void** result, int type, int64_t rows, int64_t columns,
                                           int64_t leading) {
  return lt_call(__func__, [&] {
    SIM_REQUIRE(result && (type == kLtFloat || type == kLtHalf || type == kLtBfloat16),
                Blas::kInvalidValue, "null result, or unknown type %d", type);
    auto* layout = new LtLayout;
    layout->type = type, layout->rows = rows, layout->columns = columns, layout->leading = leading;
    layout->settings = {{kLtBatchCount, {4, 1}}, {kLtBatchStride, {8, 0}}};
    *result = add_object(layout, nullptr);
  });
}

SIM_API int sim_cublasLtMatmulPreferenceCreate(void** result) {
  return lt_call(__func__, [&] {
    auto* preference = new LtPreference;
    preference->settings = {{kLtMostWorkspace, {8, 0}}, {kLtSchemes, {4, 7}}};
    for (int i = 0; i < 4; ++i) preference->settings[kLtFirstAlignment + i] = {4, 256};
    *result = add_object(preference, nullptr);
  });
}

SIM_API int sim_cublasLtMatmulDescDestroy(void* handle) {
  return lt_destroy<LtProduct>(__func__, handle);
}
SIM_API int sim_cublasLtMatmulDescSetAttribute(void* handle, int attribute, const void* value,
                                               size_t size) {
  return lt_set<LtProduct>(__func__, handle, attribute, value, size);
}
SIM_API int sim_cublasLtMatrixLayoutDestroy(void* handle) {
  return lt_destroy<LtLayout>(__func__, handle);
}
SIM_API int sim_cublasLtMatrixLayoutSetAttribute(void* handle, int attribute, const void* value,
                                                 size_t size) {
  return lt_set<LtLayout>(__func__, handle, attribute, value, size);
}
SIM_API int sim_cublasLtMatmulPreferenceDestroy(void* handle) {
  return lt_destroy<LtPreference>(__func__, handle);
}
SIM_API int sim_cublasLtMatmulPreferenceSetAttribute(void* handle, int attribute, const void* value,
                                                     size_t size) {
  return lt_set<LtPreference>(__func__, handle, attribute, value, size);
}

SIM_API int sim_cublasLtMatmulAlgoGetHeuristic(void* handle, void* descriptor, void* a, void* b,
                                               void* /*c*/, void* d, void* wishes, int room,
                                               void* results, int* found) {
  return lt_call(__func__, [&] {
    const int architecture = lt_object<LtHandle>(handle).context->architecture;
    const LtProduct& product = lt_object<LtProduct>(descriptor);
    const LtPreference& preference = lt_object<LtPreference>(wishes);
    SIM_REQUIRE(room > 0 && results && found, Blas::kInvalidValue, "there is no room for results");
    const View result = lt_view(d, nullptr, false);
    require_fit(lt_view(a, nullptr, product[kLtTransposesA] != 0),
                lt_view(b, nullptr, product[kLtTransposesB] != 0), result);
    *found = result.narrow == Narrow::kBfloat16 && architecture < 80 ? 0 : 1;
    LtChoice choice = {};
    for (int i = 0; i < 4; ++i) choice.algorithm.alignments[i] = preference[kLtFirstAlignment + i];
    choice.workspace = choice.algorithm.workspace =
        static_cast<size_t>(preference[kLtMostWorkspace]) >= kLtWorkspace ? kLtWorkspace : 0;
    choice.algorithm.narrows_sums = (preference[kLtSchemes] & ~kLtWideSums) != 0;
    *static_cast<LtChoice*>(results) = choice;
  });
}

SIM_API int sim_cublasLtMatmul(void* opaque, void* descriptor, const void* alpha, const void* a,
                               void* a_layout, const void* b, void* b_layout, const void* beta,
                               const void* c, void* c_layout, void* d, void* d_layout,
                               const void* choice, char* workspace, size_t workspace_size,
                               void* stream) {
  return lt_call(__func__, [&] {
    const LtHandle& handle = lt_object<LtHandle>(opaque);
    require_current(handle, LtHandle::kName);
    Context& context = *handle.context;
    const LtProduct& product = lt_object<LtProduct>(descriptor);
    SIM_REQUIRE(choice && c == d && c_layout == d_layout, Blas::kInvalidValue,
                "the simulator needs an algorithm, and C to be D");
    const auto& algorithm = *static_cast<const LtAlgorithm*>(choice);
    LtWork work;
    work.name = "a cuBLASLt product";
    work.a = lt_view(a_layout, a, product[kLtTransposesA] != 0);
    work.b = lt_view(b_layout, b, product[kLtTransposesB] != 0);
    work.d = lt_view(d_layout, d, false);
    require_fit(work.a, work.b, work.d);
    const uint64_t* alignment = algorithm.alignments;
    for (const View& view : {work.a, work.b, work.d, work.d}) {
      require_operand(context, view, "a matrix", Blas::kInvalidValue);
      SIM_REQUIRE(reinterpret_cast<uintptr_t>(view.data) % *alignment++ == 0, Blas::kInvalidValue,
                  "a matrix is less aligned than the preference said");
    }
    if (product[kLtEpilogue] == kLtAddsBias) {
      work.bias = reinterpret_cast<void*>(product[kLtBias]);
      const View bias = {work.bias, false, {work.d.sizes[2], 1, 1, 1, 1}, {1}, work.d.narrow};
      require_operand(context, bias, "the bias", Blas::kInvalidValue);
    }
    if (algorithm.workspace > 0) {
      SIM_REQUIRE(workspace_size >= algorithm.workspace &&
                      reinterpret_cast<uintptr_t>(workspace) % 256 == 0,
                  Blas::kInvalidValue, "the workspace is short or misaligned");
      if (!check_range(context.card, workspace, workspace_size, "the workspace"))
        fail(Blas::kInvalidValue);
      work.workspace = workspace;
      work.workspace_size = algorithm.workspace;
    }
    const double rounding = algorithm.narrows_sums ? 0x1p-7 : 0;
    work.blend = {read_scalar(alpha, false, Blas::kInvalidValue),
                  read_scalar(beta, false, Blas::kInvalidValue),
                  product.compute == kLtTf32Sums && has_tf32(context),
                  has_fault("wrong_lt") || has_fault("wrong_gemm") ? kInjectedError : rounding};
    launch(queue_of(context, stream), new LtWork(work));
  });
}

}  // namespace sim
