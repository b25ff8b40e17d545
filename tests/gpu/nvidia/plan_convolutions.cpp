// Has a real cuDNN 9 plan ResNet-50's convolutions and BERT's attention from the back end's own
// descriptors. No card is needed, since cuDNN can plan for a description of one.
#include <cstdio>
#include <set>

#include "cuda/device/convolution_graph.h"
#include "cuda/device/cudnn_attention.h"
#include "cuda/device/workspace.h"
#include "diagnostics/known_answers.h"

namespace tn::cuda {
namespace {

constexpr int kDeviceKind = 38;
constexpr int kDeviceAsJson = 2702;
constexpr int kOfCharacters = 24;
constexpr int64_t kBatch = 64;

struct Model {
  const char* name;
  int architecture;
  int multiprocessors;
  int threads;  // of a multiprocessor, as are the next two
  int blocks;
  int shared_kib;
  int64_t gib;
  int cache_mib;
  int clock_mhz;
  int memory_mhz;
  int bus_bits;

  std::string json() const {
    return text(
        R"({"deviceName":")", name, R"(","deviceVer":)", architecture * 10,
        R"(,"driverVer":13000,"cudaDeviceId":0,"pciDeviceId":0,"multiProcessorCount":)",
        multiprocessors, R"(,"warpSize":32,"maxGridSize":[2147483647,65535,65535])",
        R"(,"maxBlockSize":[1024,1024,64],"maxThreadsPerBlock":1024,"maxThreadsPerSM":)", threads,
        R"(,"maxCtasPerSM":)", blocks, R"(,"regsPerBlock":65536,"maxRegistersPerSM":65536)",
        R"(,"maxSharedMemoryPerBlock":49152,"maxSharedMemoryPerBlockOptin":)", shared_kib * 1024,
        R"(,"reservedSharedMemoryPerBlock":)", architecture >= 80 ? 1024 : 0,
        R"(,"totalGlobalMem":)", gib << 30, R"(,"l2CacheSize":)", cache_mib << 20,
        R"(,"smClockRateKHz":)", clock_mhz * 1000, R"(,"memClockRateKHz":)", memory_mhz * 1000,
        R"(,"memoryBusWidth":)", bus_bits, R"(,"isTccDriver":0,"supportCoopLaunch":1})");
  }
};

constexpr std::array<Model, 3> kModels{{
    {"Tesla T4", 75, 40, 1024, 16, 64, 15, 4, 1590, 5001, 256},
    {"NVIDIA GeForce RTX 4090", 89, 128, 1536, 24, 99, 24, 72, 2520, 10501, 384},
    {"NVIDIA H100 80GB HBM3", 90, 132, 2048, 32, 227, 79, 50, 1980, 2619, 5120},
}};

// Channels, side, filters, window and stride.
using Layer = std::array<int64_t, 5>;

// With a unit's stride in its first convolution, as in DJL, and in its second, as in torchvision.
std::set<Layer> resnet50_layers() {
  std::set<Layer> layers{{3, 224, 64, 7, 2}};
  int64_t channels = 64;
  int64_t side = 56;
  for (int64_t width = 64; width <= 512; width *= 2) {
    const int64_t stride = width == 64 ? 1 : 2;
    const int64_t after = side / stride;
    layers.insert({{channels, side, width, 1, stride},
                   {channels, side, width, 1, 1},
                   {width, side, width, 3, stride},
                   {width, after, width, 3, 1},
                   {width, after, 4 * width, 1, 1},
                   {channels, side, 4 * width, 1, stride},
                   {4 * width, after, width, 1, 1}});
    channels = 4 * width;
    side = after;
  }
  return layers;
}

GraphPlan plan(const Cudnn& cudnn, const GraphTarget& target, const Layer& layer,
               ConvolutionPass pass, DType dtype) {
  const auto [channels, side, filters, size, stride] = layer;
  const Window window{{size, size}, {stride, stride}, {size / 2, size / 2}, {1, 1}};
  try {
    const auto geometry = ConvolutionGeometry::of(
        dtype, {kBatch, channels, side, side}, {filters, channels, size, size},
        {kBatch, filters, side / stride, side / stride}, window, true);
    if (!geometry) fail(ErrorKind::kInternal, "it has no geometry");
    GraphPlan made = plan_convolution(cudnn, target, pass, *geometry);
    if (made.has_note(cudnn::kVaries)) fail(ErrorKind::kInternal, "its engine varies");
    if (dtype == DType::kFloat16 && !made.has_note(cudnn::kUsesTensorCores)) {
      fail(ErrorKind::kInternal, "its engine uses no tensor cores");
    }
    return made;
  } catch (const Error& error) {
    fail(ErrorKind::kInternal, "pass ", static_cast<int>(pass), " of the ", dtype, " layer ",
         Dims(layer), ": ", error.what());
  }
}

// Of BERT-base on 32 x 512 tokens, and of the self-test.
void plan_attentions(const Cudnn& cudnn, const GraphTarget& target, const Model& model,
                     DType dtype) {
  const auto [batch, heads, key_heads, steps, width] = kAttentionTrial;
  for (const bool is_gradient : {false, true}) {
    std::string outcome;
    try {
      plan_attention(cudnn, target,
                     {dtype, batch, heads, key_heads, steps, steps, width, true, is_gradient});
      const GraphPlan made =
          plan_attention(cudnn, target, {dtype, 32, 12, 12, 512, 512, 64, true, is_gradient});
      outcome = text("planned, with a workspace of ", made.workspace() >> 20, " MiB");
    } catch (const Error& refusal) {
      outcome = text("declined: ", refusal.what());
    }
    std::puts(
        text(model.name, ", ", dtype, is_gradient ? " attention gradient " : " attention ", outcome)
            .c_str());
  }
}

void plan_for(const Cudnn& cudnn, const Model& model) {
  const GraphDescriptor device(cudnn, kDeviceKind);
  const std::string json = model.json();
  device.set(kDeviceAsJson, kOfCharacters, std::ssize(json), json.c_str());
  device.finalize();
  const GraphTarget target{nullptr, device.get(), Workspace::cap_for(model.gib << 30)};
  for (const DType dtype : {DType::kFloat16, DType::kBfloat16, DType::kFloat32}) {
    if (dtype != DType::kFloat16 && model.architecture < 80) continue;
    int plans = 0;
    int on_tensor_cores = 0;
    size_t workspace = 0;
    for (const Layer& layer : resnet50_layers()) {
      for (const ConvolutionPass pass :
           {ConvolutionPass::kForward, ConvolutionPass::kGradX, ConvolutionPass::kGradWeight}) {
        const GraphPlan made = plan(cudnn, target, layer, pass, dtype);
        workspace = std::max(workspace, made.workspace());
        if (made.has_note(cudnn::kUsesTensorCores)) ++on_tensor_cores;
        ++plans;
      }
    }
    std::puts(text(model.name, ", ", dtype, ": ", plans, " plans, ", on_tensor_cores,
                   " on tensor cores, with a workspace of ", static_cast<int64_t>(workspace >> 20),
                   " MiB")
                  .c_str());
    if (dtype != DType::kFloat32) plan_attentions(cudnn, target, model, dtype);
  }
}

}  // namespace
}  // namespace tn::cuda

int main(int count, char** arguments) try {
  if (count < 2) {
    std::puts("usage: tenon_plan_convolutions [NEEDED_LIBRARY...] CUDNN");
    return 2;
  }
  std::vector<tn::SharedLibrary> libraries;
  for (int i = 1; i < count; ++i) libraries.emplace_back(tn::to_path(arguments[i]));
  const tn::cuda::Cudnn cudnn(libraries.back());
  for (const tn::cuda::Model& model : tn::cuda::kModels) tn::cuda::plan_for(cudnn, model);
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
