#ifndef RLX_LIB_DIALECT_RLX_TRANSFORMS_AUTODIFF_RULES_H
#define RLX_LIB_DIALECT_RLX_TRANSFORMS_AUTODIFF_RULES_H

#include "rlx/Dialect/RLX/Transforms/Autodiff.h"

namespace mlir::rlx {

namespace detail {
template <typename OpT, auto rule>
struct GradientModel
    : GradientOpInterface::ExternalModel<GradientModel<OpT, rule>, OpT> {
  LogicalResult pullBack(Operation *op, Pullback &pullback) const {
    if constexpr (std::is_void_v<decltype(rule(cast<OpT>(op), pullback))>) {
      rule(cast<OpT>(op), pullback);
      return success();
    } else {
      return rule(cast<OpT>(op), pullback);
    }
  }
};
} // namespace detail

/// Each rule takes an op and a `Pullback`, and returns nothing if it cannot
/// fail.
template <auto... rules>
void addGradients(MLIRContext &context) {
  auto add = [&]<auto rule>() {
    using OpT =
        typename llvm::function_traits<decltype(rule)>::template arg_t<0>;
    OpT::template attachInterface<detail::GradientModel<OpT, rule>>(context);
  };
  (add.template operator()<rules>(), ...);
}

using AddFamily = void(MLIRContext &);
AddFamily addCallGradients, addCollectiveGradients, addContractionGradients,
    addControlFlowGradients, addElementwiseGradients, addFusedGradients,
    addIndexingGradients, addLinearAlgebraGradients, addMovementGradients,
    addReductionGradients;

} // namespace mlir::rlx

#endif // RLX_LIB_DIALECT_RLX_TRANSFORMS_AUTODIFF_RULES_H
