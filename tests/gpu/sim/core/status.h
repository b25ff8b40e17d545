// The statuses of the four APIs. Inside the core, a call fails by throwing one.
#pragma once

namespace sim {

enum class Cu {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kInvalidDevice = 101,
  kInvalidImage = 200,
  kInvalidContext = 201,
  kNoBinaryForGpu = 209,
  kInvalidPtx = 218,
  kUnsupportedPtxVersion = 222,
  kInvalidHandle = 400,
  kNotFound = 500,
  kNotReady = 600,
  kIllegalAddress = 700,
  kContextIsDestroyed = 709,
  kIllegalInstruction = 715,
  kMisalignedAddress = 716,
  kLaunchFailed = 719,
  kUnknown = 999,
};

enum class Rtc {
  kInvalidInput = 3,
  kInvalidProgram = 4,
  kInvalidOption = 5,
  kCompilation = 6,
  kBuiltinOperationFailure = 7,
  kInternalError = 11,
};

enum class Blas {
  kNotInitialized = 1,
  kInvalidValue = 7,
  kArchMismatch = 8,
  kExecutionFailed = 13,
};

// cuDNN 9's numbers.
enum class Dnn {
  kNotInitialized = 1001,
  kVersionMismatch = 1002,
  kBadParam = 2000,
  kNotSupported = 3000,
  kArchMismatch = 3007,
  kExecutionFailed = 5000,
};

template <class Status>
[[noreturn]] void fail(Status status) {
  throw Status{status};
}

// Prints a line on stderr and counts one of "errors".
__attribute__((format(printf, 1, 2))) void report(const char* format, ...);

}  // namespace sim

// Fails the call, and says why, when the caller broke a rule.
#define SIM_REQUIRE(condition, status, ...) \
  do {                                      \
    if (!(condition)) {                     \
      ::sim::report(__VA_ARGS__);           \
      ::sim::fail(status);                  \
    }                                       \
  } while (false)
