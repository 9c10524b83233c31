#include "rlx/Codegen/CPU/Passes.h"
#include "rlx/Codegen/Common/Program.h"
#include "rlx/Codegen/Common/RuntimeCalls.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_OUTLINETASKSPASS
#include "rlx/Codegen/CPU/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// A launch writes only to buffers that it has under no other name, but for
/// those that are marked.
static bool mayAlias(Value pointer) {
  while (auto step = pointer.getDefiningOp<LLVM::GEPOp>())
    pointer = step.getBase();
  auto argument = dyn_cast<BlockArgument>(pointer);
  auto kernel = dyn_cast<func::FuncOp>(pointer.getParentBlock()->getParentOp());
  return !argument || !kernel ||
         kernel.getArgAttr(argument.getArgNumber(), exec::kInPlaceAttr);
}

/// Makes `op`'s body a function of what it uses, and returns those values.
/// Pointers become arguments so that they can be `noalias`.
static SetVector<Value> outlineBody(exec::ParallelOp op, func::FuncOp body) {
  SetVector<Value> captured = isolateBody(op);
  OpBuilder b(op.getContext());
  body.getBody().takeBody(op.getRegion());
  body.setType(b.getFunctionType(body.front().getArgumentTypes(), {}));
  // The captured values are the last arguments.
  size_t first = body.getNumArguments() - captured.size();
  for (BlockArgument argument : body.getArguments())
    if (size_t position = argument.getArgNumber();
        isa<LLVM::LLVMPointerType>(argument.getType()) &&
        (position < first || !mayAlias(captured[position - first])))
      body.setArgAttr(argument.getArgNumber(),
                      LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
  b.setInsertionPointToEnd(&body.front());
  func::ReturnOp::create(b, op.getLoc());
  return captured;
}

static void outlineTask(exec::ParallelOp op, SymbolTable &symbols) {
  OpBuilder atOp(op);
  RuntimeBuilder b(atOp, op);
  auto kernel = op->getParentOfType<func::FuncOp>();
  Type pointer = b.getPointerType(), i64 = b.getI64Type();
  auto createFunction = [&](StringRef suffix, TypeRange inputs) {
    auto function =
        func::FuncOp::create(op.getLoc(), (kernel.getName() + suffix).str(),
                             b.getFunctionType(inputs, {}));
    function.setPrivate();
    function->setAttr(exec::kKernelAttr, b.getUnitAttr());
    symbols.insert(function, kernel->getIterator());
    return function;
  };
  auto convert = [&](Value value, Type type) -> Value {
    return value.getType() == type ? value
                                   : arith::IndexCastOp::create(b, type, value);
  };
  auto getStoredType = [&](Value value) {
    return value.getType().isIndex() ? i64 : pointer;
  };

  func::FuncOp body = createFunction(".body", {});
  SetVector<Value> captured = outlineBody(op, body);
  func::FuncOp task = createFunction(".task", {pointer, i64, pointer});

  SmallVector<Value> stored;
  for (Value value : captured)
    stored.push_back(convert(value, getStoredType(value)));
  Value address =
      UnrealizedConversionCastOp::create(
          b, pointer,
          func::ConstantOp::create(b, task.getFunctionType(), task.getName())
              .getResult())
          .getResult(0);
  b.callService(offsetof(RlxContext, parallel),
                {address, b.spill(stored), convert(op.getCount(), i64),
                 convert(op.getScratchBytes(), i64)});
  op.erase();

  b.setInsertionPointToStart(task.addEntryBlock());
  SmallVector<Value> arguments{convert(task.getArgument(1), b.getIndexType()),
                               task.getArgument(2)};
  for (auto [index, value] : llvm::enumerate(captured))
    arguments.push_back(
        convert(b.loadField(getStoredType(value), task.getArgument(0),
                            index * sizeof(int64_t)),
                value.getType()));
  func::CallOp::create(b, body, arguments);
  func::ReturnOp::create(b);
}

namespace {

struct OutlineTasks final : rlx::impl::OutlineTasksPassBase<OutlineTasks> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<exec::ParallelOp> ops;
    getOperation().walk([&](exec::ParallelOp op) { ops.push_back(op); });
    for (exec::ParallelOp op : ops)
      outlineTask(op, symbols);
  }
};

} // namespace
