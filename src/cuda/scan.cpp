// Running sums, products and extremes.
#include "array/families/scan.h"
#include "array/compute.h"
#include "cuda/cuda_backend.h"
#include "cuda/device/plans.h"

namespace tn::cuda {
namespace {

const KernelFile kScanFile("scan", kComputeTypes, kMin + 1);

// The chunks' totals are scanned in the same way, in place, until one chunk holds them.
void scan_lines(Launcher& launcher, const Program& program, const Tensor& out, const Tensor& in,
                const Dims& outer_length_inner, bool of_states) {
  Dims shape = outer_length_inner;
  const int64_t length = shape[1];
  shape[1] = divide_up(length, kScanChunk);
  ScanParams params{out.data(), in.data(),         nullptr,           element_count(shape),
                    length,     divisor(shape[2]), divisor(shape[1]), of_states ? 1 : 0};
  Tensor totals;
  if (shape[1] > 1) {
    totals = empty({params.count, kScanStateBytes}, DType::kUint8, in.backend());
    params.totals = totals.data();
    launcher.launch(program, "scan_totals", Grid::over(params.count), params);
    scan_lines(launcher, program, totals, totals, shape, true);
  }
  launcher.launch(program, "scan_chunks", Grid::over(params.count), params);
}

Tensor run_scan(CudaBackend& device, const family::Scan& call) {
  const Tensor& x = call.x;
  const int64_t length = x.shape[call.axis];
  if (length == 1) return x;
  const Tensor source = x.is_dense() ? x : clone(x);
  Tensor out = empty_like(source);
  const int64_t inner = source.strides[call.axis];
  scan_lines(device.launcher(), kScanFile.program(x.dtype, static_cast<int>(call.reduction)), out,
             source, {x.size() / (length * inner), length, inner}, false);
  return out;
}

const Registration<run_scan> kScanKernel;

}  // namespace
}  // namespace tn::cuda
