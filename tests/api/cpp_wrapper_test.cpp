// tenon.hpp. The fixture fails a test that leaves a handle behind.
#include <sstream>
#include <tenon/tenon.hpp>

#include "support/checks.h"

namespace {

using tenon::Array;
using tenon::named;
using tenon::op;
using tenon::test::EngineFixture;
using Floats = std::vector<float>;
using Bools = std::vector<bool>;

template <class Call>
std::string failure_of(Call&& call) {
  try {
    call();
  } catch (const tenon::Error& error) {
    return std::string(tn_status_name(error.status())) + ": " + error.what();
  }
  return "no failure";
}

ENGINE_TEST("C++ operators work on arrays and numbers", "[cpp]") {
  const Array x(Floats{1, 2, 4}, {3});
  CHECK((1 - x * 2 + x / x).values<float>() == Floats{0, -2, -6});
  CHECK((8.0 / -x).values<float>() == Floats{-8, -4, -2});
  CHECK((x * Floats(3).size()).values<float>() == Floats{3, 6, 12});
  CHECK((x < 2).values<bool>() == Bools{true, false, false});
  CHECK((x <= 2).values<bool>() == Bools{true, true, false});
  CHECK((x > 2).values<bool>() == Bools{false, false, true});
  CHECK((x >= 2).values<bool>() == Bools{false, true, true});
  CHECK((x == 2).values<bool>() == Bools{false, true, false});
  CHECK((x != 2).values<bool>() == Bools{true, false, true});

  Array y = x;
  (((y += 1) *= x) -= 2) /= 2;
  CHECK(y.values<float>() == Floats{0, 2, 9});
  CHECK(x.values<float>() == Floats{1, 2, 4});
  std::ostringstream text;
  text << y;
  CHECK(text.str() == "[0., 2., 9.]");
}

ENGINE_TEST("C++ calls take lists, names and several results", "[cpp]") {
  const Array x(std::vector<int32_t>{1, 2, 3, 4}, {2, 2});
  const Array wide = op("concatenate", std::vector<Array>{x, x * 10}, named("axis", 1));
  CHECK(wide.shape() == tenon::Ints{2, 4});
  const std::vector<Array> parts = tenon::op_many(2, "split", wide, tenon::Ints{3}, 1);
  CHECK(parts[1].values<int32_t>() == std::vector<int32_t>{20, 40});
  CHECK(op("sum", x, Array(), true).item() == 10);
  CHECK(op("zeros", 1, named("dtype", TN_FLOAT16)).dtype() == TN_FLOAT16);
}

ENGINE_TEST("C++ records unless a NoGrad is alive, and trains", "[cpp]") {
  const Array w(Floats{3}, {1});
  tenon::Optimizer sgd("sgd", {w});
  Array constant;
  {
    const tenon::NoGrad outer;
    { const tenon::NoGrad inner; }
    constant = w * 100;
  }
  sgd.set("learning_rate", 0.25).minimize(w * w + constant);
  CHECK(w.grad().item() == 6);
  CHECK(w.item() == 1.5);
  w.assign(constant);
  (w * w).backward();
  CHECK(w.grad().item() == 600);
}

ENGINE_TEST("C++ holds wrapped memory for as long as it is needed", "[cpp]") {
  auto number = std::make_shared<double>(2);
  Array view = op("reshape", Array::wrap(number, {}), 1);
  *number = 5;
  CHECK(view.item() == 5);
  CHECK(number.use_count() == 2);
  view = {};
  CHECK(failure_of([&] { Array::wrap(number, {-1}); }).starts_with("TN_ERROR_ARGUMENT"));
  CHECK(number.use_count() == 1);
}

ENGINE_TEST("C++ failures are exceptions", "[cpp]") {
  const Array x(Floats{1, 2}, {2});
  CHECK(failure_of([&] { x + op("ones", 3); }).starts_with("TN_ERROR_ARGUMENT: add"));
  CHECK(failure_of([&] { x.values<int32_t>(); }).find("holds float32") != std::string::npos);
  CHECK(failure_of([&] { x.item(); }).find("one element") != std::string::npos);
  CHECK(failure_of([] { Array(Floats{}, {2}); }).find("0 bytes") != std::string::npos);
  CHECK(failure_of([] { Array().shape(); }).starts_with("TN_ERROR_HANDLE"));
}

}  // namespace
