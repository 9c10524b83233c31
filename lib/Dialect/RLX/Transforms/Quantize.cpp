#include "QuantizedLayer.h"

#include "rlx/Dialect/RLX/Transforms/Passes.h"

#include "mlir/Transforms/RegionUtils.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_QUANTIZEPASS
#include "rlx/Dialect/RLX/Transforms/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;

/// The name of the largest weight that `value` is made from, if there is one.
static std::optional<std::string> findName(Value value,
                                           ArrayRef<ArgumentName> arguments) {
  std::optional<std::string> name;
  int64_t largest = 0;
  SetVector<Value> seen;
  seen.insert(value);
  for (size_t next = 0; next < seen.size(); ++next) {
    Operation *op = seen[next].getDefiningOp();
    auto param = dyn_cast_if_present<ParamOp>(op);
    auto type = dyn_cast<RankedTensorType>(seen[next].getType());
    if (op && !param) {
      seen.insert_range(op->getOperands());
    } else if (type && type.hasStaticShape() &&
               type.getNumElements() > largest) {
      largest = type.getNumElements();
      name =
          param
              ? param.getName().str()
              : arguments[cast<BlockArgument>(seen[next]).getArgNumber()].name;
    }
  }
  return name;
}

/// Whether `part` is in `name`, and no letter or digit of that adjoins it. So
/// `layer.1` is no part of `layer.10.weight`.
static bool hasPart(StringRef name, StringRef part) {
  auto isInWord = [&](size_t at) {
    return at < name.size() && (llvm::isAlnum(name[at]) || name[at] == '_');
  };
  for (size_t at = name.find(part); at != StringRef::npos;
       at = name.find(part, at + 1))
    if (!isInWord(at - 1) && !isInWord(at + part.size()))
      return !part.empty();
  return false;
}

/// The ops that look up rows of the layer's weights, as an embedding does.
static SmallVector<GatherOp> findLookUps(const Layer &layer) {
  SmallVector<GatherOp> lookUps;
  if (Value rows = findRows(layer))
    for (Operation *user : rows.getUsers())
      if (auto op = dyn_cast<GatherOp>(user);
          op && normalizeAxis(op.getAxis(), 2) == 0 && op.getInput() == rows)
        lookUps.push_back(op);
  return lookUps;
}

/// Its errors go straight into the probabilities, and with four bits would be
/// more than half as large as those of all the other layers.
static bool scoresVocabulary(const Layer &layer) {
  constexpr int64_t minOutputsPerInput = 16;
  int64_t depth = layer.getDepth().getStatic();
  return !findLookUps(layer).empty() ||
         getTensorType(layer.weights).getNumElements() / depth >=
             minOutputsPerInput * depth;
}

namespace {

struct Quantize final : rlx::impl::QuantizePassBase<Quantize> {
  using Base::Base;

  LayerFormat getFormat(const Layer &layer, bool hasPixelCodes = false) const {
    int64_t bits = mode == "int4" && !scoresVocabulary(layer) ? 4 : 8;
    return {mode == "int8" ? 0 : bits, pairs, hasPixelCodes};
  }

  /// The layers to quantize, with their names.
  FailureOr<SmallVector<std::pair<Layer, std::string>, 0>>
  chooseLayers(func::FuncOp function) {
    WeightValues known(function, weights);
    SmallVector<ArgumentName> arguments = nameArguments(function);
    SmallVector<std::pair<Layer, std::string>, 0> named, constant;
    SetVector<StringRef> unseen(keep.begin(), keep.end());
    auto see = [&](StringRef name) {
      unseen.remove_if([&](StringRef part) { return hasPart(name, part); });
    };
    for (const ArgumentName &argument : arguments)
      see(argument.name);
    function.walk([&](Operation *op) {
      if (auto param = dyn_cast<ParamOp>(op))
        see(param.getName());
      std::optional<Layer> layer = findLayer(op, known);
      if (!layer)
        return;
      std::optional<std::string> own = findName(layer->weights, arguments);
      auto &layers = own ? named : constant;
      layers.emplace_back(
          *layer, own.value_or("constant" + std::to_string(layers.size())));
    });
    // Beside real weights, a constant is a table of some formula.
    auto layers = named.empty() && weights.empty() ? constant : named;
    if (layers.empty() && weights.empty())
      return LogicalResult(
          emitError(function.getLoc())
          << "there is nothing to quantize, since no matmul or "
             "convolution has a weight; give the parameters");
    llvm::erase_if(layers, [&](const auto &entry) {
      auto isKept = [&](StringRef part) { return hasPart(entry.second, part); };
      see(entry.second);
      return llvm::any_of(keep, isKept) || !isWorthwhile(entry.first);
    });
    if (!unseen.empty())
      return LogicalResult(emitError(function.getLoc())
                           << "no weight has '" << unseen.front().str()
                           << "' in its name");
    return layers;
  }

  /// Each layer keeps its input in floats, so that its error is its own.
  void returnErrors(func::FuncOp function,
                    ArrayRef<std::pair<Layer, std::string>> layers) {
    PatternRewriter rewriter(function.getContext());
    Operation *end = function.front().getTerminator();
    rewriter.setInsertionPoint(end);
    Formula last(rewriter, end);
    Terms errors{last.zeros(Index(0), last.getF32Type())};
    std::string names;
    for (const auto &[layer, name] : layers) {
      if (layer.op->getParentOp() != function)
        continue;
      rewriter.setInsertionPointAfter(layer.op);
      Formula f(rewriter, layer.op);
      Term exact = f.term(layer.op->getResult(0)).cast(f.getF32Type());
      auto getNorm = [](Term x) { return sqrt(square(x).flatten().sum(0)); };
      Term lost = getNorm(quantizeLayer(f, layer, getFormat(layer)) - exact);
      errors.push_back(last.term(
          (lost / max(getNorm(exact), std::numeric_limits<float>::min()))
              .unsqueeze(0)));
      names += name + '\0';
    }
    auto type = RankedTensorType::get(
        std::ssize(names), last.getIntegerType(8, /*isSigned=*/false));
    Value text = ConstantOp::create(
        last, DenseElementsAttr::get(type, llvm::arrayRefFromStringRef(names)));
    end->setOperands(
        {errors.size() == 1 ? errors.front() : concat(errors, 0), text});
    function.removeResAttrsAttr();
    for (unsigned argument : llvm::seq(function.getNumArguments()))
      function.removeArgAttr(argument,
                             RLXDialect::DonatedAttrHelper::getNameStr());
    forgetStates(function);
    function.setType(last.getFunctionType(function.getArgumentTypes(),
                                          end->getOperandTypes()));
  }

  LogicalResult quantize() {
    if (mode != "int8" && mode != "int8-blocks" && mode != "int4")
      return emitError(UnknownLoc::get(&getContext()))
             << "cannot quantize to '" << mode.getValue()
             << "'; expected int8, int8-blocks or int4";
    FailureOr<func::FuncOp> function = chooseFunction(getOperation(), "");
    if (failed(function) || !function->getBody().hasOneBlock())
      return function;
    auto layers = chooseLayers(*function);
    if (failed(layers))
      return failure();
    if (measure) {
      returnErrors(*function, *layers);
      return success();
    }
    PatternRewriter rewriter(&getContext());
    DenseSet<Value> byPixel;
    for (const Layer &layer : llvm::make_first_range(*layers))
      if (quantizesEachPixel(layer))
        byPixel.insert(layer.input);
    // A table that is also a layer is then held once, as codes.
    SetVector<GatherOp> lookUps;
    // Backwards, since a layer's input may be the result of an earlier one.
    for (const Layer &layer : llvm::reverse(llvm::make_first_range(*layers))) {
      rewriter.setInsertionPoint(layer.op);
      Formula f(rewriter, layer.op);
      if (mode != "int8" && hasBlocks(layer))
        lookUps.insert_range(findLookUps(layer));
      (void)f.define(quantizeLayer(
          f, layer, getFormat(layer, byPixel.contains(layer.input))));
    }
    for (GatherOp op : lookUps) {
      rewriter.setInsertionPoint(op);
      Formula f(rewriter, op);
      (void)f.define(lookUpInCodes(f, op));
    }
    // CSE would keep the old casts of the weights, which may all come first and
    // then be in memory at once.
    (void)runRegionDCE(rewriter, function->getBody());
    return success();
  }

  void runOnOperation() override {
    if (failed(quantize()))
      signalPassFailure();
  }
};

} // namespace
