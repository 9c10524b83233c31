#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Dialect/RLX/Utils/Functions.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_SELECTFUNCTIONPASS
#include "rlx/Codegen/Common/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

namespace {

struct SelectFunction final
    : rlx::impl::SelectFunctionPassBase<SelectFunction> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<func::FuncOp> chosen = chooseFunction(module, function);
    if (failed(chosen))
      return signalPassFailure();
    for (func::FuncOp candidate : module.getOps<func::FuncOp>())
      candidate.setPrivate();
    chosen->setPublic();
  }
};

} // namespace
