#include "Rules.h"

#include "rlx/Dialect/RLX/IR/CustomOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::rlx;

static func::FuncOp findBody(Operation *user, SymbolRefAttr name) {
  auto function =
      name ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(user, name)
           : nullptr;
  return function && function.getBody().hasOneBlock() ? function : nullptr;
}

static LogicalResult throughFunction(func::FuncOp function, ValueRange inputs,
                                     Pullback &p) {
  return p.through(
      [&] { return p.inlineRegion(function.getBody(), p.terms(inputs)); });
}

static LogicalResult pullBackCall(func::CallOp op, Pullback &p) {
  func::FuncOp callee = findBody(op, op.getCalleeAttr());
  if (!callee || !llvm::all_of(op.getOperandTypes(), isSupportedTensorType))
    return p.refuse("'" + op.getCallee() +
                    "' has no body of one block on tensors");
  return throughFunction(callee, op.getOperands(), p);
}

static LogicalResult pullBackCustom(CustomOp op, Pullback &p) {
  const CustomOpDefinition *definition = findCustomOp(op.getName());
  SmallVector<Value> gradients, inputs(op.getInputs());
  for (Value result : op.getResults())
    gradients.push_back(p.of(result));
  FailureOr<SmallVector<Value>> results;
  PatternRewriter &rewriter = p.getRewriter();
  OpBuilder::InsertionGuard guard(rewriter);
  rewriter.restoreInsertionPoint(p.saveInsertionPoint());
  if (auto name = op->getAttrOfType<SymbolRefAttr>(
          RLXDialect::GradientAttrHelper::getNameStr())) {
    func::FuncOp own = findBody(op, name);
    inputs.append(gradients);
    if (!own ||
        !llvm::equal(own.getArgumentTypes(), ValueRange(inputs).getTypes()))
      return p.refuse("its `rlx.gradient` must take its inputs, and a gradient "
                      "for each result");
    results = llvm::to_vector_of<Value>(
        p.inlineRegion(own.getBody(), p.terms(inputs)));
  } else if (definition && definition->gradient) {
    results = definition->gradient(op, gradients, rewriter);
  } else if (func::FuncOp lowering = findBody(op, op.getLoweringAttr())) {
    return throughFunction(lowering, inputs, p);
  } else {
    return p.through([&]() -> Terms {
      if (definition && definition->lower)
        results = definition->lower(op, rewriter);
      if (succeeded(results) && !llvm::is_contained(*results, Value()) &&
          TypeRange(*results) == op.getResultTypes())
        return p.terms(*results);
      (void)p.refuse("it is opaque, and none is registered for it");
      return {};
    });
  }
  if (failed(results) || results->size() != op.getInputs().size())
    return p.refuse("its own does not give one for each input");
  for (auto [input, gradient] : llvm::zip_equal(op.getInputs(), *results)) {
    if (gradient && gradient.getType() != input.getType())
      return p.refuse("its own does not have the types of the inputs");
    if (gradient)
      p.add(input, gradient);
  }
  return success();
}

void rlx::addCallGradients(MLIRContext &context) {
  addGradients<pullBackCall, pullBackCustom>(context);
}
