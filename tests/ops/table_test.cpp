#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "ops/rows/families.h"
#include "ops/table/refused_allocations.h"
#include "support/checks.h"

namespace tenon::test {
namespace {

constexpr size_t kMostFailuresShown = 6;

/// gpu-check names the rows for a process, and follows them line by line.
const char* chosen_rows() { return std::getenv("TENON_TEST_ROWS"); }

bool is_left_out(const Row& row) {
  if (chosen_rows() == nullptr) return false;
  const std::string names = " " + std::string(chosen_rows()) + " ";
  return names.find(" " + std::string(row.op) + " ") == std::string::npos;
}

void announce(const Row& row, const char* news) {
  if (chosen_rows() == nullptr) return;
  std::printf("row %s %s\n", row.op, news);
  std::fflush(stdout);
}

/// It counts cuDNN's runs, which a row that passes on the fallback would not show.
void print_doctors_report() {
  std::string report(1 << 20, '\0');
  ok(tn_doctor_report(TN_DOCTOR_JSON, report.data(), std::ssize(report), nullptr));
  std::puts(report.c_str());
}

/// Each op is a section, so `-c NAME` runs one.
template <Rows (*family)()>
void check_family() {
  static const Rows rows = family();
  for (const Row& row : rows) {
    if (is_left_out(row)) continue;
    DYNAMIC_SECTION(row.op) {
      announce(row, "started");
      const std::vector<std::string> failures = check_row(row);
      if (chosen_rows() != nullptr && row.uses_cudnn) print_doctors_report();
      announce(row, failures.empty() ? "passed" : "failed");
      for (size_t i = 0; i < std::min(failures.size(), kMostFailuresShown); ++i) {
        UNSCOPED_INFO(failures[i]);
      }
      INFO("TENON_TEST_SEED=" << suite_seed());
      CHECK(std::ssize(failures) == 0);
    }
  }
}

ENGINE_TEST("pointwise ops", "[table][pointwise]") { check_family<pointwise_rows>(); }
ENGINE_TEST("creation ops", "[table]") { check_family<creation_rows>(); }
ENGINE_TEST("shape ops", "[table]") { check_family<shape_rows>(); }
ENGINE_TEST("indexing ops", "[table]") { check_family<indexing_rows>(); }
ENGINE_TEST("reduction ops", "[table]") { check_family<reduction_rows>(); }
ENGINE_TEST("product ops", "[table][networks]") { check_family<product_rows>(); }
ENGINE_TEST("pooling ops", "[table][networks]") { check_family<pooling_rows>(); }
ENGINE_TEST("normalization ops", "[table][networks]") { check_family<normalization_rows>(); }
ENGINE_TEST("update ops", "[table][networks]") { check_family<update_rows>(); }
ENGINE_TEST("advanced indexing ops", "[table]") { check_family<advanced_indexing_rows>(); }
ENGINE_TEST("complex ops", "[table]") { check_family<complex_rows>(); }
ENGINE_TEST("fourier ops", "[table]") { check_family<fourier_rows>(); }
ENGINE_TEST("image ops", "[table]") { check_family<images_rows>(); }
ENGINE_TEST("layer ops", "[table]") { check_family<layers_rows>(); }
ENGINE_TEST("linear algebra ops", "[table]") { check_family<linear_algebra_rows>(); }
ENGINE_TEST("multibox ops", "[table]") { check_family<multibox_rows>(); }
ENGINE_TEST("ordering ops", "[table]") { check_family<ordering_rows>(); }
ENGINE_TEST("rearranging ops", "[table]") { check_family<rearranging_rows>(); }
ENGINE_TEST("recurrent ops", "[table]") { check_family<recurrent_rows>(); }
ENGINE_TEST("sampler ops", "[table]") { check_family<samplers_rows>(); }
ENGINE_TEST("scan ops", "[table]") { check_family<scans_rows>(); }
ENGINE_TEST("statistics ops", "[table]") { check_family<statistics_rows>(); }
ENGINE_TEST("einsum and triangles", "[table]") { check_family<einsum_rows>(); }
ENGINE_TEST("ops on points and regions", "[table]") { check_family<region_rows>(); }
ENGINE_TEST("factorizations", "[table]") { check_family<factorization_rows>(); }
ENGINE_TEST("losses", "[table][networks]") { check_family<loss_rows>(); }
ENGINE_TEST("transformers and fused layers", "[table][networks]") {
  check_family<transformer_rows>();
}

Rows all_rows() {
  Rows rows;
  for (const auto family :
       {pointwise_rows, creation_rows,   shape_rows,         indexing_rows,  reduction_rows,
        product_rows,   pooling_rows,    normalization_rows, update_rows,    advanced_indexing_rows,
        complex_rows,   fourier_rows,    images_rows,        layers_rows,    linear_algebra_rows,
        multibox_rows,  ordering_rows,   rearranging_rows,   recurrent_rows, samplers_rows,
        scans_rows,     statistics_rows, einsum_rows,        region_rows,    factorization_rows,
        loss_rows,      transformer_rows}) {
    for (const Row& row : family()) rows.push_back(row);
  }
  return rows;
}

// Their rows check that each refuses by name. docs/gradients.md has the same list.
ENGINE_TEST("only these ops lack a second derivative", "[table]") {
  std::vector<std::string> lacking;
  for (const Row& row : all_rows()) {
    if (row.differentiable_once != nullptr) lacking.emplace_back(row.op);
  }
  CHECK(lacking == std::vector<std::string>{"gammaln", "ctc_loss"});
}

// It is hidden, as it needs TENON_TEST_RATIONED=1.
ENGINE_TEST("a call that runs out of memory at any allocation changes nothing", "[.][rationed]") {
  ok(tn_memory_set_limit(TN_CPU, 2));
  zeros({1});
  REQUIRE(attempt("zeros", {Ints{1}}) == TN_ERROR_OUT_OF_MEMORY);
  ok(tn_memory_set_limit(TN_CPU, 0));
  int64_t refusals = 0;
  for (const Row& row : all_rows()) {
    const RefusalReport report = refuse_each_allocation(row);
    refusals += report.refusals;
    INFO((report.failures.empty() ? "" : report.failures[0]));
    CHECK(report.failures.size() == 0);
  }
  std::printf("%lld calls were refused\n", static_cast<long long>(refusals));
  CHECK(refusals > std::ssize(all_ops()));
}

ENGINE_TEST("every registered op has one row", "[table]") {
  std::vector<std::string> tested;
  for (const Row& row : all_rows()) tested.emplace_back(row.op);
  for (const tn_op op : all_ops()) {
    const std::string name = describe(op).name;
    INFO(name << " needs exactly one row under tests/ops");
    CHECK(std::count(tested.begin(), tested.end(), name) == 1);
  }
  CHECK(tested.size() == all_ops().size());
}

}  // namespace
}  // namespace tenon::test
