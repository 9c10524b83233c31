#include "Types.h"

#include "rlx/Conversion/Utils/Codes.h"

#include "rlx/Conversion/Legalize/Driver.h"
#include "rlx/Dialect/StableHLO/Sharding.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::rlx;
namespace hlo = mlir::rlx::stablehlo;

static bool isComplex(Type type) {
  return getStorageType(type) != type &&
         isa<ComplexType>(getElementTypeOrSelf(type));
}

static bool isCompound(Type type) {
  return isa<TupleType>(type) || getStorageType(type) != type;
}

static SmallVector<Type> flatten(TypeRange types) {
  SmallVector<Type> leaves;
  for (Type type : types)
    if (auto tuple = dyn_cast<TupleType>(type))
      tuple.getFlattenedTypes(leaves);
    else
      leaves.push_back(type);
  return leaves;
}

static SmallVector<Type> getPartTypes(TypeRange types) {
  SmallVector<Type> parts;
  for (Type type : flatten(types))
    if (isComplex(type))
      parts.append(2, cast<ShapedType>(type).clone(
                          getElementTypeOrSelf(getStorageType(type))));
    else
      parts.push_back(getStorageType(type));
  return parts;
}

static SmallVector<Value> splitAll(ImplicitLocOpBuilder &b, ValueRange wholes) {
  SmallVector<Value> parts;
  for (Value whole : wholes) {
    SmallVector<Type> types = getPartTypes(whole.getType());
    auto glue = whole.getDefiningOp<UnrealizedConversionCastOp>();
    if (!isCompound(whole.getType()))
      parts.push_back(whole);
    else if (glue && llvm::equal(glue.getOperandTypes(), types))
      llvm::append_range(parts, glue.getInputs());
    else if (!types.empty())
      llvm::append_range(
          parts,
          UnrealizedConversionCastOp::create(b, types, whole).getResults());
  }
  return parts;
}

static SmallVector<Value> joinAll(ImplicitLocOpBuilder &b, TypeRange types,
                                  ValueRange parts) {
  return llvm::map_to_vector(types, [&](Type type) -> Value {
    ValueRange own = parts.take_front(getPartTypes(type).size());
    parts = parts.drop_front(own.size());
    return isCompound(type)
               ? UnrealizedConversionCastOp::create(b, type, own).getResult(0)
               : own.front();
  });
}

Terms Expander::split(Value whole) { return terms(splitAll(*this, whole)); }

LogicalResult Expander::finishParts(ArrayRef<Term> parts) {
  SmallVector<Type> types = getPartTypes(op->getResultTypes());
  auto values = llvm::to_vector_of<Value>(parts);
  for (auto [value, type] : llvm::zip_equal(values, types)) {
    if (value.getType() == type)
      continue;
    if (!isSupportedTensorType(type) ||
        failed(verifyCompatibleShape(value.getType(), type)))
      return failure();
    value = conform(cast(value, getElementTypeOrSelf(type)), type);
  }
  rewriter.replaceOp(op, joinAll(*this, op->getResultTypes(), values));
  return success();
}

Terms Expander::cloneOn(ArrayRef<Term> operands, Type elementType) {
  Operation *copy = clone(*op);
  copy->setOperands(llvm::to_vector_of<Value>(operands));
  for (Value result : copy->getResults())
    if (isCompound(result.getType()))
      result.setType(getTensorType(result).clone(elementType));
  return terms(copy->getResults());
}

/// Gives a block the parts of its arguments. Those of a comparator come in
/// pairs, and so do their parts.
static void expandArguments(Block &block, bool arePairs) {
  unsigned count = block.getNumArguments(), group = arePairs ? 2 : 1;
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(block.getParentOp()->getLoc(), &block);
  for (unsigned first = 0; first < count; first += group) {
    SmallVector<SmallVector<Value>, 2> parts(group);
    for (Type type : getPartTypes(block.getArgument(first).getType()))
      for (SmallVector<Value> &own : parts)
        own.push_back(block.addArgument(type, b.getLoc()));
    for (auto [i, own] : llvm::enumerate(parts)) {
      Value whole = block.getArgument(first + i);
      whole.replaceAllUsesWith(joinAll(b, whole.getType(), own).front());
    }
  }
  block.eraseArguments(0, count);
}

/// For an op that takes any number of values, and only hands them on.
static LogicalResult expandInPlace(Operation *op, Expander &b) {
  OperationState state(
      op->getLoc(), op->getName(), splitAll(b, op->getOperands()),
      getPartTypes(op->getResultTypes()), op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions()) {
    expandArguments(region.front(), isa<hlo::SortOp>(op));
    state.addRegion()->takeBody(region);
  }
  return b.finishParts(b.terms(b.OpBuilder::create(state)->getResults()));
}

/// Gives each part the sharding of its whole.
static LogicalResult expandManualComputation(sdy::ManualComputationOp op,
                                             Expander &b) {
  auto repeat = [&](Attribute shardings, TypeRange types) {
    SmallVector<StringRef> all;
    for (auto [text, type] :
         llvm::zip_equal(sdy::splitShardings(shardings), types))
      all.append(getPartTypes(type).size(), text);
    return sdy::joinShardings(all, b.getContext());
  };
  op.setInShardingsAttr(repeat(op.getInShardings(), op.getOperandTypes()));
  op.setOutShardingsAttr(repeat(op.getOutShardings(), op.getResultTypes()));
  return expandInPlace(op, b);
}

/// A sum of complex numbers is one of each part.
static LogicalResult expandCollectiveSum(Operation *op, Expander &b) {
  Block &block = op->getRegion(0).front();
  auto add = block.empty() ? nullptr : dyn_cast<hlo::AddOp>(block.front());
  if (!add || block.getOperations().size() != 2 || op->getNumOperands() != 1 ||
      !isComplex(op->getOperand(0).getType()) || block.getNumArguments() != 2 ||
      add.getLhs() == add.getRhs() || !isa<hlo::ReturnOp>(block.back()) ||
      !llvm::equal(block.back().getOperands(), add->getResults()))
    return failure();
  Terms results;
  for (Term part : b.split(op->getOperand(0))) {
    results.append(b.cloneOn(part, part.getElementType()));
    Block &copy = Value(results.back()).getDefiningOp()->getRegion(0).front();
    for (Value scalar :
         llvm::concat<Value>(copy.getArguments(), copy.front().getResults()))
      scalar.setType(RankedTensorType::get({}, part.getElementType()));
  }
  return b.finishParts(results);
}

/// For an op that moves elements, and so can move each part in turn.
static LogicalResult expandByPart(Operation *op, Expander &b) {
  SmallVector<Type> types = getPartTypes(op->getResultTypes());
  SmallVector<Terms> operands = llvm::map_to_vector(
      op->getOperands(), [&](Value x) { return b.split(x); });
  Terms results;
  for (auto [part, type] : llvm::enumerate(types)) {
    Terms own;
    for (const Terms &parts : operands)
      own.push_back(parts[part % parts.size()]);
    results.append(b.cloneOn(own, getElementTypeOrSelf(type)));
  }
  return b.finishParts(results);
}

/// A complex tensor is stored with its parts along one more axis.
static Term store(ArrayRef<Term> parts) {
  return parts.size() == 1 ? parts[0] : stack(parts, -1);
}

static Terms load(Term storage, Type type) {
  return isComplex(type) ? Terms{storage.at(-1, 0), storage.at(-1, 1)}
                         : Terms{storage};
}

Term rlx::reinterpret(Importer &b, Term x, RankedTensorType from,
                      RankedTensorType to) {
  auto stored = cast<RankedTensorType>(getStorageType(to));
  auto getWidth = [](Type type) -> int64_t {
    return getElementTypeOrSelf(isComplex(type) ? getStorageType(type) : type)
        .getIntOrFloatBitWidth();
  };
  Shape shape = x.shape();
  shape.truncate(std::min(from.getRank(), to.getRank()));
  llvm::append_range(shape, stored.getShape().drop_front(shape.size()));

  int64_t have = getWidth(from), want = getWidth(to);
  if (have < 8 && have > 1)
    x = x & (std::ldexp(1, have) - 1);
  if (have > want) {
    x = splitBits(b, x, have, want);
  } else if (have < want) {
    Shape pieces = shape;
    pieces.push_back(want / have);
    x = joinBits(b, x.reshape(pieces), have, want);
  }
  x = x.bitcast(stored.getElementType());
  return x.rank() == std::ssize(shape) && have <= want ? x : x.reshape(shape);
}

static LogicalResult expand(Operation *op, Expander &b) {
  SmallVector<Type> types(op->getOperandTypes());
  llvm::append_range(types, op->getResultTypes());
  if (auto element = dyn_cast<hlo::GetTupleElementOp>(op)) {
    ArrayRef<Type> before =
        element.getOperand().getType().getTypes().take_front(
            element.getIndex());
    return b.finishParts(ArrayRef<Term>(b.split(element.getOperand()))
                             .slice(getPartTypes(before).size(),
                                    getPartTypes(element.getType()).size()));
  }
  if (isa<hlo::TupleOp, hlo::OptimizationBarrierOp>(op))
    return b.finishParts(b.terms(splitAll(b, op->getOperands())));
  if (auto manual = dyn_cast<sdy::ManualComputationOp>(op))
    return expandManualComputation(manual, b);
  if (isa<hlo::AllReduceOp, hlo::ReduceScatterOp>(op))
    return expandCollectiveSum(op, b);
  if (isa<hlo::AllGatherOp, hlo::AllToAllOp, hlo::CollectiveBroadcastOp,
          hlo::CollectivePermuteOp, sdy::ReturnOp, hlo::CaseOp,
          hlo::DynamicReduceWindowOp, hlo::IfOp, hlo::MapOp, hlo::ReduceOp,
          hlo::ReduceWindowOp, hlo::ReturnOp, hlo::ScatterOp, hlo::SortOp,
          hlo::WhileOp>(op) ||
      (isa<hlo::SelectAndScatterOp>(op) && llvm::none_of(types, isComplex)) ||
      (isa<hlo::CustomCallOp>(op) && flatten(types) == getPartTypes(types)))
    return expandInPlace(op, b);
  if (!llvm::all_of(types, [](Type type) {
        return isSupportedTensorType(getStorageType(type));
      }))
    return failure();

  if (isa<hlo::BroadcastInDimOp, hlo::BroadcastOp, hlo::ConcatenateOp,
          hlo::DynamicBroadcastInDimOp, hlo::DynamicGatherOp, hlo::DynamicPadOp,
          hlo::DynamicReshapeOp, hlo::DynamicSliceOp, hlo::DynamicUpdateSliceOp,
          hlo::GatherOp, hlo::GetDimensionSizeOp, hlo::PadOp,
          hlo::RealDynamicSliceOp, hlo::ReshapeOp, hlo::ReverseOp,
          hlo::SelectOp, hlo::SliceOp, hlo::TransposeOp, sdy::ReshardOp,
          sdy::ShardingConstraintOp>(op) ||
      isHintCall(op))
    return expandByPart(op, b);
  if (auto bitcast = dyn_cast<hlo::BitcastConvertOp>(op)) {
    Value x = bitcast.getOperand();
    return b.finishParts(load(
        reinterpret(b, store(b.split(x)), getTensorType(x), bitcast.getType()),
        bitcast.getType()));
  }
  if (auto call = dyn_cast<hlo::CustomCallOp>(op))
    return importLAPACK(call, b).value_or(failure());
  if (!op->isRegistered() || op->getNumRegions() != 0)
    return failure();
  return llvm::any_of(types, isComplex) ? expandComplex(op, b)
                                        : expandCodes(op, b);
}

namespace {
struct ExpandOpTypes final : RewritePattern {
  explicit ExpandOpTypes(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), 1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    Expander expander(rewriter, op);
    return expand(op, expander);
  }
};
} // namespace

/// `attributes` for the storage of a tensor of `type`.
static DictionaryAttr describeStorage(Builder &b, DictionaryAttr attributes,
                                      Type type) {
  NamedAttrList list(attributes);
  if (isCompound(type))
    list.set(RLXDialect::HoldsAttrHelper::getNameStr(),
             TypeAttr::get(getElementTypeOrSelf(type)));
  return list.getDictionary(b.getContext());
}

static void expandSignature(func::FuncOp function) {
  FunctionType old = function.getFunctionType();
  if (!function.getBody().hasOneBlock() ||
      llvm::none_of(llvm::concat<const Type>(old.getInputs(), old.getResults()),
                    isCompound))
    return;
  Block &block = function.front();
  PatternRewriter rewriter(function.getContext());
  rewriter.setInsertionPointToStart(&block);
  Formula f(rewriter, function);

  SmallVector<DictionaryAttr> inputAttrs, resultAttrs;
  for (auto [position, type] : llvm::enumerate(old.getInputs())) {
    Value whole = block.getArgument(position);
    bool isTuple = isa<TupleType>(type);
    SmallVector<Value> parts;
    for (Type leaf : flatten(type)) {
      Value storage = block.addArgument(
          getStorageType(leaf), isTuple ? function.getLoc() : whole.getLoc());
      llvm::append_range(parts, load(f.term(storage), leaf));
      inputAttrs.push_back(describeStorage(
          f, isTuple ? nullptr : function.getArgAttrDict(position), leaf));
    }
    whole.replaceAllUsesWith(joinAll(f, type, parts).front());
  }
  block.eraseArguments(0, old.getNumInputs());

  Operation *terminator = block.getTerminator();
  f.setInsertionPoint(terminator);
  Terms parts = f.terms(splitAll(f, terminator->getOperands()));
  ArrayRef<Term> rest = parts;
  SmallVector<Value> results;
  for (Type leaf : flatten(old.getResults())) {
    size_t count = getPartTypes(leaf).size();
    results.push_back(store(rest.take_front(count)));
    rest = rest.drop_front(count);
    resultAttrs.push_back(describeStorage(f, nullptr, leaf));
  }
  terminator->setOperands(results);
  function.setType(
      f.getFunctionType(block.getArgumentTypes(), TypeRange(results)));
  function.setAllArgAttrs(inputAttrs);
  function.setAllResultAttrs(resultAttrs);
}

void rlx::expandTypes(ModuleOp module) {
  MLIRContext *context = module.getContext();
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *op) {
    return !isInputOp(op) ||
           (llvm::none_of(op->getOperandTypes(), isCompound) &&
            llvm::none_of(op->getResultTypes(), isCompound));
  });
  RewritePatternSet patterns(context);
  patterns.add<ExpandOpTypes>(context);
  module.walk(expandSignature);
  rewriteToFixpoint(module, target, std::move(patterns));

  // What was split before its producer had been expanded.
  module.walk([](UnrealizedConversionCastOp parts) {
    auto whole =
        parts.getNumOperands() == 1
            ? parts.getOperand(0).getDefiningOp<UnrealizedConversionCastOp>()
            : nullptr;
    if (whole && whole.getOperandTypes() == parts.getResultTypes())
      parts->replaceAllUsesWith(whole.getInputs());
  });
}
