// Turns a program's source into code for one card.
#pragma once

#include "cuda/device/libraries.h"

namespace tn::cuda {

struct Target {
  int architecture;
  bool is_ptx;  // the driver finishes the compilation
};

// "sm_80" or "compute_80"
void append_text(std::string& out, const Target& target);

// A cubin for the card or else for an earlier one of its generation. For a card that is newer than
// NVRTC, PTX, if the driver is new enough to read it. Otherwise nothing.
std::optional<Target> target_for(int card_architecture, const Nvrtc& nvrtc, Version driver);

// Everything but the source that decides what compile() gives.
std::string compilation_settings(const Nvrtc& nvrtc, const Target& target);

// Throws kDeviceFailure with NVRTC's log.
std::string compile(const Nvrtc& nvrtc, const Target& target, const std::string& name,
                    const std::string& source);

}  // namespace tn::cuda
