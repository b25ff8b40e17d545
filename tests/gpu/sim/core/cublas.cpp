// cuBLAS's calls. Matrices are column-major.
#include "sim/core/operands.h"

namespace sim {
namespace {

constexpr int kTensorOpMath = 1, kTf32Math = 3, kNoReducedPrecision = 16;

struct Handle : Object {
  static constexpr const char* kName = "cuBLAS handle";
  void* stream = nullptr;
  int math = 0;
};

struct Matrix {
  const void* data;
  int leading;
  long long batch_stride;
};

struct Gemm : Work {
  Gemm(const View& a, const View& b, const View& c, const Blend& blend)
      : a(a), b(b), c(c), blend(blend) {
    name = "a GEMM";
  }
  void run() override { gemm(a, b, c, blend); }
  View a, b, c;
  Blend blend;
};

int blas_call(const char* function, Body body) {
  return enter(function, body, static_cast<int>(Blas::kExecutionFailed));
}

Handle& handle_of(const void* handle) { return object_of<Handle>(handle, Blas::kNotInitialized); }

// The batch of op(matrix), which has these rows and columns, as (batch, column, row).
View view_of(const char* name, Matrix matrix, int operation, int rows, int columns, int batches,
             bool is_double) {
  SIM_REQUIRE(operation >= 0 && operation <= 2, Blas::kInvalidValue, "%s has operation %d", name,
              operation);
  const int stored_rows = operation ? columns : rows;
  SIM_REQUIRE(matrix.leading >= stored_rows && matrix.leading >= 1, Blas::kInvalidValue,
              "%s has a leading dimension of %d, but is stored with %d rows", name, matrix.leading,
              stored_rows);
  SIM_REQUIRE(batches <= 1 || matrix.batch_stride >= 0, Blas::kInvalidValue,
              "%s has a negative batch stride", name);
  return {const_cast<void*>(matrix.data),
          is_double,
          {batches, columns, rows, 1, 1},
          {batches > 1 ? matrix.batch_stride : 0, operation ? 1 : matrix.leading,
           operation ? matrix.leading : 1}};
}

// Batches may interleave, so this asks whether a shift by whole batches lands on the first.
bool batches_overlap(const View& c) {
  const int64_t columns = c.sizes[1], rows = c.sizes[2], leading = c.strides[1];
  for (int64_t batch = 1; batch < c.sizes[0]; ++batch) {
    const int64_t column = batch * c.strides[0] / leading, row = batch * c.strides[0] % leading;
    if (column >= columns) return false;
    if (row < rows || (leading - row < rows && column + 1 < columns)) return true;
  }
  return false;
}

// Only dense operands can be judged by their extent.
bool overlaps(const View& input, const View& c) {
  const auto is_dense = [](const View& view) {
    return bytes_spanned(view) <=
           static_cast<size_t>(view.sizes[0] * view.sizes[1] * view.sizes[2]) *
               (view.is_double ? 8 : 4);
  };
  const char *in = static_cast<char*>(input.data), *out = static_cast<char*>(c.data);
  return is_dense(input) && is_dense(c) && in < out + bytes_spanned(c) &&
         out < in + bytes_spanned(input);
}

int multiply(const char* function, bool is_double, void* opaque, int transa, int transb, int m,
             int n, int k, const void* alpha, Matrix a, Matrix b, const void* beta, Matrix c,
             int batches) {
  return blas_call(function, [&] {
    const Handle& handle = handle_of(opaque);
    require_current(handle, Handle::kName);
    Context& context = *handle.context;
    SIM_REQUIRE(m >= 0 && n >= 0 && k >= 0 && batches >= 0, Blas::kInvalidValue,
                "a size is negative: m %d, n %d, k %d, batches %d", m, n, k, batches);
    const View left = view_of("A", a, transa, m, k, batches, is_double);
    const View right = view_of("B", b, transb, k, n, batches, is_double);
    const View result = view_of("C", c, 0, m, n, batches, is_double);
    if (m == 0 || n == 0 || batches == 0) return;
    const int math = handle.math & ~kNoReducedPrecision;
    const Blend blend = {
        read_scalar(alpha, is_double, Blas::kInvalidValue),
        read_scalar(beta, is_double, Blas::kInvalidValue),
        !is_double && has_tf32(context) && (math == kTf32Math || math == kTensorOpMath),
        has_fault("wrong_gemm") ? kInjectedError : 0};
    require_operand(context, result, "C", Blas::kInvalidValue);
    SIM_REQUIRE(!batches_overlap(result), Blas::kInvalidValue, "the batches of C overlap");
    if (blend.alpha != 0 && k > 0) {
      require_operand(context, left, "A", Blas::kInvalidValue);
      require_operand(context, right, "B", Blas::kInvalidValue);
      SIM_REQUIRE(!overlaps(left, result) && !overlaps(right, result), Blas::kInvalidValue,
                  "C overlaps an input");
    }
    Queue& queue = queue_of(context, handle.stream);
    launch(queue, new Gemm(left, right, result, blend));
  });
}

}  // namespace

SIM_API int sim_cublasCreate_v2(void** result) {
  const auto create = [&] {
    SIM_REQUIRE(result, Blas::kInvalidValue, "the result pointer is null");
    Context* context = context_for_library();
    if (!context) fail(Blas::kNotInitialized);
    const int major = sim_caller->version / 1000;
    const int oldest = major >= 13 ? 75 : major == 12 ? 50 : 35;
    if (context->architecture < oldest || (major == 11 && context->architecture > 90)) {
      fail(Blas::kArchMismatch);
    }
    *result = add_object(new Handle, context);
  };
  return enter(__func__, create, static_cast<int>(Blas::kNotInitialized));
}

SIM_API int sim_cublasDestroy_v2(void* handle) {
  return blas_call(__func__, [&] {
    Context& context = *handle_of(handle).context;
    destroy_object(handle);
    synchronize(context);
  });
}

SIM_API int sim_cublasSetStream_v2(void* opaque, void* stream) {
  return blas_call(__func__, [&] {
    Handle& handle = handle_of(opaque);
    queue_of(*handle.context, stream);
    handle.stream = stream;
  });
}

SIM_API int sim_cublasSetMathMode(void* opaque, int mode) {
  return blas_call(__func__, [&] {
    Handle& handle = handle_of(opaque);
    SIM_REQUIRE(mode >= 0 && (mode & ~kNoReducedPrecision) <= kTf32Math, Blas::kInvalidValue,
                "unknown math mode %d", mode);
    handle.math = mode;
  });
}

// cuBLAS has version numbers of its own: CUDA 11.8 came with 11.11.3.
SIM_API int sim_cublasGetProperty(int property, int* value) {
  return blas_call(__func__, [&] {
    SIM_REQUIRE(value && property >= 0 && property <= 2, Blas::kInvalidValue,
                "null result, or unknown property %d", property);
    constexpr int kVersions[][3] = {{11, 11, 3}, {12, 9, 1}, {13, 0, 0}};
    *value = kVersions[sim_caller->version / 1000 - 11][property];
  });
}

SIM_API size_t sim_cublasGetCudartVersion() {
  const int injected = blas_call(__func__, [] {});
  return injected ? injected : sim_caller->cuda;
}

SIM_API int sim_cublasSgemm_v2(void* handle, int transa, int transb, int m, int n, int k,
                               const float* alpha, const float* a, int lda, const float* b, int ldb,
                               const float* beta, float* c, int ldc) {
  return multiply(__func__, false, handle, transa, transb, m, n, k, alpha, {a, lda}, {b, ldb}, beta,
                  {c, ldc}, 1);
}

SIM_API int sim_cublasDgemm_v2(void* handle, int transa, int transb, int m, int n, int k,
                               const double* alpha, const double* a, int lda, const double* b,
                               int ldb, const double* beta, double* c, int ldc) {
  return multiply(__func__, true, handle, transa, transb, m, n, k, alpha, {a, lda}, {b, ldb}, beta,
                  {c, ldc}, 1);
}

SIM_API int sim_cublasSgemmStridedBatched(void* handle, int transa, int transb, int m, int n, int k,
                                          const float* alpha, const float* a, int lda,
                                          long long stride_a, const float* b, int ldb,
                                          long long stride_b, const float* beta, float* c, int ldc,
                                          long long stride_c, int batches) {
  return multiply(__func__, false, handle, transa, transb, m, n, k, alpha, {a, lda, stride_a},
                  {b, ldb, stride_b}, beta, {c, ldc, stride_c}, batches);
}

SIM_API int sim_cublasDgemmStridedBatched(void* handle, int transa, int transb, int m, int n, int k,
                                          const double* alpha, const double* a, int lda,
                                          long long stride_a, const double* b, int ldb,
                                          long long stride_b, const double* beta, double* c,
                                          int ldc, long long stride_c, int batches) {
  return multiply(__func__, true, handle, transa, transb, m, n, k, alpha, {a, lda, stride_a},
                  {b, ldb, stride_b}, beta, {c, ldc, stride_c}, batches);
}

}  // namespace sim
