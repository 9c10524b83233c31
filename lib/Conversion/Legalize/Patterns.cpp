#include "Families.h"

#include "rlx/Conversion/Legalize/Legalize.h"
#include "rlx/Dialect/RLX/Transforms/Decompositions.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {
class FunctionPattern final : public RewritePattern {
public:
  FunctionPattern(MLIRContext *context, StringRef opName, StringRef name,
                  Decomposition rule, PatternBenefit benefit)
      : RewritePattern(opName, benefit, context), rule(std::move(rule)) {
    setDebugName(name);
  }

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return rule(op, rewriter);
  }

private:
  Decomposition rule;
};
} // namespace

void rlx::addDecomposition(RewritePatternSet &patterns, StringRef opName,
                           StringRef name, Decomposition rule,
                           PatternBenefit benefit) {
  patterns.add<FunctionPattern>(patterns.getContext(), opName, name,
                                std::move(rule), benefit);
}

LogicalResult rlx::checkMemory(Formula &f, DecompositionLimits limits,
                               ArrayRef<Index> shape, Type elementType,
                               StringRef what) {
  Index bytes = llvm::divideCeil(elementType.getIntOrFloatBitWidth(), 8);
  for (Index extent : shape)
    bytes = bytes * extent.getStaticOr(1);
  if (bytes.getStatic() <= limits.memoryBudget)
    return success();
  return f.decline(what + " would take " + Twine(bytes.getStatic()) +
                   " bytes, and memory_budget is " +
                   Twine(limits.memoryBudget));
}

using Populate = void (*)(RewritePatternSet &);

static SmallVector<Populate> &getRegistry() {
  static SmallVector<Populate> registry;
  return registry;
}

void rlx::registerDecompositions(Populate populate) {
  getRegistry().push_back(populate);
}

void rlx::populateDecompositions(RewritePatternSet &patterns,
                                 DecompositionLimits limits) {
  for (PopulateFamily *populate :
       {populateActivationDecompositions,   populateAttentionDecompositions,
        populateCollectiveDecompositions,   populateContractionDecompositions,
        populateControlFlowDecompositions,  populateDeltaNetDecompositions,
        populateElementwiseDecompositions,  populateFactorizationDecompositions,
        populateFourierDecompositions,      populateIndexingDecompositions,
        populateIntegerCodeDecompositions,  populateLossDecompositions,
        populateMovementDecompositions,     populateNormalizationDecompositions,
        populateQuantizationDecompositions, populateReductionDecompositions,
        populateRotaryDecompositions,       populateSortDecompositions,
        populateSourceDecompositions,       populateSpectralDecompositions,
        populateSplatDecompositions,        populateWindowDecompositions})
    populate(patterns, limits);
  for (Populate populate : getRegistry())
    populate(patterns);
}

void rlx::populateAlternatives(RewritePatternSet &patterns,
                               DecompositionLimits limits) {
  for (PopulateFamily *populate :
       {populateArithmeticAlternatives, populateAttentionAlternatives,
        populateIndexingAlternatives, populateIntegerCodeAlternatives,
        populateMovementAlternatives, populateReductionAlternatives,
        populateWindowAlternatives})
    populate(patterns, limits);
}

void rlx::populateBackEndDecompositions(RewritePatternSet &patterns) {
  populateBackEndReductions(patterns);
  populateBackEndScatters(patterns);
  populateBackEndSorts(patterns);
  populateBackEndWindows(patterns);
}

void rlx::populateRoutineDecompositions(RewritePatternSet &patterns,
                                        DecompositionLimits limits) {
  populateBackEndSpectra(patterns);
  populateBackEndTransforms(patterns, limits);
}

namespace {

struct Decompositions final : DecompositionInterface {
  using DecompositionInterface::DecompositionInterface;

  void populate(RewritePatternSet &patterns) const override {
    populateDecompositions(patterns);
  }
};

} // namespace

void rlx::registerDecompositionInterface(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *, RLXDialect *dialect) {
    dialect->addInterfaces<Decompositions>();
  });
}
