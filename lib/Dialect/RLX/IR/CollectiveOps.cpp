#include "rlx/Dialect/RLX/IR/RLX.h"

using namespace mlir;
using namespace mlir::rlx;

/// Returns the size of a group.
template <typename Adaptor>
static int64_t checkGroups(ShapeInference &shapes, Adaptor op) {
  SmallVector<int64_t> sorted(op.getRanks());
  llvm::sort(sorted);
  shapes.check(!sorted.empty() &&
                   llvm::equal(sorted, llvm::seq<int64_t>(std::ssize(sorted))),
               "expected `ranks` to have each rank once, from 0 on");
  shapes.divide(std::ssize(sorted), op.getGroupSize(),
                "cannot put {0} ranks in groups of {1}");
  return op.getGroupSize();
}

/// The input's shape, with one axis cut into `parts` and then one repeated.
static LogicalResult addResized(ShapeInference &shapes, Value input,
                                int64_t parts, std::optional<int64_t> cut,
                                std::optional<int64_t> repeated) {
  Shape shape = shapes.shapeOf(input);
  for (auto [given, isCut] : {std::pair(cut, true), {repeated, false}}) {
    if (!given)
      continue;
    FailureOr<int64_t> axis = shapes.axis(*given, shape.size());
    if (failed(axis))
      return failure();
    shape[*axis] =
        isCut ? shapes.divide(shape[*axis], parts,
                              "cannot split an extent of {0} over {1} ranks")
              : shape[*axis] * parts;
  }
  return shapes.addResult(shape, getElementTypeOrSelf(input));
}

LogicalResult AllGatherOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  return addResized(shapes, op.getInput(), checkGroups(shapes, op),
                    std::nullopt, op.getAxis());
}

LogicalResult AllReduceOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  checkGroups(shapes, op);
  shapes.checkReduces(op.getKind(), getElementTypeOrSelf(op.getInput()));
  return shapes.addResultLike(op.getInput());
}

LogicalResult ReduceScatterOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  shapes.checkReduces(op.getKind(), getElementTypeOrSelf(op.getInput()));
  return addResized(shapes, op.getInput(), checkGroups(shapes, op),
                    op.getAxis(), std::nullopt);
}

LogicalResult BroadcastOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  checkGroups(shapes, op);
  return shapes.addResultLike(op.getInput());
}

LogicalResult AllToAllOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  return addResized(shapes, op.getInput(), checkGroups(shapes, op),
                    op.getSplitAxis(), op.getConcatAxis());
}

LogicalResult PermuteOp::shapeRule(ShapeInference &shapes, Adaptor op) {
  ArrayRef<int64_t> sources = op.getSources();
  auto isSource = [&](int64_t rank) {
    return rank >= -1 && rank < std::ssize(sources);
  };
  shapes.check(!sources.empty() && llvm::all_of(sources, isSource),
               "expected `sources` to have a rank or -1 for each rank");
  return shapes.addResultLike(op.getInput());
}
