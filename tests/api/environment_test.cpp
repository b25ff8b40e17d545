// Settings that are read when the library starts, and what it prints. Each runs probe.c afresh.
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <random>

#ifdef __linux__
#include <sched.h>
#endif

#include "support/checks.h"

namespace tenon::test {
namespace {

struct Streams {
  std::string out, err;
};

std::string take_file(const std::string& path) {
  std::string text;
  std::getline(std::ifstream(path), text, '\0');
  std::remove(path.c_str());
  return text;
}

/// `assignment` is "NAME=value" or empty. The library's other variables are unset.
Streams run_probe(const std::string& argument, const std::string& assignment = "") {
  const std::string file = "probe-" + std::to_string(std::random_device()());
#ifdef _WIN32
  std::string command = "set TENON_LOG=& set TENON_THREADS=& set TENON_SIMD=& set TENON_PROFILE=& ";
  if (!assignment.empty()) command += "set " + assignment + "& ";
#else
  std::string command = "unset TENON_LOG TENON_THREADS TENON_SIMD TENON_PROFILE; " + assignment;
#endif
  command += " \"" TENON_PROBE "\" " + argument + " >" + file + ".out 2>" + file + ".err";
  const int status = std::system(command.c_str());
  Streams printed{take_file(file + ".out"), take_file(file + ".err")};
  INFO(command << "\n" << printed.err);
  REQUIRE(status == 0);
  return printed;
}

bool mentions(const std::string& text, const char* word) {
  return text.find(word) != std::string::npos;
}

TEST_CASE("the library prints nothing by default, even when a call fails", "[environment]") {
  const Streams printed = run_probe("");
  INFO(printed.out << printed.err);
  CHECK(printed.out.empty());
  CHECK(printed.err.empty());
}

TEST_CASE("logging goes to standard error, as much as was asked for", "[environment]") {
  for (const Streams& traced :
       {run_probe("", "TENON_LOG=trace"), run_probe("trace", "TENON_LOG=off")}) {
    CHECK(traced.out.empty());
    CHECK(mentions(traced.err, "matmul"));
  }
  const Streams informed = run_probe("", "TENON_LOG=info");
  CHECK(mentions(informed.err, all_targets()[0].name.c_str()));
  CHECK(!mentions(informed.err, "matmul"));
}

TEST_CASE("TENON_THREADS and TENON_SIMD set the defaults", "[environment]") {
  CHECK(run_probe("threads", "TENON_THREADS=7").out == "7");
  CHECK(run_probe("simd").out == all_targets()[0].name);
  for (const Target& target : all_targets()) {
    if (target.device == TN_CPU)
      CHECK(run_probe("simd", "TENON_SIMD=" + target.name).out == target.name);
  }
}

TEST_CASE("known answers are checked at the start, except on x86-64 Linux", "[environment]") {
#if defined(__linux__) && defined(__x86_64__)
  CHECK(!mentions(run_probe("", "TENON_LOG=info").err, "known answers"));
  CHECK(mentions(run_probe("", "TENON_LOG=info TENON_CPU_CHECK=1").err, "known answers"));
#else
  CHECK(mentions(run_probe("", "TENON_LOG=info").err, "known answers"));
#endif
}

TEST_CASE("a setting that makes no sense is ignored with a warning", "[environment]") {
  const std::string usual = run_probe("threads").out;
  for (const std::string value : {"many", "-3", "99999999999999999999"}) {
    const Streams printed = run_probe("threads", "TENON_THREADS=" + value);
    CHECK(printed.out == usual);
    CHECK(mentions(printed.err, value.c_str()));
  }
  const Streams printed = run_probe("simd", "TENON_SIMD=mmx");
  CHECK(printed.out == all_targets()[0].name);
  CHECK(mentions(printed.err, "mmx"));
  CHECK(mentions(run_probe("", "TENON_LOG=loud").err, "loud"));
}

TEST_CASE("TENON_PROFILE prints a table at exit and writes a trace", "[environment]") {
  const std::string file = "trace-" + std::to_string(std::random_device()()) + ".json";
  const Streams printed = run_probe("", "TENON_PROFILE=" + file);
  CHECK(printed.out.empty());
  CHECK(mentions(printed.err, "matmul backward"));
  CHECK(mentions(printed.err, "3 calls took"));
  const std::string trace = take_file(file);
  CHECK(mentions(trace, R"({"name":"matmul backward","ph":"X")"));
  CHECK(mentions(trace, "a=float32 (300, 300) b=float32 (300, 300)"));
  CHECK(trace.ends_with("}}\n]}\n"));

  CHECK(mentions(run_probe("", "TENON_PROFILE=absent/trace.json").err,
                 "cannot write the trace to \"absent/trace.json\""));
}

TEST_CASE("the default generator starts from a new seed each run", "[environment]") {
  CHECK(run_probe("seed").out != run_probe("seed").out);
}

#ifdef __linux__
TEST_CASE("the default thread count respects the affinity mask", "[environment]") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  const int usual = std::stoi(run_probe("threads").out);
  CHECK(usual >= 1);
  CHECK(usual <= CPU_COUNT(&allowed));

  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  const std::string confined = run_probe("threads").out;
  sched_setaffinity(0, sizeof allowed, &allowed);
  CHECK(confined == "1");
}
#endif

}  // namespace
}  // namespace tenon::test
