# The toolchain file that builds for Linux and macOS with zig, which brings Clang, libc++ and the
# interfaces of each system's C library. TENON_ZIG is the program, and TENON_ZIG_TARGET a target in
# zig's spelling, such as aarch64-linux-gnu.2.17.

list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TENON_ZIG TENON_ZIG_TARGET)
string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR ${TENON_ZIG_TARGET})

set(options "-target ${TENON_ZIG_TARGET} -g0 -fno-sanitize=undefined")
if(TENON_ZIG_TARGET MATCHES "macos")
  set(CMAKE_SYSTEM_NAME Darwin)
  # Without Apple's tools, nothing can edit a linked file, so it is linked as it will be installed.
  set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
  set(CMAKE_INSTALL_NAME_TOOL false CACHE FILEPATH "")
  # Darwin 22 is macOS 13.
  set(CMAKE_SYSTEM_VERSION 22)
else()
  set(CMAKE_SYSTEM_NAME Linux)
  # zig keeps the frame pointer by default, and the matrix tile needs that register.
  string(APPEND options " -fomit-frame-pointer")
endif()
if(TENON_ZIG_TARGET MATCHES "musl")
  # spdlog 1.10 calls fstat64.
  string(APPEND options " -D_LARGEFILE64_SOURCE")
endif()

# CMake wants each tool to be one program.
function(tenon_zig_tool variable name arguments)
  set(script ${CMAKE_BINARY_DIR}/zig/${name})
  file(CONFIGURE OUTPUT ${script} CONTENT "#!/bin/sh\nexec '${TENON_ZIG}' ${arguments} \"$@\"\n")
  file(CHMOD ${script} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  set(${variable} ${script} CACHE FILEPATH "")
endfunction()
tenon_zig_tool(CMAKE_C_COMPILER cc "cc ${options}")
tenon_zig_tool(CMAKE_CXX_COMPILER c++ "c++ ${options}")
tenon_zig_tool(CMAKE_AR ar ar)
tenon_zig_tool(CMAKE_RANLIB ranlib ranlib)

# Beside the compiler's helpers, zig's runtime has plain versions of memcpy, memset, exp and more,
# which would win over the C library's fast ones. So a copy is linked that offers only the helpers.
# macOS has those in its C library.
get_property(is_trial GLOBAL PROPERTY IN_TRY_COMPILE)
set(helpers "")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT is_trial)
  set(helpers ${CMAKE_BINARY_DIR}/zig/helpers.o)
  file(REAL_PATH ${TENON_ZIG} program)
  if(${program} IS_NEWER_THAN ${helpers})
    get_filename_component(home ${program} DIRECTORY)
    execute_process(COMMAND ${program} build-obj ${home}/lib/compiler_rt.zig -O ReleaseFast -fPIC
                            -target ${TENON_ZIG_TARGET} -fstrip -fno-builtin -fno-compiler-rt
                            -ffunction-sections -fdata-sections -femit-bin=${helpers}.all
                    COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND llvm-objcopy --wildcard --keep-global-symbol=__* ${helpers}.all ${helpers}
                    COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(helpers "\"${helpers}\"")
endif()
if(NOT is_trial)
  set(CMAKE_C_STANDARD_LIBRARIES "-rtlib=none ${helpers}")
  set(CMAKE_CXX_STANDARD_LIBRARIES "-rtlib=none ${helpers}")
endif()

# zig reads -O3 as -O2.
set(TENON_KERNEL_OPTIONS "SHELL:-Xclang -O3")
# The host's strip knows neither Arm nor Mach-O, so the linker leaves the symbols out.
set(CMAKE_STRIP "" CACHE FILEPATH "")
set(CMAKE_EXE_LINKER_FLAGS_INIT -s)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -s)
if(TENON_ZIG_TARGET MATCHES "musl")
  # musl sizes each thread's stack as the program asks, and zig asks for megabytes. With musl's own
  # default, the tests show that the pool's threads fit in it, as they must in any other program.
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -Wl,-z,stack-size=131072")
  # Otherwise zig first compiles the whole of musl, for CMake's trial programs.
  string(APPEND CMAKE_EXE_LINKER_FLAGS_INIT " -dynamic")
endif()
# ccache would take the scripts above for the compiler, and miss a change of zig.
set(TENON_CCACHE OFF CACHE FILEPATH "")

include(${CMAKE_CURRENT_LIST_DIR}/BorrowedHeaders.cmake)
