// The numbers in ONNX's schema, onnx.proto, and a checked way to read its messages.
#pragma once

#include <optional>

#include "base/function_ref.h"
#include "graph/array.h"

namespace tn::graph::onnx {

inline constexpr int kOldestOpset = 7;
inline constexpr int kNewestOpset = 29;

// A file that Tenon exported names this producer. Its stored values are all parameters, but for
// those whose names start with the prefix.
inline constexpr std::string_view kOwnProducer = "Tenon";
inline constexpr std::string_view kOwnConstantPrefix = "constant_";

// The fields of each message that Tenon reads or writes.
struct ModelProto {
  enum : uint32_t {
    kIrVersion = 1,
    kProducerName = 2,
    kProducerVersion = 3,
    kGraph = 7,
    kOpsetImport = 8,
    kMetadata = 14,
    kFunctions = 25,
  };
};
struct OpsetProto {
  enum : uint32_t { kDomain = 1, kVersion = 2 };
};
struct PairProto {
  enum : uint32_t { kKey = 1, kValue = 2 };
};
struct FunctionProto {
  enum : uint32_t {
    kName = 1,
    kInput = 4,
    kOutput = 5,
    kNode = 7,
    kOpsetImport = 9,
    kDomain = 10,
    kDefaultAttribute = 11,
    kOverload = 13,
  };
};
struct GraphProto {
  enum : uint32_t {
    kNode = 1,
    kName = 2,
    kInitializer = 5,
    kInput = 11,
    kOutput = 12,
    kValueInfo = 13,
    kSparseInitializer = 15,
  };
};
struct NodeProto {
  enum : uint32_t {
    kInput = 1,
    kOutput = 2,
    kName = 3,
    kOpType = 4,
    kAttribute = 5,
    kDomain = 7,
    kOverload = 8,
  };
};
struct AttributeProto {
  enum : uint32_t {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kTensor = 5,
    kGraph = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kType = 20,
    kReference = 21,
    kSparseTensor = 22,
  };
  // What kType holds.
  enum Type {
    kIsFloat = 1,
    kIsInt,
    kIsString,
    kIsTensor,
    kIsGraph,
    kIsFloats,
    kIsInts,
    kIsStrings
  };
};
struct TensorProto {
  enum : uint32_t {
    kDims = 1,
    kDataType = 2,
    kSegment = 3,
    kFloatData = 4,
    kInt32Data = 5,
    kStringData = 6,
    kInt64Data = 7,
    kName = 8,
    kRawData = 9,
    kDoubleData = 10,
    kUint64Data = 11,
    kExternalData = 13,
    kDataLocation = 14,
  };
};
struct ValueInfoProto {
  enum : uint32_t { kName = 1, kType = 2 };
};
struct TypeProto {
  enum : uint32_t { kTensor = 1, kSequence = 4, kMap = 5, kSparse = 8, kOptional = 9 };
};
struct TensorTypeProto {
  enum : uint32_t { kElementType = 1, kShape = 2 };
};
struct ShapeProto {
  enum : uint32_t { kDimension = 1 };
};
struct DimensionProto {
  enum : uint32_t { kValue = 1, kParam = 2 };
};

// ONNX's element types. The first gives nothing for one that Tenon lacks, and the second throws.
std::optional<DType> find_dtype(int64_t element_type);
DType dtype_of(int64_t element_type);
int32_t element_type_of(DType dtype);
// "the element type float8e5m2"
std::string describe_element_type(int64_t element_type);

// One field of a message. Reading it as a type that it does not have throws kIo.
class Field {
 public:
  uint32_t number = 0;
  std::string_view encoded;  // all of it, from its tag on

  int64_t integer() const;
  std::string_view bytes() const;
  // Repeated numbers may be packed into one field or not.
  void append_integers(IntList& list) const;
  // Appends the bytes of floats or doubles, which are `width` bytes each.
  void append_fixed(std::string& elements, int width) const;

 private:
  friend void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit);

  enum class Wire { kVarint, kFixed, kBytes };
  Wire wire_ = Wire::kVarint;
  int64_t integer_ = 0;
  std::string_view bytes_;
};

// Throws kIo if the message is damaged.
void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit);
// The last field of that number, or nothing or 0 if there is none.
std::string_view bytes_field(std::string_view message, uint32_t number);
int64_t integer_field(std::string_view message, uint32_t number);
std::vector<std::string_view> repeated_field(std::string_view message, uint32_t number);

}  // namespace tn::graph::onnx
