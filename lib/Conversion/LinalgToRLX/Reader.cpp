#include "Reader.h"

#include "rlx/Dialect/RLX/Utils/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rlx;

RankedTensorType rlx::getImportedType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  Type element = tensor ? tensor.getElementType() : type;
  if (element.isIndex())
    element = IntegerType::get(type.getContext(), 64);
  return tensor ? tensor.clone(element) : RankedTensorType::get({}, element);
}

Term Reader::read(Value value) {
  RankedTensorType type = getImportedType(value.getType());
  if (value.getType() == type)
    return term(value);
  if (auto constant = value.getDefiningOp<arith::ConstantOp>())
    return computeElementwise(constant, {});
  auto glue = value.getDefiningOp<UnrealizedConversionCastOp>();
  if (glue && glue.getOperandTypes() == TypeRange(type))
    return term(glue.getOperand(0));
  if (!value.getType().isIntOrIndex())
    return term(
        UnrealizedConversionCastOp::create(*this, type, value).getResult(0));
  if (!value.getType().isIndex())
    value = createOrFold<arith::IndexCastOp>(getIndexType(), value);
  return number(readIndex(value)).cast(type.getElementType());
}

Terms Reader::readAll(ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return read(value); });
}

Index Reader::readIndex(OpFoldResult index) {
  if (std::optional<int64_t> constant = getConstantIntValue(index))
    return *constant;
  return {*this, index};
}

Shape Reader::readIndices(ArrayRef<OpFoldResult> indices) {
  return llvm::map_to_vector<4>(
      indices, [&](OpFoldResult index) { return readIndex(index); });
}

Value Reader::present(Term x, Type type) {
  Value value = conform(x, getImportedType(type));
  if (value.getType() == type)
    return value;
  if (!type.isIntOrIndex())
    return UnrealizedConversionCastOp::create(*this, type, value).getResult(0);
  value = getScalarAsIndex(*this, cast(value, getI64Type())).materialize(*this);
  return type.isIndex() ? value
                        : arith::IndexCastOp::create(*this, type, value);
}

LogicalResult Reader::finish(ArrayRef<Term> results) {
  SmallVector<Value> values;
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    values.push_back(present(result, type));
  rewriter.replaceOp(op, values);
  return success();
}

Term Reader::extract(Term x, ArrayRef<Term> positions) {
  if (positions.empty())
    return x;
  Term offsets = positions.front();
  for (int64_t axis : llvm::seq<int64_t>(1, x.rank()))
    offsets = offsets * number(x.extent(axis)) + positions[axis];
  return x.flatten().gather(offsets, 0);
}

Terms Reader::getPositions(ArrayRef<Index> shape) {
  Terms positions;
  for (auto [axis, extent] : llvm::enumerate(shape))
    positions.push_back(
        term(alongAxis(arange(extent), axis, std::ssize(shape))));
  return positions;
}

FailureOr<Terms> Reader::mapBody(Block &body, ArrayRef<Term> arguments,
                                 ArrayRef<Term> positions) {
  DenseMap<Value, Term> values(
      llvm::from_range,
      llvm::map_range(
          llvm::zip_equal(body.getArguments(), arguments), [](auto pair) {
            return std::pair<Value, Term>(std::get<0>(pair), std::get<1>(pair));
          }));
  auto getOperands = [&](Operation &step) {
    return llvm::map_to_vector(step.getOperands(), [&](Value operand) {
      return operand.getParentBlock() == &body ? values.lookup(operand)
                                               : read(operand);
    });
  };
  for (Operation &step : body.without_terminator()) {
    if (auto check = dyn_cast<cf::AssertOp>(step)) {
      Term all = getOperands(step).front().flatten().reduce(ReduceKind::Min, 0);
      AssertOp::create(*this, readFlag(*this, all), check.getMsg(),
                       ValueRange());
      continue;
    }
    Term result;
    if (step.getNumResults() == 1 &&
        isSupportedTensorType(getImportedType(step.getResult(0).getType()))) {
      Terms operands = getOperands(step);
      if (auto index = dyn_cast<linalg::IndexOp>(step))
        result = positions[index.getDim()];
      else if (isa<tensor::ExtractOp>(step))
        result = extract(operands[0], ArrayRef(operands).drop_front());
      else if (auto dim = dyn_cast<tensor::DimOp>(step);
               dim && dim.getConstantIndex())
        result = number(operands[0].extent(*dim.getConstantIndex()));
      else
        result = computeElementwise(&step, operands);
    }
    if (!result)
      return decline("its body has '" + step.getName().getStringRef() +
                     "', which is not supported for these types");
    values[step.getResult(0)] = result;
  }
  return getOperands(*body.getTerminator());
}
