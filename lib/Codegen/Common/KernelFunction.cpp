// What the function of a kernel has in it for every back end.

#include "rlx/Codegen/Common/RuntimeCalls.h"
#include "rlx/Codegen/Common/Stage.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::rlx;

namespace {

/// What a kernel does, for profiles. A value that it reads again counts once.
struct Work {
  void add(KernelBuilder &b, Operation *op);

  Index flops = 0, bytes = 0;
};

} // namespace

void Work::add(KernelBuilder &b, Operation *op) {
  for (Value tensor :
       llvm::concat<Value>(cast<DestinationStyleOpInterface>(op).getDpsInputs(),
                           op->getResults())) {
    if (!isa<TensorType>(tensor.getType()))
      continue;
    if (auto unpack = tensor.getDefiningOp<linalg::UnPackOp>())
      tensor = unpack.getSource();
    if (const View &view = b.getView(tensor); view.base)
      bytes =
          bytes + product(view.sizes) * exec::getElementSize(view.elementType);
  }
  if (auto attention = dyn_cast<exec::AttentionOp>(op)) {
    // Each channel of a query or a result meets each key.
    int64_t keyAxis = attention.getAxes()[6];
    Index keys = keyAxis < 0 ? 1 : b.getView(op->getOperand(1)).sizes[keyAxis];
    for (Value tensor : {op->getOperand(0), op->getOperands().back()})
      flops = flops + product(b.getView(tensor).sizes) * keys * 2;
  }
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return;
  int64_t numFlops = 0, numBytes = 0;
  for (Operation &nested : generic.getBody()->without_terminator()) {
    Type type = nested.getResult(0).getType();
    if (isa<tensor::ExtractOp>(nested))
      numBytes += exec::getElementSize(type);
    else if (isa<FloatType>(type) &&
             !isa<arith::ConstantOp, CastOpInterface>(nested))
      ++numFlops;
  }
  Index steps = product(Stage(b, generic).loopSizes);
  flops = flops + steps * numFlops;
  bytes = bytes + steps * numBytes;
}

static_assert(sizeof(RlxBuffer) == 2 * sizeof(void *));

static void generateExternalCall(KernelBuilder &b, exec::ExternalOp op) {
  Value call = arith::ConstantOp::create(b, op.getCallAttr());
  RuntimeBuilder runtime(b, call.getDefiningOp());
  SmallVector<Value> buffers;
  for (Value tensor : op.getOperands()) {
    const View &view = b.getView(tensor);
    SmallVector<Value> extents;
    for (auto [axis, size] : llvm::enumerate(view.sizes))
      if (cast<ShapedType>(tensor.getType()).isDynamicDim(axis))
        extents.push_back(
            arith::IndexCastOp::create(b, b.getI64Type(), size.materialize(b)));
    buffers.append({view.base, runtime.spill(extents)});
  }
  runtime.callService(offsetof(RlxContext, kernel),
                      {call, runtime.spill(buffers)});
}

void KernelBuilder::replaceSource() {
  SmallVector<Operation *> computations;
  Work work;
  for (Operation &op : source.front())
    if (isa<DestinationStyleOpInterface>(op) &&
        !isa<linalg::FillOp, linalg::UnPackOp, tensor::InsertSliceOp>(op))
      work.add(*this, computations.emplace_back(&op));

  SmallVector<linalg::GenericOp> generics(source.getOps<linalg::GenericOp>());
  if (std::optional<Contraction> contraction = Contraction::find(source))
    generate(*contraction);
  else if (!generics.empty())
    generate(generics);
  for (Operation *op : computations) {
    if (auto external = dyn_cast<exec::ExternalOp>(op))
      generateExternalCall(*this, external);
    else if (!isa<linalg::GenericOp>(op))
      generate(op);
  }

  Values results{work.flops.materialize(*this), work.bytes.materialize(*this)};
  func::ReturnOp::create(*this, results);
  function.setType(
      getFunctionType(function.front().getArgumentTypes(), TypeRange(results)));
  function.setPrivate();
  function->setDiscardableAttrs(source->getDiscardableAttrDictionary());
  OpBuilder(source).insert(function);
  source.erase();
}
