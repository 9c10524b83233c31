#include "rlx/Dialect/RLX/Transforms/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Transforms/Inliner.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/SCCIterator.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_INLINECALLSPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;

/// Upstream's utility splits the call's block, and so the call first gets a
/// block of its own.
static void inlineInPlace(InlinerInterface &interface, func::CallOp call,
                          func::FuncOp callee) {
  Block *home = call->getBlock();
  Block::iterator next = std::next(call->getIterator());
  Block &own = home->getParent()->emplaceBlock();
  call->moveBefore(&own, own.end());
  if (succeeded(inlineCall(interface, InlinerConfig().getCloneCallback(), call,
                           callee, &callee.getBody())))
    call.erase();
  home->getOperations().splice(next, own.getOperations());
  own.erase();
}

namespace {

struct InlineCalls final : rlx::impl::InlineCallsPassBase<InlineCalls> {
  void runOnOperation() override {
    InlinerInterface interface(&getContext());
    const CallGraph graph(getOperation());
    // Callees come first, and so have no calls left when they are copied.
    DenseMap<StringAttr, func::FuncOp> finished;
    for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
      const CallGraphNode *node = group->front();
      if (group.hasCycle() || node->isExternal())
        continue;
      auto function =
          dyn_cast<func::FuncOp>(node->getCallableRegion()->getParentOp());
      if (!function || function->getParentOp() != getOperation())
        continue;
      SmallVector<func::CallOp> calls;
      function.walk([&](func::CallOp call) { calls.push_back(call); });
      for (func::CallOp call : calls)
        if (func::FuncOp callee =
                finished.lookup(call.getCalleeAttr().getAttr()))
          inlineInPlace(interface, call, callee);
      if (function.getBody().hasOneBlock())
        finished[function.getSymNameAttr()] = function;
    }
  }
};

} // namespace
