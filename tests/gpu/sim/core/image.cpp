#include "sim/core/image.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "sim/core/settings.h"
#include "sim/core/status.h"

namespace sim {
namespace {

constexpr std::string_view kMagic = "\177ELF sim";
constexpr std::string_view kPtxOpening = "// Simulated PTX\n";
constexpr std::string_view kPtxPayload = "\n// cubin ";
constexpr uint64_t kMaxSize = uint64_t{64} << 20;

struct Header {
  char magic[8];
  uint64_t checksum;  // of all that follows it
  uint64_t size;      // with this header
  int architecture, toolkit;
};

uint64_t checksum_of(std::string_view cubin) {
  return std::hash<std::string_view>()(cubin.substr(offsetof(Header, size)));
}

// A truncated cubin claims more bytes than its buffer has, so the kernel does the reading.
std::string read_at_most(const char* data, size_t size) {
  std::string bytes(size, '\0');
  const iovec to = {bytes.data(), size}, from = {const_cast<char*>(data), size};
  if (syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0) < 0 && errno != EFAULT) {
    bytes.assign(data, size);
  }
  return bytes;
}

Image read_cubin(const char* data) {
  Header header;
  std::memcpy(&header, read_at_most(data, sizeof header).data(), sizeof header);
  Image image;
  if (header.size > kMaxSize || !from_cubin(read_at_most(data, header.size), image)) {
    fail(Cu::kInvalidImage);
  }
  return image;
}

Image read_ptx(std::string_view text) {
  const size_t payload = text.find(kPtxPayload);
  if (payload == std::string::npos) fail(Cu::kInvalidPtx);
  std::string bytes;
  for (size_t at = payload + kPtxPayload.size(); at + 1 < text.size(); at += 2) {
    bytes += static_cast<char>((text[at] - 'a') * 16 + text[at + 1] - 'a');
  }
  Image image;
  if (!from_cubin(bytes, image) || to_ptx(image) != text) fail(Cu::kInvalidPtx);
  return image;
}

}  // namespace

std::string to_cubin(const Image& image) {
  Header header = {{}, 0, sizeof header + image.object.size(), image.architecture, image.toolkit};
  kMagic.copy(header.magic, sizeof header.magic);
  std::string bytes = std::string(reinterpret_cast<char*>(&header), sizeof header) + image.object;
  header.checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &header, sizeof header);
  return bytes;
}

std::string to_ptx(const Image& image) {
  std::string text(kPtxOpening);
  text += image.toolkit >= 13000   ? ".version 9.0"
          : image.toolkit >= 12000 ? ".version 8.8"
                                   : ".version 7.8";
  text += "\n.target sm_" + std::to_string(image.architecture);
  text += kPtxPayload;
  for (const unsigned char byte : to_cubin(image)) {
    text += static_cast<char>('a' + byte / 16);
    text += static_cast<char>('a' + byte % 16);
  }
  return text + '\n';
}

bool from_cubin(const std::string& bytes, Image& image) {
  Header header;
  if (bytes.size() < sizeof header || !bytes.starts_with(kMagic)) return false;
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.size != bytes.size() || header.checksum != checksum_of(bytes)) return false;
  image = {header.architecture, header.toolkit, bytes.substr(sizeof header)};
  return true;
}

std::string object_for_card(const char* data, int architecture) {
  if (read_at_most(data, kPtxOpening.size()) == kPtxOpening) {
    const Image image = read_ptx(data);
    if (image.toolkit > settings().driver) fail(Cu::kUnsupportedPtxVersion);
    if (image.architecture > architecture) fail(Cu::kInvalidPtx);
    return image.object;
  }
  const Image image = read_cubin(data);
  if (image.toolkit / 1000 > settings().driver / 1000) fail(Cu::kInvalidImage);
  if (image.architecture / 10 != architecture / 10 || image.architecture > architecture) {
    fail(Cu::kNoBinaryForGpu);
  }
  return image.object;
}

}  // namespace sim
