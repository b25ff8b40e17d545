// The simulator's cubin and PTX. Both carry a shared object for the host.
#pragma once

#include <string>

namespace sim {

struct Image {
  int architecture;
  int toolkit;
  std::string object;
};

std::string to_cubin(const Image& image);
std::string to_ptx(const Image& image);

// False if the bytes are not a whole, undamaged cubin.
bool from_cubin(const std::string& bytes, Image& image);

// The shared object in a cubin or PTX. Throws what the driver says if this card cannot run it.
std::string object_for_card(const char* data, int architecture);

}  // namespace sim
