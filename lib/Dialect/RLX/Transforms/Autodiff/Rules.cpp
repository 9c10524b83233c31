#include "Rules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::rlx;

void rlx::registerGradients(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, RLXDialect *,
                            func::FuncDialect *) {
    for (AddFamily *add :
         {addCallGradients, addCollectiveGradients, addContractionGradients,
          addControlFlowGradients, addElementwiseGradients, addFusedGradients,
          addIndexingGradients, addLinearAlgebraGradients, addMovementGradients,
          addReductionGradients})
      add(*context);
  });
}
