#ifndef RLX_LIB_CODEGEN_LLVM_ARITHMETIC_H
#define RLX_LIB_CODEGEN_LLVM_ARITHMETIC_H

// What the expansions of math functions are written with.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::rlx {

/// Arithmetic on one type of float, or on vectors of it. Operands are values or
/// constants.
class Arithmetic {
public:
  Arithmetic(ImplicitLocOpBuilder &b, Type type)
      : b(b), floats(type),
        integers(like(b.getIntegerType(
            getElementTypeOrSelf(type).getIntOrFloatBitWidth()))) {}

protected:
  using CmpFPredicate = arith::CmpFPredicate;

  /// With as many lanes as the floats have.
  Type like(Type element) const {
    auto vector = dyn_cast<VectorType>(floats);
    return vector ? Type(vector.clone(element)) : element;
  }
  Value of(Value value) { return value; }
  Value of(std::floating_point auto value) {
    return splat(floats, b.getFloatAttr(getElementTypeOrSelf(floats), value));
  }
  Value of(std::integral auto value) {
    return splat(integers,
                 b.getIntegerAttr(getElementTypeOrSelf(integers), value));
  }
  Value splat(Type type, TypedAttr value) {
    auto vector = dyn_cast<VectorType>(type);
    return arith::ConstantOp::create(
        b, vector ? cast<TypedAttr>(DenseElementsAttr::get(vector, value))
                  : value);
  }
  template <typename OpT, typename... Operands>
  Value op(Operands... operands) {
    return std::apply(
        [&](auto... values) -> Value { return OpT::create(b, values...); },
        std::array{of(operands)...});
  }
  Value add(auto x, auto y) { return op<arith::AddFOp>(x, y); }
  Value sub(auto x, auto y) { return op<arith::SubFOp>(x, y); }
  Value mul(auto x, auto y) { return op<arith::MulFOp>(x, y); }
  Value div(auto x, auto y) { return op<arith::DivFOp>(x, y); }
  Value fma(auto x, auto y, auto z) { return op<math::FmaOp>(x, y, z); }
  Value select(Value c, auto x, auto y) { return op<arith::SelectOp>(c, x, y); }
  Value compare(CmpFPredicate predicate, auto x, auto y) {
    Value lhs = of(x);
    return arith::CmpFOp::create(b, predicate, lhs, of(y));
  }
  Value less(auto x, auto y) { return compare(CmpFPredicate::OLT, x, y); }
  Value equal(auto x, auto y) { return compare(CmpFPredicate::OEQ, x, y); }
  // These let NaN through.
  Value atMost(Value x, double limit) {
    return select(less(limit, x), limit, x);
  }
  Value atLeast(Value x, double limit) {
    return select(less(x, limit), limit, x);
  }
  Value toBits(Value x) { return arith::BitcastOp::create(b, integers, x); }
  Value fromBits(Value x) { return arith::BitcastOp::create(b, floats, x); }

  Value polynomial(Value x, ArrayRef<double> coefficients) {
    Value sum = of(coefficients.back());
    for (double coefficient : llvm::reverse(coefficients.drop_back()))
      sum = fma(sum, x, coefficient);
    return sum;
  }

  ImplicitLocOpBuilder &b;
  Type floats, integers;
};

/// For the functions of `f64`, and for those of angles and of two arguments.
void populateSeriesExpansions(RewritePatternSet &patterns);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_LLVM_ARITHMETIC_H
