#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Codegen/Common/Program.h"
#include "rlx/Dialect/RLX/IR/RLX.h"
#include "rlx/Dialect/RLX/Utils/Functions.h"
#include "rlx/Runtime/ABI.h"

#include "llvm/ADT/StringSet.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_CREATEENTRYPOINTPASS
#include "rlx/Codegen/Common/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

static LogicalResult checkCompilable(func::FuncOp function) {
  if (!llvm::hasSingleElement(function.getBody()))
    return emitError(function.getLoc()) << "expected a function of one block";
  bool isValid = true;
  auto checkTypes = [&](TypeRange types, StringRef what) {
    for (auto [index, type] : llvm::enumerate(types)) {
      ShapeInference shapes;
      if (isSupportedTensorType(type) &&
          succeeded(shapes.addResult(Shape(cast<ShapedType>(type).getShape()))))
        continue;
      emitError(function.getLoc())
          << what << " " << index << " has the unsupported type " << type;
      isValid = false;
    }
  };
  checkTypes(function.getArgumentTypes(), "argument");
  checkTypes(function.getResultTypes(), "result");
  function.walk([&](func::CallOp call) {
    emitError(call.getLoc())
        << "cannot compile the call of '" << call.getCallee()
        << "', which is recursive or has no body";
    isValid = false;
  });
  function.walk([&](CustomOp op) {
    bool isDynamic = llvm::any_of(op.getResults(), [](Value result) {
      return !getTensorType(result).hasStaticShape();
    });
    if (!op.getLowering() && isDynamic != op.getSizes().empty())
      return;
    op.emitOpError(op.getLowering()
                       ? "has a lowering; run --rlx-lower-custom first"
                       : "is opaque, and so needs the `sizes` of its results");
    isValid = false;
  });
  return success(isValid);
}

/// `given` are the attributes that it has, or null.
static DictionaryAttr describeArgument(Builder &b, StringRef name,
                                       StringRef alias, bool isWeight,
                                       DictionaryAttr given = nullptr) {
  NamedAttrList attributes;
  attributes.set(exec::kAliasAttr, b.getStringAttr(alias));
  attributes.set(RLXDialect::NameAttrHelper::getNameStr(),
                 b.getStringAttr(name));
  if (isWeight)
    attributes.set(exec::kWeightAttr, b.getUnitAttr());
  if (isWeight || !given)
    return attributes.getDictionary(b.getContext());
  for (StringRef kept : {RLXDialect::DonatedAttrHelper::getNameStr(),
                         RLXDialect::ZerosAttrHelper::getNameStr()})
    if (Attribute value = given.get(kept))
      attributes.set(kept, value);
  if (Attribute next = given.get(RLXDialect::StateAttrHelper::getNameStr())) {
    attributes.set(exec::kStateAttr, next);
    if (!given.contains(RLXDialect::DonatedAttrHelper::getNameStr()))
      attributes.set(RLXDialect::DonatedAttrHelper::getNameStr(), next);
  }
  return attributes.getDictionary(b.getContext());
}

static void describeArguments(func::FuncOp function,
                              const llvm::StringSet<> &weights) {
  Builder b(function);
  SmallVector<DictionaryAttr> attributes;
  for (auto [position, names] : llvm::enumerate(nameArguments(function))) {
    const auto &[name, alias] = names;
    bool isWeight =
        weights.contains(name) || (!alias.empty() && weights.contains(alias));
    attributes.push_back(describeArgument(b, name, alias, isWeight,
                                          function.getArgAttrDict(position)));
  }
  function.setAllArgAttrs(attributes);
}

static LogicalResult turnParamsIntoArguments(func::FuncOp function) {
  Builder b(function);
  llvm::MapVector<StringRef, SmallVector<ParamOp, 1>> byName;
  function.walk([&](ParamOp op) { byName[op.getName()].push_back(op); });

  SmallVector<Type> types;
  SmallVector<DictionaryAttr> attributes;
  for (auto &[name, ops] : byName) {
    for (ParamOp op : ops) {
      if (op.getType() == ops.front().getType())
        continue;
      InFlightDiagnostic error = emitError(op.getLoc())
                                 << "the weight '" << name << "' is used as "
                                 << op.getType();
      error.attachNote(ops.front().getLoc())
          << "and as " << ops.front().getType();
      return error;
    }
    attributes.push_back(describeArgument(b, name, "", /*isWeight=*/true));
    types.push_back(ops.front().getType());
  }
  for (auto [entry, argument] :
       llvm::zip_equal(byName, appendArguments(function, types, attributes)))
    for (ParamOp op : entry.second) {
      op.replaceAllUsesWith(argument);
      op.erase();
    }
  return success();
}

DictionaryAttr rlx::describeKernelCall(StringAttr name, FunctionType type,
                                       DictionaryAttr attributes) {
  NamedAttrList call;
  call.set("name", name);
  call.set("type", TypeAttr::get(type));
  if (attributes)
    call.set("attrs", attributes);
  return call.getDictionary(name.getContext());
}

DictionaryAttr rlx::describeKernelCall(Operation *op) {
  auto custom = cast<CustomOp>(op);
  return describeKernelCall(custom.getNameAttr(),
                            FunctionType::get(op->getContext(),
                                              custom.getInputs().getTypes(),
                                              op->getResultTypes()),
                            custom.getAttrsAttr());
}

/// Numbers the opaque custom ops, and returns what the artifact says of each.
static ArrayAttr numberCalls(func::FuncOp function) {
  Builder b(function);
  SmallVector<Attribute> calls;
  function.walk([&](CustomOp op) {
    op->setAttr(exec::kCallAttr, b.getI64IntegerAttr(std::ssize(calls)));
    calls.push_back(describeKernelCall(op));
  });
  return b.getArrayAttr(calls);
}

namespace {

struct CreateEntryPoint final
    : rlx::impl::CreateEntryPointPassBase<CreateEntryPoint> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<func::FuncOp> functions = getHostFunctions(module);
    llvm::erase_if(functions, [](func::FuncOp f) { return !f.isPublic(); });
    if (functions.size() != 1) {
      emitError(module.getLoc()) << "expected one public function; run "
                                    "--rlx-select-function first";
      return signalPassFailure();
    }
    func::FuncOp function = functions.front();
    if (failed(checkCompilable(function)))
      return signalPassFailure();
    for (Operation &other : llvm::make_early_inc_range(*module.getBody()))
      if (&other != function)
        other.erase();

    Builder b(function);
    SmallVector<Type> inputs, results;
    for (auto [i, type] : llvm::enumerate(function.getArgumentTypes()))
      inputs.push_back(getHeldType(type, function.getArgAttrDict(i)));
    for (auto [i, type] : llvm::enumerate(function.getResultTypes()))
      results.push_back(getHeldType(type, function.getResultAttrDict(i)));
    describeArguments(function, llvm::StringSet<>(llvm::from_range, weights));
    function.removeResAttrsAttr();
    ArrayAttr calls = numberCalls(function);
    if (failed(turnParamsIntoArguments(function)))
      return signalPassFailure();

    llvm::append_range(inputs,
                       function.getArgumentTypes().drop_front(inputs.size()));
    function->setDiscardableAttrs(
        {b.getNamedAttr(exec::kFunctionAttr, function.getNameAttr()),
         b.getNamedAttr(exec::kSignatureAttr,
                        TypeAttr::get(b.getFunctionType(inputs, results)))});
    if (!calls.empty())
      function->setAttr(exec::kCallsAttr, calls);
    function.setName(RLX_MAIN_SYMBOL);
    if (!target.empty())
      module->setAttr(exec::kTargetAttr, b.getStringAttr(target.getValue()));
  }
};

} // namespace
