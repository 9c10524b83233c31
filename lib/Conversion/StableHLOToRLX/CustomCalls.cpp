#include "Types.h"

#include "rlx/Dialect/RLX/IR/CustomOps.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

Attribute rlx::getBackendConfig(hlo::CustomCallOp op) {
  Attribute config = op->getAttr("mhlo.backend_config");
  return config ? config : op.getBackendConfigAttr();
}

bool rlx::isHintCall(Operation *op) {
  auto call = dyn_cast<hlo::CustomCallOp>(op);
  return call && op->getNumOperands() == 1 && op->getNumResults() == 1 &&
         llvm::is_contained({"Sharding", "LayoutConstraint",
                             "annotate_device_placement",
                             "xla.sdy.FuncResultSharding"},
                            call.getCallTargetName());
}

/// Whether `layout`, which lists the axes from the innermost out, puts the
/// elements of `tensor` in row-major order, or in that with its last two axes
/// swapped.
static bool hasOrder(Value tensor, Attribute layout, bool isColumnMajor) {
  auto given = dyn_cast<DenseIntElementsAttr>(layout);
  int64_t rank = getRank(tensor);
  if (!given || given.size() != rank)
    return false;
  auto axes = llvm::map_to_vector(given, [](const APInt &axis) {
    return static_cast<int64_t>(axis.getLimitedValue());
  });
  auto wanted = llvm::to_vector(llvm::reverse(llvm::seq(rank)));
  if (!std::is_permutation(axes.begin(), axes.end(), wanted.begin()))
    return false;
  if (isColumnMajor)
    std::swap(wanted[0], wanted[1]);
  for (SmallVectorImpl<int64_t> *order :
       std::array<SmallVectorImpl<int64_t> *, 2>{&axes, &wanted})
    llvm::erase_if(*order, [&](int64_t axis) {
      return getTensorType(tensor).getDimSize(axis) == 1;
    });
  return axes == wanted;
}

std::string rlx::findOtherLayout(hlo::CustomCallOp op, int64_t matrixRank) {
  for (auto [role, values] : {std::pair("operand", ValueRange(op.getInputs())),
                              {"result", op.getResults()}}) {
    auto layouts =
        op->getAttrOfType<ArrayAttr>((Twine(role) + "_layouts").str());
    for (auto [i, layout] :
         llvm::enumerate(layouts ? layouts.getValue().take_front(values.size())
                                 : ArrayRef<Attribute>()))
      if (!hasOrder(values[i], layout, getRank(values[i]) == matrixRank))
        return (Twine(role) + " " + Twine(i)).str();
  }
  return {};
}

static bool isIndexTensor(Value x, int64_t rank) {
  RankedTensorType type = getTensorType(x);
  return type.getRank() == rank && type.hasStaticShape() &&
         type.getElementType().isInteger();
}

static LogicalResult importDynamicTopK(hlo::CustomCallOp op, Importer &b) {
  ValueRange inputs = op.getInputs();
  if (inputs.size() != 2 || getRank(inputs[0]) == 0 ||
      !isIndexTensor(inputs[1], 0))
    return b.decline("expected a tensor and a count");
  return b.finishAs(
      takeLargest(b, b.term(inputs[0]), b.readExtents(inputs[1]).front()));
}

static LogicalResult importDynamicRandomBits(hlo::CustomCallOp op,
                                             Importer &b) {
  auto algorithm = op->getAttrOfType<hlo::RngAlgorithmAttr>("rng_algorithm");
  ValueRange inputs = op.getInputs();
  if (!algorithm || inputs.size() != 2 || !isIndexTensor(inputs[1], 1) ||
      op.getNumResults() != 2)
    return b.decline("expected an algorithm, a state and a shape");
  return finishRandomBits(b, algorithm.getValue(), inputs[0],
                          b.readExtents(inputs[1]),
                          getElementTypeOrSelf(op.getResult(1)));
}

/// `shapes` has the extents of each result, or is empty if they are all static.
static LogicalResult importOpaque(hlo::CustomCallOp op, Importer &b,
                                  ValueRange inputs, ValueRange shapes) {
  ArrayAttr callees = op.getCalledComputationsAttr();
  if (op.getHasSideEffect() || op.getNumResults() == 0 ||
      (callees && !callees.empty()))
    return b.decline(
        "'" + op.getCallTargetName() +
        "' has a side effect or takes a function, which a kernel cannot");
  // A plugin's lowering works on tensors, and so has no use for a layout.
  const CustomOpDefinition *definition = findCustomOp(op.getCallTargetName());
  if (std::string other = findOtherLayout(op);
      !other.empty() && !(definition && definition->lower))
    return b.decline("'" + op.getCallTargetName() + "' asks for a layout of " +
                     other +
                     " that is not row-major, which is all that a kernel "
                     "gets; transpose the tensor around the call instead");
  SmallVector<Value> sizes;
  for (auto [result, shape] : llvm::zip(op.getResults(), shapes)) {
    if (!isIndexTensor(shape, 1) ||
        getTensorType(shape).getDimSize(0) != getRank(result))
      return b.decline("expected the extents of each result");
    sizes.append(
        getDynamics(conformTo(b, b.readExtents(shape), getTensorType(result))));
  }
  Attribute config = getBackendConfig(op);
  auto attrs = dyn_cast_if_present<DictionaryAttr>(config);
  if (auto text = dyn_cast_if_present<StringAttr>(config);
      text && !text.empty())
    attrs = b.getDictionaryAttr(b.getNamedAttr("backend_config", text));
  return b.finish(CustomOp::create(b, op.getResultTypes(),
                                   op.getCallTargetNameAttr(), inputs, sizes,
                                   attrs, /*lowering=*/nullptr)
                      .getResults());
}

static LogicalResult importCustomCall(hlo::CustomCallOp op, Expander &b) {
  StringRef name = op.getCallTargetName();
  if (name.starts_with("xla_") && name.ends_with("_callback"))
    return b.decline(
        "a program can call back into Python only under rlx.jax.jit; remove "
        "jax.debug.print, pure_callback and the like");
  if (std::optional<LogicalResult> imported = importLAPACK(op, b))
    return *imported;
  if (!llvm::all_of(op.getOperandTypes(), isSupportedTensorType) ||
      !llvm::all_of(op.getResultTypes(), isSupportedTensorType))
    return b.decline(
        "'" + name +
        "' has a type that custom calls cannot, such as complex numbers");
  if (isHintCall(op))
    return b.finish(op.getInputs());
  if (name == "shape_assertion")
    return importShapeAssertion(op, b);
  if (name == "stablehlo.dynamic_top_k")
    return importDynamicTopK(op, b);
  if (name == "stablehlo.dynamic_rng_bit_generator")
    return importDynamicRandomBits(op, b);

  // JAX puts the extents of dynamic results after the operands.
  size_t numShapes =
      op->hasAttr("indices_of_shape_operands") ? op.getNumResults() : 0;
  if (numShapes > op.getNumOperands())
    return b.decline("expected the extents of each result");
  ValueRange inputs = op.getInputs().drop_back(numShapes);
  return importOpaque(op, b, inputs, op.getInputs().take_back(numShapes));
}

void rlx::populateCustomCallImports(RewritePatternSet &patterns) {
  // A callback takes a token, whose type is not what is wrong with it.
  patterns.add(+[](hlo::CustomCallOp op, PatternRewriter &rewriter) {
    Expander importer(rewriter, op);
    return importCustomCall(op, importer);
  });
}
