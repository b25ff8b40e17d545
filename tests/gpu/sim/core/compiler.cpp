#include "sim/core/compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "sim/core/image.h"
#include "toolchain.h"

namespace sim {
namespace {

constexpr size_t npos = std::string::npos;
constexpr const char* kSpace = " \t\r\n";

constexpr const char* kOptions[] = {
    "-std=c++17", "-Og", "-pipe", "-undef", "-nostdinc", "-fPIC", "-fvisibility=hidden",
    "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-fno-asynchronous-unwind-tables",
    "-fno-stack-protector", "-fcf-protection=none", "-fno-math-errno", "-ffp-contract=off",
    "-fno-strict-aliasing", "-fwrapv", "-fno-plt",
    // Leaves .bss to __shared__ variables.
    "-fno-zero-initialized-in-bss",
    // Stricter than the host needs, as a GPU is.
    "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error", "-Werror=return-type",
    "-Werror=vla", "-Werror=larger-than=49152",
    // Linking.
    "-shared", "-nostdlib", "-s", kLinkerOption, "-Wl,-z,defs"};
constexpr const char* kLibraries[] = {"-l:libm.so.6", "-l:libc.so.6", "-lgcc"};

std::string read_file(const std::string& path) {
  std::string bytes;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return bytes;
  char buffer[8192];
  for (ssize_t size; (size = read(file, buffer, sizeof buffer)) > 0;) bytes.append(buffer, size);
  close(file);
  return bytes;
}

// Readers see the whole file or none.
void write_file(const std::string& path, const std::string& bytes) {
  std::string draft = path + ".XXXXXX";
  const int file = mkostemp(draft.data(), O_CLOEXEC);
  if (file < 0) return;
  const bool written = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  close(file);
  if (!written || rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}

void make_folders(const std::string& path) {
  for (size_t end = 0; end != npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0777);
  }
}

size_t closing_parenthesis(const std::string& text, size_t open) {
  int depth = 0;
  for (size_t at = open; at < text.size(); ++at) {
    depth += (text[at] == '(') - (text[at] == ')');
    if (depth == 0) return at;
  }
  return npos;
}

// Turns `extern "C" __global__ void __launch_bounds__(N) NAME(const T p)` into the prelude's macro.
// Any other kernel keeps its __global__, which the compiler then refuses.
std::string rewrite_entry_points(std::string text) {
  const std::string head = "extern \"C\" __global__ void";
  const std::string bounds_word = "__launch_bounds__(";
  for (size_t at = 0; (at = text.find(head, at)) != npos; ++at) {
    const size_t word = text.find_first_not_of(kSpace, at + head.size());
    if (word == npos || text.compare(word, bounds_word.size(), bounds_word) != 0) continue;
    const size_t bounds = word + bounds_word.size();
    const size_t bounds_end = closing_parenthesis(text, bounds - 1);
    const size_t open = text.find('(', bounds_end);
    const size_t close = closing_parenthesis(text, open);
    if (close == npos) continue;
    const size_t parameter = text.find_last_of(kSpace, text.find_last_not_of(kSpace, close - 1));
    if (parameter == npos || parameter < open) continue;
    const auto part = [&](size_t begin, size_t end) { return text.substr(begin, end - begin); };
    const size_t threads_end = std::min(text.find(',', bounds), bounds_end);
    text.replace(at, close - at,
                 "TENON_SIM_KERNEL(" + part(at + head.size(), word) + part(bounds, threads_end) +
                     "," + part(bounds_end + 1, open) + "," + part(parameter, close) + "," +
                     part(open + 1, parameter));
  }
  const std::string twice_static = "static __shared__";
  for (size_t at = 0; (at = text.find(twice_static, at)) != npos;) {
    text.replace(at, twice_static.size(), "__shared__");
  }
  return text;
}

// The compiler gets an environment of its own, as tests change theirs to mislead the loader.
std::string run_compiler(const std::string& text, std::string& log) {
  std::string folder;
  for (const char* parent : {static_cast<const char*>(std::getenv("TMPDIR")), "/tmp"}) {
    if (!parent) continue;
    folder = std::string(parent) + "/tenon-sim-XXXXXX";
    if (mkdtemp(folder.data())) break;
  }
  const std::string source = folder + "/kernel.cpp", object = folder + "/kernel.so";
  const std::string messages = folder + "/log", temporary = "TMPDIR=" + folder;
  write_file(source, text);

  std::vector<const char*> command = {kHostCompiler, source.c_str(), "-o", object.c_str()};
  for (const char* option : kOptions) command.push_back(option);
  for (const char* library : kLibraries) command.push_back(library);
  command.push_back(nullptr);
  const char* environment[] = {kToolPath, temporary.c_str(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 2, messages.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, kHostCompiler, &actions, nullptr, const_cast<char**>(command.data()),
                  const_cast<char**>(environment));
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  std::string bytes = status == 0 ? read_file(object) : "";
  if (bytes.empty()) {
    log = error ? std::string("cannot run ") + kHostCompiler + ": " + std::strerror(error)
                : read_file(messages);
  }
  for (const std::string& file : {source, object, messages}) unlink(file.c_str());
  rmdir(folder.c_str());
  return bytes;
}

}  // namespace

std::string compile_for_host(const std::string& source, const std::string& name,
                             const std::string& macros, std::string& log) {
  const std::string prelude = macros + kPrelude, body = rewrite_entry_points(source);
  std::string key = prelude + body + kHostCompiler + kHostCompilerVersion;
  for (const char* option : kOptions) key += option;
  const char* chosen = std::getenv("TENON_SIM_CACHE");
  const std::string cache = chosen ? chosen : kDefaultCache;
  const std::string entry = cache + "/" + std::to_string(std::hash<std::string>()(key)) + "-" +
                            std::to_string(key.size());

  Image image = {};
  if (!cache.empty() && from_cubin(read_file(entry), image)) return image.object;
  std::string label = name;
  std::erase_if(label, [](char letter) { return letter < ' ' || letter == '"' || letter == '\\'; });
  image.object = run_compiler(prelude + "#line 1 \"" + label + "\"\n" + body + "\n", log);
  if (!cache.empty() && !image.object.empty()) {
    make_folders(cache);
    write_file(entry, to_cubin(image));
  }
  return image.object;
}

}  // namespace sim
