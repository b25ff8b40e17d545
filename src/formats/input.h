// A file whose every read is checked against its size.
#pragma once

#include <bit>
#include <istream>
#include <memory>
#include <span>

#include "base/error.h"
#include "base/files.h"

namespace tn::formats {

static_assert(std::endian::native == std::endian::little, "the formats are read in place");

// Refuses a file that breaks its format or a limit. WeightFile adds the file's name.
template <class... Parts>
void expect(bool condition, const Parts&... parts) {
  if (!condition) [[unlikely]] {
    fail(ErrorKind::kIo, parts...);
  }
}

// Bytes that are read in order. `what` names the part being read, for when it is not all there.
class Reader {
 public:
  virtual ~Reader() = default;
  virtual int64_t remaining() const = 0;

  void require_bytes(uint64_t count, std::string_view what) const;
  void read(std::span<char> bytes, std::string_view what);
  std::string read_text(uint64_t count, std::string_view what);

  // A little-endian integer.
  template <class T>
  T read_number(std::string_view what) {
    T number{};
    read({reinterpret_cast<char*>(&number), sizeof number}, what);
    return number;
  }

 private:
  // Never asked for more than remains.
  virtual void fill(std::span<char> bytes) = 0;
};

class Input final : public Reader {
 public:
  Input(std::unique_ptr<std::istream> stream, int64_t size)
      : stream_(std::move(stream)), size_(size) {}

  int64_t size() const { return size_; }
  int64_t position() const { return position_; }
  int64_t remaining() const override { return size_ - position_; }

  void seek(uint64_t position, std::string_view what);
  void skip(uint64_t count, std::string_view what);

 private:
  void fill(std::span<char> bytes) override;

  std::unique_ptr<std::istream> stream_;
  int64_t size_;
  int64_t position_ = 0;
  // Where the stream is, or -1 after a failure. Seeking drops its buffer, so it is done lazily.
  int64_t stream_position_ = 0;
};

// Someone who names a folder is told to name a file such as `usual_name`.
Input open_input(const Path& path, const char* usual_name);

}  // namespace tn::formats
