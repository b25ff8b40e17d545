#include "cuda/search/advice.h"

#include <algorithm>

#include "base/text.h"
#include "cuda/search/places.h"

namespace tn::cuda {
namespace {

// The oldest architecture of CUDA 11, 12 and 13.
constexpr int kOldestOf11 = 35;
constexpr int kOldestOf12 = 50;
constexpr int kOldestOf13 = 75;
// It came with CUDA 12.8 and cuDNN 9.7.
constexpr int kBlackwell = 100;
constexpr Version kFirstCudnnForBlackwell{9, 7, 0};
constexpr Version kFirstCudnnFrom75{9, 11, 0};

std::string capability(int architecture) { return text(architecture / 10, ".", architecture % 10); }

int oldest_architecture(const Machine* machine) {
  if (machine == nullptr) return kOldestOf13;
  return std::ranges::min(machine->cards, {}, &Card::architecture).architecture;
}

std::string cudnn_wheel(int cuda_major, int architecture) {
  if (cuda_major == 12 && architecture < kOldestOf13) return "\"nvidia-cudnn-cu12<9.11\"";
  return text("nvidia-cudnn-cu", cuda_major);
}

}  // namespace

std::string describe(const Card& card) {
  return text(printable(card.name), " (compute capability ", capability(card.architecture), ")");
}

std::string how_to_get_toolkit(const Machine* machine, const Card* card) {
  const int architecture = card != nullptr ? card->architecture : oldest_architecture(machine);
  if (architecture < kOldestOf11) {
    return text("use the CPU, or a card of compute capability ", capability(kOldestOf11),
                " or more");
  }
  if (is_jetson()) {
    return "run `sudo apt install nvidia-jetpack`, of JetPack 5 or later, or put the folder of its "
           "CUDA in TENON_CUDA_PATH";
  }
  int major = architecture < kOldestOf12   ? 11
              : architecture < kOldestOf13 ? 12
                                           : kNewestToolkitMajor;
  major = std::min(major, machine != nullptr ? machine->version.major : 12);
  if (major == 11 && architecture >= kBlackwell) return "update the NVIDIA driver, to 570 at least";
  const std::string wheels =
      major == kNewestToolkitMajor
          ? text("\"nvidia-cuda-nvrtc==", major, ".*\" \"nvidia-cublas==", major, ".*\"")
          : text("nvidia-cuda-nvrtc-cu", major, " nvidia-cublas-cu", major);
  return text("run `pip install --upgrade ", wheels,
              architecture < kOldestOf12 ? "" : " " + cudnn_wheel(major, architecture),
              "`, or put the folder of CUDA ", major == 11 ? "11.2 to 11.8" : text(major),
              " in TENON_CUDA_PATH");
}

std::string how_to_get_cudnn(int cuda_major, const Machine* machine) {
  if (is_jetson()) return "`sudo apt install nvidia-jetpack` installs one that suits";
  return text("`pip install --upgrade ", cudnn_wheel(cuda_major, oldest_architecture(machine)),
              "` installs one that suits");
}

std::string why_cudnn_cannot_serve(Version cudnn, const Card& card) {
  const int oldest = cudnn >= kFirstCudnnFrom75 ? kOldestOf13
                     : cudnn.major >= 9         ? kOldestOf12
                                                : kOldestOf11;
  if (card.architecture < oldest) {
    return text("cuDNN ", cudnn, " needs compute capability ", capability(oldest), ", and so not ",
                describe(card));
  }
  if (card.architecture >= kBlackwell && cudnn < kFirstCudnnForBlackwell) {
    return text("cuDNN ", cudnn, " is older than ", describe(card), ", which needs 9.7");
  }
  return "";
}

Problem unsupported_card(const Machine& machine, const Card& card, const Nvrtc& nvrtc) {
  const bool is_old = card.architecture < nvrtc.architectures.front();
  return {is_old ? "card_too_old" : "card_too_new",
          text(describe(card), " is too ", is_old ? "old" : "new", " for CUDA ", nvrtc.version),
          text(shown(nvrtc.path), " compiles for ", capability(nvrtc.architectures.front()), " to ",
               capability(nvrtc.architectures.back())),
          how_to_get_toolkit(&machine, &card)};
}

}  // namespace tn::cuda
