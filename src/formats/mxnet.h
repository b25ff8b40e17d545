// MXNet's list of arrays, as mxnet.nd.save, checkpoints and Gluon write it.
#pragma once

#include "formats/contents.h"

namespace tn::formats {

// The number 0x112, and a reserved 0.
inline constexpr std::string_view kMxnetMagic{"\x12\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0", 16};

Contents read_mxnet(Input& input);

// MXNet's number for the type, if it has one.
std::optional<int32_t> mxnet_type_flag(DType dtype);

// A file is these parts in order, with each array's bytes after its header. MXNet reads a file
// that has NumPy's shapes only in its NumPy mode, and any other only outside it.
std::string mxnet_list_header(size_t count);
std::string mxnet_array_header(DType dtype, const Dims& shape, bool has_numpy_shapes);
std::string mxnet_names(std::span<const std::string> names);

}  // namespace tn::formats
