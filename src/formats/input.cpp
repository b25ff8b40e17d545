#include "formats/input.h"

#include <cerrno>
#include <fstream>

#include <algorithm>

namespace tn::formats {

void Reader::require_bytes(uint64_t count, std::string_view what) const {
  expect(count <= static_cast<uint64_t>(remaining()), "it is cut short or damaged: ", what,
         " takes ", count, " bytes, but only ", remaining(), " are left");
}

void Reader::read(std::span<char> bytes, std::string_view what) {
  // Windows and zlib count bytes in 32 bits.
  constexpr size_t kLongestRead = size_t{1} << 24;
  require_bytes(bytes.size(), what);
  for (size_t done = 0; done < bytes.size(); done += kLongestRead) {
    fill(bytes.subspan(done, std::min(kLongestRead, bytes.size() - done)));
  }
}

std::string Reader::read_text(uint64_t count, std::string_view what) {
  require_bytes(count, what);
  std::string content(count, '\0');
  read(content, what);
  return content;
}

void Input::seek(uint64_t position, std::string_view what) {
  expect(position <= static_cast<uint64_t>(size_), "it is cut short or damaged: ", what,
         " is said to be at byte ", position, " of ", size_);
  position_ = static_cast<int64_t>(position);
}

void Input::skip(uint64_t count, std::string_view what) {
  require_bytes(count, what);
  position_ += static_cast<int64_t>(count);
}

void Input::fill(std::span<char> bytes) {
  if (stream_position_ != position_) {
    stream_->clear();
    stream_->seekg(position_);
  }
  stream_position_ = -1;
  expect(stream_->read(bytes.data(), std::ssize(bytes)).good(), "reading failed at byte ",
         position_, ": the file has shrunk since it was opened, or the disk is at fault");
  position_ += std::ssize(bytes);
  stream_position_ = position_;
}

Input open_input(const Path& path, const char* usual_name) {
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  expect(!error, error.message());
  expect(!is_directory(status), "it is a folder; name a file in it, such as ", usual_name);
  // Opening a pipe could wait for ever.
  expect(is_regular_file(status), "it is a pipe or a device, not a file");
  errno = 0;
  auto stream = std::make_unique<std::ifstream>(path, std::ios::binary);
  // The open file is measured, as a save may have replaced the one at the path by now.
  const int64_t size = stream->seekg(0, std::ios::end).tellg();
  error.assign(errno != 0 ? errno : EIO, std::generic_category());
  expect(stream->seekg(0).good(), error.message());
  return Input(std::move(stream), size);
}

}  // namespace tn::formats
