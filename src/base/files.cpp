#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <io.h>
#include <windows.h>
#else
#include <sys/resource.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <fstream>

#include "base/error.h"

namespace tn {
namespace {

[[noreturn]] void throw_errno() {
  throw std::system_error(errno != 0 ? errno : EIO, std::generic_category());
}

#ifdef _WIN32

// MinGW's std::filesystem knows nothing of links.
Path follow_links(const Path& path) {
  const HANDLE file = CreateFileW(path.c_str(), 0, 0, nullptr, OPEN_EXISTING, 0, nullptr);
  if (file == INVALID_HANDLE_VALUE) return path;
  std::wstring target(32768, L'\0');
  const DWORD length =
      GetFinalPathNameByHandleW(file, target.data(), static_cast<DWORD>(target.size()), 0);
  CloseHandle(file);
  return length > 0 && length < target.size() ? Path(target.substr(0, length)) : path;
}

std::FILE* open_existing(const Path& path) { return _wfopen(path.c_str(), L"wb"); }

std::FILE* create_successor(const Path& path, const Path& /*predecessor*/) {
  const int file =
      _wopen(path.c_str(), _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY | _O_NOINHERIT, _S_IWRITE);
  return file < 0 ? nullptr : _fdopen(file, "wb");
}

bool sync_to_disk(std::FILE* file) { return _commit(_fileno(file)) == 0; }

uint64_t file_size_limit() { return UINT64_MAX; }

int64_t process_id() { return GetCurrentProcessId(); }

void replace(const Path& from, const Path& to) {
  if (MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
    return;
  }
  throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
}

#else

// Unlike canonical(), this also follows a link to a file that does not exist yet.
Path follow_links(Path path) {
  constexpr int kMostLinks = 40;
  for (int links = 0; std::filesystem::is_symlink(path); ++links) {
    if (links == kMostLinks) throw std::system_error(ELOOP, std::generic_category());
    path = path.parent_path() / std::filesystem::read_symlink(path);
  }
  return path;
}

std::FILE* open_existing(const Path& path) { return std::fopen(path.c_str(), "we"); }

std::FILE* create_successor(const Path& path, const Path& predecessor) {
  struct stat old {};
  const bool replaces = stat(predecessor.c_str(), &old) == 0;
  // A rename would get past the protection of a read-only file.
  if (replaces && faccessat(AT_FDCWD, predecessor.c_str(), W_OK, AT_EACCESS) != 0) return nullptr;
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
  if (file < 0) return nullptr;
  if (replaces) {
    // Only root may give a file away, and some file systems have no owners or modes.
    std::ignore = fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, -1, old.st_gid) == 0;
    fchmod(file, old.st_mode & 0777);
  }
  std::FILE* stream = fdopen(file, "w");
  if (stream == nullptr) close(file);
  return stream;
}

// EINVAL comes from file systems that have nothing to sync.
bool sync_to_disk(std::FILE* file) { return fsync(fileno(file)) == 0 || errno == EINVAL; }

uint64_t file_size_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

int64_t process_id() { return getpid(); }

void replace(const Path& from, const Path& to) {
  std::filesystem::rename(from, to);
  // The new file is in place, so a folder that cannot be synced is no failure.
  const int folder = open((to.parent_path() / ".").c_str(), O_RDONLY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

#endif

// A stream buffer over a C file, which unlike an ofstream can be synced to disk. It keeps the first
// error.
class Output : public std::streambuf {
 public:
  Output(std::FILE* file, uint64_t most_bytes) : file_(file), room_(most_bytes) {
    if (file == nullptr) throw_errno();
  }
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() override {
    if (file_ != nullptr) std::fclose(file_);
  }

  void fill_and_close(FunctionRef<void(std::ostream&)> write, bool sync) {
    std::ostream stream(this);
    write(stream);
    errno = error_;
    if (!stream || std::fflush(file_) != 0 || (sync && !sync_to_disk(file_))) throw_errno();
    if (std::fclose(std::exchange(file_, nullptr)) != 0) throw_errno();
  }

 private:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    // Windows counts the bytes of a write in 32 bits.
    constexpr std::streamsize kLongestWrite = 1 << 24;
    // Writing past the limit would raise SIGXFSZ, which ends the process.
    if (static_cast<uint64_t>(count) > room_) error_ = EFBIG;
    for (std::streamsize done = 0; done < count && error_ == 0; done += kLongestWrite) {
      const size_t piece = std::min(count - done, kLongestWrite);
      if (std::fwrite(bytes + done, 1, piece, file_) != piece) error_ = errno != 0 ? errno : EIO;
      room_ -= piece;
    }
    return error_ == 0 ? count : 0;
  }

  int_type overflow(int_type character) override {
    const char byte = traits_type::to_char_type(character);
    return xsputn(&byte, 1) == 1 ? character : traits_type::eof();
  }

  std::FILE* file_;
  uint64_t room_;
  int error_ = 0;
};

// Not from std::random_device, which would make the library need glibc 2.36.
std::string partial_name() {
  static std::atomic<uint64_t> count;
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return text(".tenon-", process_id(), "-", now, "-", ++count, ".part");
}

void write_and_replace(const Path& path, FunctionRef<void(std::ostream&)> write) {
  const Path partial = path.parent_path() / partial_name();
  try {
    Output(create_successor(partial, path), file_size_limit()).fill_and_close(write, true);
    replace(partial, path);
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove(partial, ignored);
    throw;
  }
}

}  // namespace

Path to_path(std::string_view utf8) { return {std::u8string(utf8.begin(), utf8.end())}; }

std::string to_utf8(const Path& path) {
  const std::u8string utf8 = path.u8string();
  return {utf8.begin(), utf8.end()};
}

std::string in_quotes_path(const Path& path) {
  // in_quotes() would drop the end of a long path, which is the part that names the file.
  constexpr size_t kLongestPath = 190;
  const std::string whole = to_utf8(path);
  if (whole.size() <= kLongestPath) return in_quotes(whole);
  return in_quotes("..." + whole.substr(whole.size() - kLongestPath));
}

std::optional<std::string> read_file(const Path& path, int64_t most_bytes) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size > static_cast<uintmax_t>(most_bytes)) return std::nullopt;
  std::string content(size, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(content.data(), static_cast<std::streamsize>(size))) return std::nullopt;
  return content;
}

void write_atomically(const Path& path, FunctionRef<void(std::ostream&)> write) {
  try {
    const std::filesystem::file_status status = std::filesystem::status(path);
    if (is_directory(status)) throw std::system_error(EISDIR, std::generic_category());
    if (is_other(status)) {
      // A pipe or a device, such as /dev/stdout, is written to and never replaced.
      Output(open_existing(path), UINT64_MAX).fill_and_close(write, false);
    } else {
      write_and_replace(follow_links(path), write);
    }
  } catch (const std::system_error& error) {
    fail(ErrorKind::kIo, "cannot write ", in_quotes_path(path), ": ", error.code().message());
  }
}

}  // namespace tn
