#include "rlx/Dialect/RLX/Transforms/Passes.h"
#include "rlx/Runtime/Limits.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_CHECKLIMITSPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace rlxrt;

namespace {

/// Of an op, with all that it holds or calls.
struct Size {
  int64_t ops = 1;
  int depth = 0;
};

class Measurer {
public:
  explicit Measurer(ModuleOp module) : symbols(module) {
    ranks.addWalk([](RankedTensorType type) {
      return type.getShape().size() > kMaxRank ? WalkResult::interrupt()
                                               : WalkResult::advance();
    });
  }

  /// `level` is how many regions and calls are around it.
  FailureOr<Size> measureSymbol(Operation *symbol, int level);

private:
  FailureOr<Size> measure(Operation *op, int level);
  LogicalResult checkRanks(Operation *op, TypeRange types);

  SymbolTable symbols;
  AttrTypeWalker ranks;
  DenseMap<Operation *, Size> sizes;
};

struct CheckLimits final : rlx::impl::CheckLimitsPassBase<CheckLimits> {
  void runOnOperation() override {
    Measurer measurer(getOperation());
    for (Operation &op : getOperation().getOps())
      if (failed(measurer.measureSymbol(&op, 0)))
        return signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace

static InFlightDiagnostic reportDepth(Operation *op) {
  return emitError(op->getLoc())
         << "regions and calls are nested more than " << kMaxNesting << " deep";
}

LogicalResult Measurer::checkRanks(Operation *op, TypeRange types) {
  for (Type type : types)
    if (ranks.walk(type).wasInterrupted())
      return emitError(op->getLoc())
             << "a tensor has a rank above the limit of " << kMaxRank;
  return success();
}

FailureOr<Size> Measurer::measureSymbol(Operation *symbol, int level) {
  // A recursive call counts as one op. It is refused later, for what it is.
  auto [known, isNew] = sizes.try_emplace(symbol);
  if (!isNew)
    return known->second;
  FailureOr<Size> size = measure(symbol, level);
  if (succeeded(size))
    sizes[symbol] = *size;
  return size;
}

FailureOr<Size> Measurer::measure(Operation *op, int level) {
  if (level > kMaxNesting)
    return reportDepth(op);
  if (failed(checkRanks(op, op->getResultTypes())))
    return failure();
  Size total;
  auto add = [&](FailureOr<Size> part, int levels) {
    if (succeeded(part))
      total = {total.ops + part->ops,
               std::max(total.depth, part->depth + levels)};
    return succeeded(part);
  };
  for (Region &region : op->getRegions())
    for (Block &block : region) {
      if (failed(checkRanks(op, block.getArgumentTypes())))
        return failure();
      for (Operation &nested : block)
        if (!add(measure(&nested, level + 1), 1))
          return failure();
    }
  // Composites and custom ops are inlined too, and so any symbol counts. The
  // callee's own region is the level that a call adds.
  for (NamedAttribute attribute : op->getAttrDictionary())
    if (auto name = dyn_cast<FlatSymbolRefAttr>(attribute.getValue()))
      if (Operation *callee = symbols.lookup(name.getAttr());
          callee && !add(measureSymbol(callee, level), 0))
        return failure();
  if (total.depth > kMaxNesting)
    return reportDepth(op);
  if (total.ops > kMaxOps)
    return emitError(op->getLoc())
           << "with its calls inlined this has " << total.ops
           << " ops, and the limit is " << kMaxOps
           << "; write what repeats as a loop";
  return total;
}
