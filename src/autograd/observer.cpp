#include "autograd/observer.h"

namespace tn {
namespace {

GradientObserver* gradient_observer = nullptr;

}  // namespace

void set_gradient_observer(GradientObserver& observer) { gradient_observer = &observer; }

GradientObserver* watching_gradient_observer() {
  const bool is_watching = gradient_observer != nullptr && gradient_observer->is_watching();
  return is_watching ? gradient_observer : nullptr;
}

}  // namespace tn
