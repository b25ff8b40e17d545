// What a test file includes: Catch2, the engine wrappers and the checks that tests share.
#pragma once

#include <initializer_list>
#include <string>

#include "support/catch.h"
#include "support/engine.h"

namespace tenon::test {

/// Under AddressSanitizer the engine keeps no cache, so that a use after free is caught.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kEngineCachesMemory = false;
#elif defined(__has_feature)
inline constexpr bool kEngineCachesMemory = !__has_feature(address_sanitizer);
#else
inline constexpr bool kEngineCachesMemory = true;
#endif

/// Fails a test that leaks handles or bytes, and undoes its process-wide settings.
class EngineFixture {
 public:
  EngineFixture();
  EngineFixture(const EngineFixture&) = delete;
  EngineFixture& operator=(const EngineFixture&) = delete;
  ~EngineFixture();

 private:
  std::string resources_;
  std::string simd_;
};

template <class Body>
void on_each_cpu_target(const Body& body) {
  for (const Target& target : all_targets()) {
    if (target.device != TN_CPU) continue;
    INFO(target.name);
    target.select();
    body();
  }
}

struct Place {
  const char* file;
  int line;
  const char* expression;
};

// Functions, as every Catch2 assertion costs compile time where it is expanded.
void check_no_complaint(Place place, const std::string& complaint);
void check_failure(Place place, tn_status actual, tn_status expected,
                   std::initializer_list<const char*> fragments);
void check_values(Place place, const Array& array, std::initializer_list<double> expected);

}  // namespace tenon::test

#define ENGINE_TEST(name, tags) TEST_CASE_METHOD(EngineFixture, name, tags)

/// The call returns `status`, with a message that holds each further argument.
#define CHECK_FAILS(call, status, ...) \
  check_failure({__FILE__, __LINE__, #call}, call, status, {__VA_ARGS__})

/// The array holds exactly these elements, in row-major order.
#define CHECK_VALUES(array, ...) check_values({__FILE__, __LINE__, #array}, array, {__VA_ARGS__})

/// The array matches a Tensor, exactly or within the ulps that follow it: see difference().
#define CHECK_MATCHES(array, ...) \
  check_no_complaint({__FILE__, __LINE__, #array}, difference((array).read(), __VA_ARGS__))
