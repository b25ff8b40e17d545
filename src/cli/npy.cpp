#include "npy.h"

#include <fstream>
#include <random>
#include <string>
#include <string_view>

#include "check.h"

namespace tenon::cli {
namespace {

// NumPy's letter for the kind of a dtype is that which starts its name, as in "<f4" and "<u1".
std::string header_of(const tn_array_info& info) {
  std::string fields = std::string("{'descr': '<") + tn_dtype_name(info.dtype)[0] +
                       std::to_string(tn_dtype_size(info.dtype)) +
                       "', 'fortran_order': False, 'shape': (";
  for (int axis = 0; axis < info.rank; ++axis) fields += std::to_string(info.shape[axis]) + ", ";
  fields += ")}";

  constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
  constexpr size_t kAlignment = 64;
  while ((kMagic.size() + 2 + fields.size() + 1) % kAlignment != 0) fields += ' ';
  fields += '\n';
  return std::string(kMagic) + static_cast<char>(fields.size() % 256) +
         static_cast<char>(fields.size() / 256) + fields;
}

}  // namespace

void write_npy(const std::filesystem::path& path, tn_array array) {
  tn_array_info info;
  check(tn_array_describe(array, &info));
  if (info.dtype == TN_BFLOAT16) {
    const tn_arg args[] = {tn_arg_array(array), tn_arg_dtype(TN_FLOAT32)};
    check(tn_call("astype", 0, args, 2, &array, 1));
    info.dtype = TN_FLOAT32;
  }
  int64_t bytes = tn_dtype_size(info.dtype);
  for (int axis = 0; axis < info.rank; ++axis) bytes *= info.shape[axis];
  std::string elements(bytes, 0);
  check(tn_array_read(array, elements.data(), bytes));

  std::filesystem::path partial = path;
  partial += std::string(".") += std::to_string(std::random_device()()) + ".part";
  std::ofstream file(partial, std::ios::binary);
  file << header_of(info) << elements;
  file.close();
  std::error_code error;
  if (file) std::filesystem::rename(partial, path, error);
  if (file && !error) return;
  const std::string reason = error ? error.message() : std::generic_category().message(errno);
  std::filesystem::remove(partial, error);
  const std::u8string name = path.u8string();
  throw std::runtime_error("cannot write " + std::string(name.begin(), name.end()) + ": " + reason);
}

}  // namespace tenon::cli
