// cuBLAS and cuDNN: known answers, and their rules.
#include <cmath>

#include "sim/checks/gpu.h"
#include "support/catch.h"

namespace sim::test {
namespace {

constexpr float kOne = 1, kZero = 0;
constexpr float kBeyondTf32 = 1 + 0x1p-12f;

struct Cublas : Gpu {
  Cublas() : handle(create("cublasCreate_v2")) { call("cublasSetStream_v2", handle, stream); }

  int gemm(int transa, int transb, int m, int n, int k, float* a, int lda, float* b, int ldb,
           float* c, int ldc, float beta = 0) const {
    return call("cublasSgemm_v2", handle, transa, transb, m, n, k, &kOne, a, lda, b, ldb, &beta, c,
                ldc);
  }

  Handle handle;
};

TEST_CASE_METHOD(Cublas, "GEMM is column-major") {
  float *a = upload({1, 2, 3, 4, 5, 6}), *b = upload({7, 8, 9, 10, 11, 12}), *c = allocate(4);
  CHECK(gemm(0, 0, 2, 2, 3, a, 2, b, 3, c, 2) == 0);
  CHECK(download(c, 4) == Floats{76, 100, 103, 136});
  CHECK(gemm(1, 1, 2, 2, 3, a, 3, b, 2, c, 2, -1) == 0);
  CHECK(download(c, 4) == Floats{58 - 76, 139 - 100, 64 - 103, 154 - 136});
}

TEST_CASE_METHOD(Cublas, "a batched GEMM of doubles matches its definition") {
  constexpr int m = 37, n = 3, k = 130, lda = 40;
  std::vector<double> a(lda * k), b(2 * k * n), expected(2 * m * n), actual(expected.size());
  for (size_t i = 0; i < a.size(); ++i) a[i] = static_cast<double>(i * 7 % 11);
  for (size_t i = 0; i < b.size(); ++i) b[i] = static_cast<double>(i * 5 % 13);
  for (int at = 0; at < 2 * m * n; ++at) {
    for (int l = 0; l < k; ++l) expected[at] += 2 * a[l * lda + at % m] * b[at / m * k + l];
  }
  float *on_a = allocate(2 * a.size()), *on_b = allocate(2 * b.size()),
        *on_c = allocate(2 * actual.size());
  call("cuMemcpyHtoDAsync_v2", on_a, a.data(), 8 * a.size(), stream);
  call("cuMemcpyHtoDAsync_v2", on_b, b.data(), 8 * b.size(), stream);
  const auto gemm = [&](long long stride_c) {
    const double alpha = 2, beta = 0;
    return call("cublasDgemmStridedBatched", handle, 0, 0, m, n, k, &alpha, on_a, lda, 0LL, on_b, k,
                1LL * k * n, &beta, on_c, m, stride_c, 2);
  };
  CHECK(gemm(m * n - 1) == 7);
  CHECK(gemm(m * n) == 0);
  call("cuMemcpyDtoHAsync_v2", actual.data(), on_c, 8 * actual.size(), stream);
  CHECK(synchronize() == 0);
  CHECK(actual == expected);
}

TEST_CASE_METHOD(Cublas, "GEMM checks its leading dimensions, buffers and context") {
  float *a = allocate(6), *b = allocate(12), *c = allocate(8);
  CHECK(gemm(0, 0, 2, 4, 3, a, 2, b, 3, c, 2) == 0);
  CHECK(gemm(0, 0, 2, 4, 3, a, 3, b, 2, c, 2) == 7);
  CHECK(gemm(1, 0, 2, 4, 3, a, 2, b, 3, c, 2) == 7);
  CHECK(gemm(0, 0, 2, 4, 3, a, 2, b, 4, c, 2) == 7);
  CHECK(gemm(0, 0, 2, 4, 3, a, 2, b, 3, c + 1, 2) == 7);
  CHECK(gemm(0, 0, 2, 4, 3, a, 2, b, 3, b, 2) == 7);
  call("cuCtxSetCurrent", contexts[1]);
  CHECK(gemm(0, 0, 2, 4, 3, a, 2, b, 3, c, 2) == 13);
}

TEST_CASE_METHOD(Cublas, "GEMM uses TF32 only when asked, and can be made wrong") {
  float *a = upload({kBeyondTf32}), *b = upload({1}), *c = allocate(3);
  gemm(0, 0, 1, 1, 1, a, 1, b, 1, c, 1);
  call("cublasSetMathMode", handle, 3);
  gemm(0, 0, 1, 1, 1, a, 1, b, 1, c + 1, 1);
  set_fault("wrong_gemm");
  gemm(0, 0, 1, 1, 1, a, 1, b, 1, c + 2, 1);
  CHECK(download(c, 3) == Floats{kBeyondTf32, 1, 1.25});
}

using Sizes = std::vector<int>;

struct Performance {
  int algorithm, status;
  float time;
  size_t memory;
  int determinism, math, reserved[3];
};

struct Cudnn : Gpu {
  static constexpr size_t kWorkspace = 8192;

  Cudnn() : handle(create("cudnnCreate")), workspace(upload(Floats(kWorkspace / 4))) {
    call("cudnnSetStream", handle, stream);
  }
  ~Cudnn() {
    call("cudnnDestroyTensorDescriptor", x);
    call("cudnnDestroyTensorDescriptor", y);
    call("cudnnDestroyFilterDescriptor", w);
    call("cudnnDestroyConvolutionDescriptor", convolution);
  }

  static void set_packed(Handle tensor, const Sizes& sizes) {
    Sizes strides(sizes.size(), 1);
    for (size_t axis = sizes.size() - 1; axis > 0; --axis)
      strides[axis - 1] = strides[axis] * sizes[axis];
    succeed(call("cudnnSetTensorNdDescriptor", tensor, 0, static_cast<int>(sizes.size()),
                 sizes.data(), strides.data()),
            "tensor");
  }

  // Returns the sizes of the output.
  Sizes describe(const Sizes& input, const Sizes& filter, const Sizes& padding = {0, 0},
                 const Sizes& stride = {1, 1}, const Sizes& dilation = {1, 1}, int mode = 1) const {
    const int rank = static_cast<int>(input.size());
    set_packed(x, input);
    call("cudnnSetFilterNdDescriptor", w, 0, 0, rank, filter.data());
    call("cudnnSetConvolutionNdDescriptor", convolution, rank - 2, padding.data(), stride.data(),
         dilation.data(), mode, 0);
    call("cudnnSetConvolutionGroupCount", convolution, input[1] / filter[1]);
    Sizes output(rank);
    succeed(call("cudnnGetConvolutionNdForwardOutputDim", convolution, x, w, rank, output.data()),
            "output");
    set_packed(y, output);
    return output;
  }

  int forward(float* in, float* weights, float* out, size_t room = kWorkspace) const {
    return call("cudnnConvolutionForward", handle, &kOne, x, in, w, weights, convolution, 1,
                workspace, room, &kZero, y, out);
  }
  int backward_data(float* dx, float* weights, float* dy, int algorithm = 1) const {
    return call("cudnnConvolutionBackwardData", handle, &kOne, w, weights, y, dy, convolution,
                algorithm, workspace, kWorkspace, &kZero, x, dx);
  }
  int backward_filter(float* in, float* dw, float* dy) const {
    return call("cudnnConvolutionBackwardFilter", handle, &kOne, x, in, y, dy, convolution, 1,
                workspace, kWorkspace, &kZero, w, dw);
  }

  Handle handle;
  float* workspace;
  Handle x = create("cudnnCreateTensorDescriptor"), y = create("cudnnCreateTensorDescriptor");
  Handle w = create("cudnnCreateFilterDescriptor");
  Handle convolution = create("cudnnCreateConvolutionDescriptor");
};

TEST_CASE_METHOD(Cudnn, "a small convolution has its known answers") {
  float *in = upload({1, 2, 3, 4, 5, 6, 7, 8, 9}), *weights = upload({1, 2, 3, 4}),
        *out = allocate(4);
  CHECK(describe({1, 1, 3, 3}, {1, 1, 2, 2}) == Sizes{1, 1, 2, 2});
  CHECK(forward(in, weights, out) == 0);
  CHECK(download(out, 4) == Floats{37, 47, 67, 77});
  CHECK(std::isnan(download(workspace, 1)[0]));
  describe({1, 1, 3, 3}, {1, 1, 2, 2}, {0, 0}, {1, 1}, {1, 1}, 0);
  CHECK(forward(in, weights, out) == 0);
  CHECK(download(out, 4) == Floats{23, 33, 53, 63});
}

Floats small_integers(int size, int step) {
  Floats values(size);
  for (int i = 0; i < size; ++i) values[i] = static_cast<float>(i * step % 11 - 5);
  return values;
}

TEST_CASE_METHOD(Cudnn, "all three passes match the definition, in 3-D with groups and dilation") {
  REQUIRE(describe({2, 4, 3, 5, 6}, {6, 2, 2, 3, 2}, {1, 1, 0}, {1, 2, 1}, {2, 1, 3}) ==
          Sizes{2, 6, 3, 3, 3});
  const Floats in = small_integers(720, 3), weights = small_integers(144, 7),
               dy = small_integers(324, 5);
  Floats out(dy.size()), dx(in.size()), dw(weights.size());
  for (int o = 0; o < 324; ++o) {
    const int image = o / 162, filter = o / 27 % 6;
    for (int tap = 0; tap < 24; ++tap) {
      const int channel = filter / 3 * 2 + tap / 12, depth = o / 9 % 3 - 1 + tap / 6 % 2 * 2;
      const int row = o / 3 % 3 * 2 - 1 + tap / 2 % 3, column = o % 3 + tap % 2 * 3;
      if (depth < 0 || depth >= 3 || row < 0 || row >= 5) continue;
      const int i = (((image * 4 + channel) * 3 + depth) * 5 + row) * 6 + column;
      out[o] += in[i] * weights[filter * 24 + tap];
      dx[i] += dy[o] * weights[filter * 24 + tap];
      dw[filter * 24 + tap] += dy[o] * in[i];
    }
  }
  float* result = allocate(720);
  CHECK(forward(upload(in), upload(weights), result) == 0);
  CHECK(download(result, out.size()) == out);
  CHECK(backward_data(result, upload(weights), upload(dy)) == 0);
  CHECK(download(result, dx.size()) == dx);
  CHECK(backward_filter(upload(in), result, upload(dy)) == 0);
  CHECK(download(result, dw.size()) == dw);
}

TEST_CASE_METHOD(Cudnn, "a convolution checks its shapes, buffers and workspace") {
  describe({1, 1, 3, 3}, {1, 1, 2, 2});
  float *in = allocate(9), *weights = allocate(4), *out = allocate(9);
  size_t needed = 0;
  CHECK(call("cudnnGetConvolutionForwardWorkspaceSize", handle, x, w, convolution, y, 1, &needed) ==
        0);
  CHECK(forward(in, weights, out, needed) == 0);
  CHECK(forward(in, weights, out, needed - 1) == 2000);
  CHECK(forward(in + 1, weights, out) == 2000);
  CHECK(call("cudnnGetConvolutionBackwardDataWorkspaceSize", handle, y, w, convolution, x, 1,
             &needed) == 2000);
  set_fault("cudnn_declines");
  CHECK(forward(in, weights, out) == 3000);
  set_packed(y, {1, 1, 3, 3});
  CHECK(forward(in, weights, out) == 2000);
}

TEST_CASE_METHOD(Cudnn, "a convolution uses TF32 unless told not to, and can be made wrong") {
  describe({1, 1, 1, 1}, {1, 1, 1, 1});
  float *in = upload({kBeyondTf32}), *one = upload({1}), *out = allocate(3);
  forward(in, one, out);
  call("cudnnSetConvolutionMathType", convolution, 3);
  forward(in, one, out + 1);
  set_fault("wrong_convolution");
  forward(one, one, out + 2);
  CHECK(download(out, 3) == Floats{1, kBeyondTf32, 1.25});
}

TEST_CASE_METHOD(Cudnn, "the first algorithm listed is not deterministic, and the second fails") {
  describe({1, 1, 1, 1}, {1, 1, 1, 1});
  Performance listed[8];
  int size = 0;
  CHECK(call("cudnnGetConvolutionBackwardFilterAlgorithm_v7", handle, x, y, convolution, w, 8,
             &size, listed) == 0);
  CHECK(size == 7);
  CHECK(listed[0].determinism == 0);
  CHECK(call("cudnnGetConvolutionBackwardDataAlgorithm_v7", handle, w, y, convolution, x, 2, &size,
             listed) == 0);
  CHECK(size == 2);
  CHECK(listed[0].determinism == 0);
  CHECK(listed[1].status == 3000);
  float *one = upload({1}), *dx = allocate(2);
  CHECK(backward_data(dx, one, one, listed[1].algorithm) == 3000);
  CHECK(backward_data(dx, one, one, listed[0].algorithm) == 0);
  CHECK(backward_data(dx + 1, one, one, listed[0].algorithm) == 0);
  const Floats results = download(dx, 2);
  CHECK(results[0] != results[1]);
  CHECK(std::abs(results[0] - results[1]) < 1e-6);
}

}  // namespace
}  // namespace sim::test
