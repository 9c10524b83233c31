#include "Reader.h"

#include "rlx/Dialect/Torch/TMTensor.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rlx;

static Value getYieldedValue(Region &body) {
  return body.front().getTerminator()->getOperand(0);
}

/// What `body` does, if it combines its two arguments with one op.
static std::optional<ScatterKind> getCombination(Region &body) {
  Operation *step = getYieldedValue(body).getDefiningOp();
  if (!step || !std::is_permutation(body.args_begin(), body.args_end(),
                                    step->operand_begin(), step->operand_end(),
                                    std::equal_to<Value>()))
    return std::nullopt;
  using namespace arith;
  bool isBool = step->getResult(0).getType().isInteger(1);
  if (isBool ? isa<OrIOp, MaxUIOp>(step) : isa<MaximumFOp, MaxSIOp>(step))
    return ScatterKind::Max;
  if (isBool ? isa<AndIOp, MinUIOp, MulIOp>(step)
             : isa<MinimumFOp, MinSIOp>(step))
    return ScatterKind::Min;
  if (!isBool && isa<AddFOp, AddIOp, MulFOp, MulIOp>(step))
    return isa<AddFOp, AddIOp>(step) ? ScatterKind::Add : ScatterKind::Mul;
  return std::nullopt;
}

static LogicalResult importScan(tm_tensor::ScanOp op, Reader &b) {
  std::optional<ScatterKind> kind = getCombination(op.getRegion());
  if ((kind != ScatterKind::Add && kind != ScatterKind::Mul) ||
      !op.getInclusive())
    return b.decline("only inclusive sums and products are supported");
  Term x = b.read(op.getInputs().front());
  int64_t axis = op.getDimension();
  if (kind == ScatterKind::Add)
    return b.finish({b.term(CumsumOp::create(b, x, axis, false)), x.sum(axis)});
  return b.finish({b.term(CumprodOp::create(b, x, axis, false)),
                   x.reduce(ReduceKind::Prod, axis)});
}

static LogicalResult importScatter(tm_tensor::ScatterOp op, Reader &b) {
  Region &body = op.getRegion();
  std::optional<ScatterKind> kind = getYieldedValue(body) == body.getArgument(0)
                                        ? ScatterKind::Set
                                        : getCombination(body);
  if (!kind)
    return b.decline("it must set, add, multiply, or take an extremum");
  Term updates = b.read(op.getOperand(0)), x = b.read(op.getOperand(2));
  Term indices = b.read(op.getOperand(1)).cast(b.getI64Type());
  Shape strides = getRowMajorStrides(x.shape());
  Term offsets = b.number(0);
  for (auto [column, axis] : llvm::enumerate(op.getDimensionMap()))
    offsets = offsets +
              indices.at(1, column).along(0, updates) * b.number(strides[axis]);
  Terms positions = b.getPositions(updates.shape());
  for (auto [position, stride] : llvm::zip(
           llvm::reverse(llvm::drop_begin(positions)), llvm::reverse(strides)))
    offsets = offsets + position * b.number(stride);
  Value flat = ScatterOp::create(b, x.flatten(),
                                 offsets.expand(updates.shape()).flatten(),
                                 updates.flatten(), *kind, 0);
  return b.finish(b.term(flat).reshape(x.shape()));
}

static LogicalResult importSort(tm_tensor::SortOp op, Reader &b) {
  Operation *test = getYieldedValue(op.getRegion()).getDefiningOp();
  StringRef predicate;
  if (test && llvm::equal(test->getOperands(),
                          op.getRegion().getArguments().take_front(2)))
    TypeSwitch<Operation *>(test).Case<arith::CmpFOp, arith::CmpIOp>(
        [&](auto compare) {
          predicate = stringifyEnum(compare.getPredicate());
        });
  if (predicate.size() != 3 || !StringRef("gl").contains(predicate[1]))
    return b.decline("it must compare the elements of its first operand");

  int64_t axis = op.getDimension();
  auto orient = [&](Term x) {
    return predicate[1] == 'g' ? x.reverse(axis) : x;
  };
  SmallVector<Value> tensors;
  for (Term x : b.readAll(op.getOutputs()))
    tensors.push_back(orient(x));
  Type key = getElementTypeOrSelf(tensors.front());
  if (predicate[0] == 'u' && key.isInteger() && !key.isInteger(1))
    tensors.front() = b.cast(
        tensors.front(), b.getIntegerType(key.getIntOrFloatBitWidth(), false));
  Terms sorted = llvm::map_to_vector(
      b.terms(SortOp::create(b, tensors, axis).getResults()), orient);
  sorted.front() = sorted.front().cast(key);
  return b.finish(sorted);
}

static LogicalResult importAttention(tm_tensor::AttentionOp op, Reader &b) {
  if (!op->getDiscardableAttrDictionary().empty())
    return b.decline("it has attributes that are not known");
  Terms heads = llvm::map_to_vector(b.readAll(op.getInputs()),
                                    [](Term x) { return x.unsqueeze(1); });
  heads.resize(4);
  MaskKind kind = !heads[3]                                ? MaskKind::None
                  : heads[3].getElementType().isInteger(1) ? MaskKind::Boolean
                                                           : MaskKind::Bias;
  Value result = AttentionOp::create(b, heads[0], heads[1], heads[2], heads[3],
                                     HeadLayout::Bhsd, kind, nullptr, nullptr,
                                     nullptr, nullptr);
  return b.finish(b.term(result).at(1, 0));
}

LogicalResult rlx::importTMTensorOp(Operation *op, Reader &b) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case([&](tm_tensor::AttentionOp attention) {
        return importAttention(attention, b);
      })
      .Case([&](tm_tensor::ScanOp scan) { return importScan(scan, b); })
      .Case([&](tm_tensor::ScatterOp scatter) {
        return importScatter(scatter, b);
      })
      .Case([&](tm_tensor::SortOp sort) { return importSort(sort, b); })
      .Default(failure());
}
