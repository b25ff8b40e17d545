// Tells formats apart by their first bytes.
#pragma once

#include "formats/contents.h"

namespace tn::formats {

// Reads the headers in whichever format the file has, or says what the file is instead.
Contents read_contents(Input& input);

// The first bytes of a file, which is what the functions below take.
inline constexpr int64_t kSniffedBytes = 512;
std::string read_start(Input& input);

bool is_weight_file(std::string_view start);
bool is_json(std::string_view start);
bool is_onnx(std::string_view start);
// Throws, and says what to do, if it is of a kind that people often mistake for a model.
void refuse_foreigner(std::string_view start);

}  // namespace tn::formats
