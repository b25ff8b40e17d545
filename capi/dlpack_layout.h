// The memory layout of DLPack 1.0's structs, so that building needs no header of that project.
#pragma once

#include <cstdint>

namespace tn::capi::dlpack {

inline constexpr uint32_t kMajorVersion = 1;

// The CPU reads pinned host memory as it does any other.
enum DeviceType : int32_t { kCpu = 1, kCudaHost = 3, kRocmHost = 11 };

enum TypeCode : uint8_t { kInt = 0, kUint = 1, kFloat = 2, kBfloat = 4, kComplex = 5, kBool = 6 };

enum Flags : uint64_t { kReadOnly = 1, kIsCopied = 2 };

// DLTensor
struct Description {
  void* data;
  int32_t device_type;
  int32_t device_index;
  int32_t rank;
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
  int64_t* shape;
  int64_t* strides;
  uint64_t byte_offset;
};

// DLManagedTensor
struct Legacy {
  Description description;
  void* context;
  void (*deleter)(Legacy* self);
};

// DLManagedTensorVersioned. Only the fields before `flags` are the same in every major version.
struct Versioned {
  uint32_t major_version;
  uint32_t minor_version;
  void* context;
  void (*deleter)(Versioned* self);
  uint64_t flags;
  Description description;
};

static_assert(sizeof(Description) == 48 && sizeof(Legacy) == 64 && sizeof(Versioned) == 80);

}  // namespace tn::capi::dlpack
