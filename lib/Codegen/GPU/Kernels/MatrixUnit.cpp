#include "MatrixUnit.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {

struct ScalarUnit final : MatrixUnit {
  using MatrixUnit::MatrixUnit;

  Share getShare(Index lane) const override {
    Index row = lane % layout.rows, column = lane / layout.rows;
    return {{row}, column, 0, {{row, column}}};
  }

  Values multiply(KernelBuilder &b, ValueRange rows, Value column,
                  ValueRange sums) const override {
    Value sum = sums[0];
    for (int64_t k : llvm::seq(layout.run)) {
      Value x = vector::ExtractOp::create(b, rows[0], k),
            y = vector::ExtractOp::create(b, column, k);
      if (layout.factorType != layout.sumType) {
        x = arith::ExtFOp::create(b, layout.sumType, x);
        y = arith::ExtFOp::create(b, layout.sumType, y);
      }
      sum = layout.sumType.isInteger()
                ? b.add(sum, arith::MulIOp::create(b, x, y))
                : LLVM::FMAOp::create(b, x, y, sum);
    }
    return {sum};
  }
};

} // namespace

Type MatrixUnit::getSumType(Type factorType) {
  Builder b(factorType.getContext());
  return factorType.isInteger() ? Type(b.getI32Type()) : b.getF32Type();
}

std::unique_ptr<MatrixUnit> MatrixUnit::getScalar(Type type, int64_t warpSize) {
  int64_t run = exec::getElementSize(type) > 4 ? 2 : 4;
  return std::make_unique<ScalarUnit>(Layout{
      .factorType = type,
      .sumType = type.isF16() ? Float32Type::get(type.getContext()) : type,
      .rows = 8,
      .columns = warpSize / 8,
      .depth = run,
      .run = run,
      .tileDepth = 4 * run,
      .pitch = 5 * run});
}
