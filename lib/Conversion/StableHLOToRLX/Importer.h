#ifndef RLX_LIB_CONVERSION_STABLEHLOTORLX_IMPORTER_H
#define RLX_LIB_CONVERSION_STABLEHLOTORLX_IMPORTER_H

#include "rlx/Conversion/Utils/Windows.h"
#include "rlx/Dialect/StableHLO/StableHLO.h"

namespace mlir::rlx {

/// The builder that a rule gets for importing one op. The op's operands have
/// been imported already, where that was possible.
class Importer : public Formula {
public:
  using Formula::Formula;

  /// Replaces the op, or declines if `results` cannot have its result types.
  LogicalResult finish(ValueRange results);
  /// Likewise, after casting them.
  LogicalResult finishAs(ArrayRef<Term> results);
  /// Declines until the op's regions have been imported, which takes a round,
  /// and unless they can be mapped over tensors.
  LogicalResult checkRegions();
  /// Declines unless rlx has the types of all operands and results.
  LogicalResult checkTypes();

  /// The elements of an integer tensor that holds extents. Where it was
  /// computed from extents, so are these, and the tensor is not needed.
  Shape readExtents(Value tensor);
  /// The shape of the op's result, with `tensor` giving the dynamic extents.
  Shape readResultShape(Value tensor);
};

constexpr StringLiteral kWrongElements = "it is not defined for these elements";

/// Adds a pattern that imports `OpT` by `rule(op, importer)`.
template <typename OpT, typename Rule>
void addImport(RewritePatternSet &patterns, Rule rule) {
  struct Pattern final : OpRewritePattern<OpT> {
    Pattern(MLIRContext *context, Rule rule)
        : OpRewritePattern<OpT>(context), rule(rule) {}

    LogicalResult matchAndRewrite(OpT op,
                                  PatternRewriter &rewriter) const override {
      Importer importer(rewriter, op);
      return failed(importer.checkTypes()) ? failure() : rule(op, importer);
    }

    Rule rule;
  };
  patterns.add<Pattern>(patterns.getContext(), rule);
}

template <typename OpT>
void addImport(RewritePatternSet &patterns,
               LogicalResult (*rule)(OpT, Importer &)) {
  addImport<OpT, decltype(rule)>(patterns, rule);
}

/// The kind of `rlx.unary` that an op is, if it is one.
std::optional<UnaryKind> getUnaryKind(Operation *op);

using Paddings = SmallVector<Padding>;
Term pad(Importer &b, Value x, Value value, ArrayRef<Padding> paddings);

/// The values and the positions of the `k` largest along the last axis.
Terms takeLargest(Importer &b, Term x, Index k);
/// What `rng_bit_generator` does, for a result of `shape`.
LogicalResult finishRandomBits(Importer &b, stablehlo::RngAlgorithm algorithm,
                               Value state, ArrayRef<Index> shape, Type type);
LogicalResult importShapeAssertion(stablehlo::CustomCallOp op, Importer &b);
/// The attributes that a custom call has for its kernel; null if it has none.
Attribute getBackendConfig(stablehlo::CustomCallOp op);
/// Names an operand or a result that the call does not lay out row-major, or if
/// it has `matrixRank`, as column-major matrices. Empty if there is none.
std::string findOtherLayout(stablehlo::CustomCallOp op,
                            int64_t matrixRank = -1);
/// Whether `op` is a custom call that only advises a compiler.
bool isHintCall(Operation *op);

/// Notes on the ops what they need of the module, before any is imported. A
/// module that does not say how many processes it has gets as many as it names.
void prepareCollectives(ModuleOp module);

using PopulateImports = void(RewritePatternSet &);
PopulateImports populateBatchNormImports, populateCollectiveImports,
    populateContractionImports, populateControlFlowImports,
    populateCustomCallImports, populateElementwiseImports,
    populateGatherImports, populateLinearAlgebraImports,
    populateMovementImports, populateRandomImports, populateReductionImports,
    populateScatterImports, populateShapeImports, populateSortImports,
    populateSpecialFunctionImports, populateWindowImports;

} // namespace mlir::rlx

#endif // RLX_LIB_CONVERSION_STABLEHLOTORLX_IMPORTER_H
