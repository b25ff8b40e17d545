#include "base/shared_library.h"

#include "base/error.h"

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
// After windows.h.
#include <psapi.h>
#elif defined(__APPLE__)
#include <dlfcn.h>
#include <mach-o/dyld.h>
#else
#include <dlfcn.h>
#include <link.h>
#endif

namespace tn {

#ifdef _WIN32

SharedLibrary::SharedLibrary(const Path& path) : path_(path) {
  // Otherwise a damaged DLL opens a dialog box.
  DWORD old_mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &old_mode);
  handle_ = LoadLibraryExW(Path(path).make_preferred().c_str(), nullptr,
                           LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR | LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  const DWORD error = GetLastError();
  SetThreadErrorMode(old_mode, nullptr);
  if (handle_ == nullptr) fail(ErrorKind::kDeviceUnavailable, "Windows error ", error);
}

void* SharedLibrary::symbol(const char* name) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), name));
}

void SharedLibrary::unload() { FreeLibrary(static_cast<HMODULE>(handle_)); }

std::vector<Path> loaded_libraries() {
  constexpr size_t kMostModules = 4096;
  constexpr DWORD kLongestPath = 32768;
  std::vector<HMODULE> modules(kMostModules);
  DWORD bytes = 0;
  if (K32EnumProcessModules(GetCurrentProcess(), modules.data(), kMostModules * sizeof(HMODULE),
                            &bytes) == 0) {
    return {};
  }
  modules.resize(std::min(kMostModules, bytes / sizeof(HMODULE)));
  std::vector<Path> paths;
  std::wstring name(kLongestPath, L'\0');
  for (HMODULE module : modules) {
    const DWORD length = GetModuleFileNameW(module, name.data(), kLongestPath);
    if (length > 0) paths.emplace_back(name.substr(0, length));
  }
  return paths;
}

#else

SharedLibrary::SharedLibrary(const Path& path)
    : path_(path), handle_(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ != nullptr) return;
  const char* reason = dlerror();
  fail(ErrorKind::kDeviceUnavailable, reason != nullptr ? reason : "dlopen failed");
}

void* SharedLibrary::symbol(const char* name) const { return dlsym(handle_, name); }

void SharedLibrary::unload() { dlclose(handle_); }

std::vector<Path> loaded_libraries() {
  std::vector<Path> paths;
#ifdef __APPLE__
  for (uint32_t image = 0; image < _dyld_image_count(); ++image) {
    // Null if another thread has unloaded one since it was counted.
    const char* name = _dyld_get_image_name(image);
    if (name != nullptr && name[0] == '/') paths.emplace_back(name);
  }
#else
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) noexcept {
        try {
          if (library->dlpi_name != nullptr && library->dlpi_name[0] == '/') {
            static_cast<std::vector<Path>*>(found)->emplace_back(library->dlpi_name);
          }
          return 0;
        } catch (const std::bad_alloc&) {
          return 1;
        }
      },
      &paths);
#endif
  return paths;
}

#endif

}  // namespace tn
