#include "Rules.h"
#include "SymbolRanges.h"

#include "rlx/Conversion/Passes.h"
#include "rlx/Conversion/Utils/Codes.h"
#include "rlx/Dialect/Torch/Torch.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::rlx {
#define GEN_PASS_DEF_CONVERTTORCHTORLXPASS
#include "rlx/Conversion/Passes.h.inc"
} // namespace mlir::rlx

using namespace mlir;
using namespace mlir::rlx;
using namespace mlir::rlx::aten;
using Kind = Datum::Kind;

static bool isTorch(Type type) {
  return isa<torch::TorchDialect>(type.getDialect()) ||
         (isa<OpaqueType>(type) &&
          cast<OpaqueType>(type).getDialectNamespace() == "torch");
}

static StringRef getName(Operation *op) {
  auto named = dyn_cast<torch::OperatorOp>(op);
  return named ? named.getName() : op->getName().getStringRef();
}

static bool contains(ArrayRef<Datum> data, Kind kind) {
  return llvm::any_of(data, [&](const Datum &x) {
    return x.is(kind) || contains(x.items, kind);
  });
}

/// The type of a tensor in a signature, and its `rlx.holds`, which may be null.
static std::pair<Type, TypeAttr> getStorage(Type type) {
  RankedTensorType part = convertType(type);
  if (Type held = getShortFloat(type); part && held)
    return {getStorageType(part.clone(held)), TypeAttr::get(held)};
  if (!part || !isComplex(type))
    return {part, nullptr};
  Type complex = ComplexType::get(part.getElementType());
  Type storage = getStorageType(part.clone(complex));
  return {isSupportedTensorType(storage) ? storage : nullptr,
          TypeAttr::get(complex)};
}

namespace {

class Evaluator {
public:
  explicit Evaluator(func::FuncOp function)
      : function(function), rewriter(function.getContext()),
        b(rewriter, function) {}

  LogicalResult run();

private:
  Datum unpack(Value storage, Type type);
  Value pack(const Datum &x, Type type);
  Datum fit(const Datum &x, Type type);
  Datum round(Operation *op, Datum x, Type type);

  /// Returns what the terminator is given, packed as `types`.
  SmallVector<Value> evaluateBlock(Block &block, TypeRange types);
  void evaluate(Operation *op);
  Results dispatch(Operation *op);
  Results applyRule(Operation *op);
  Results importIf(torch::IfOp op);
  Results importLiteral(torch::LiteralOp op);
  void verifyOpsAfter(Operation *last);
  void report(Operation *op);

  func::FuncOp function;
  PatternRewriter rewriter;
  Call b;
  DenseMap<Value, Datum> data;
  SymbolRanges ranges;
  /// Of each kind of op and reason, the first is reported, and each whose
  /// location is a name.
  llvm::StringSet<> reported;
};

} // namespace

Datum Evaluator::unpack(Value storage, Type type) {
  Term x = b.term(storage);
  if (Type held = getShortFloat(type))
    return decode(b, x, held);
  if (isComplex(type))
    return ComplexTerm{x.at(-1, 0), x.at(-1, 1)};
  return Datum(isa<torch::ValueTensorType>(type) ? Kind::Tensor : Kind::Number,
               x);
}

Value Evaluator::pack(const Datum &x, Type type) {
  Datum fitted = fit(x, type);
  if (!fitted.term)
    return nullptr;
  if (Type held = getShortFloat(type))
    fitted.term = encode(b, fitted.term, held);
  return b.conform(fitted.imag ? stack({fitted.term, fitted.imag}, -1)
                               : fitted.term,
                   getStorage(type).first);
}

/// Gives `x` the element type of `type`, and the extents that are static there.
Datum Evaluator::fit(const Datum &x, Type type) {
  if (isa<torch::NumberType>(type) && x.is(Kind::Number))
    return x;
  RankedTensorType declared = convertType(type);
  if (!declared && !x.term)
    return x;
  if (!b.require(declared && x.term,
                 llvm::formatv("it cannot give a {0}", type)) ||
      !b.require(isComplex(type) == x.is(Kind::Complex),
                 llvm::formatv("its operands do not give a {0}", type)))
    return Datum(Kind::Unknown);
  Datum fitted = x;
  if (!x.is(Kind::Complex))
    fitted.kind =
        isa<torch::ValueTensorType>(type) ? Kind::Tensor : Kind::Number;
  for (Term *part : {&fitted.term, &fitted.imag}) {
    if (!*part)
      continue;
    if (declared.getRank() == 0 && part->rank() == 1)
      *part = part->reshape({});
    if (!b.require(
            succeeded(verifyCompatibleShape(getTensorType(*part), declared)),
            llvm::formatv("its operands give {0}, not {1}",
                          getTensorType(*part), type)))
      return Datum(Kind::Unknown);
    Shape shape = part->shape();
    for (auto [extent, wanted] : llvm::zip_equal(shape, declared.getShape()))
      if (ShapedType::isStatic(wanted))
        extent = wanted;
    if (getTensorType(*part).getShape() != ArrayRef<int64_t>(getStatics(shape)))
      *part = part->expand(shape);
    *part = part->cast(declared.getElementType());
  }
  return fitted;
}

Results Evaluator::importLiteral(torch::LiteralOp op) {
  auto value = dyn_cast<DenseIntOrFPElementsAttr>(op.getValue());
  if (!value || value.getType() != op.getType().getTensor())
    return b.fail("expected a dense literal of the result's type");
  auto storage = cast<ShapedType>(getStorage(op.getType()).first);
  if (!isComplex(op.getType()))
    return unpack(b.make<ConstantOp>(value.bitcast(storage.getElementType())),
                  op.getType());
  SmallVector<APFloat> parts;
  for (const std::complex<APFloat> &z :
       value.getValues<std::complex<APFloat>>())
    parts.append({z.real(), z.imag()});
  return unpack(b.make<ConstantOp>(DenseElementsAttr::get(storage, parts)),
                op.getType());
}

Results Evaluator::importIf(torch::IfOp op) {
  SmallVector<Type> types;
  for (Type type : op.getResultTypes())
    if (!types.emplace_back(getStorage(type).first))
      return b.fail("its results must be tensors or numbers");
  auto branch = IfOp::create(b, types, Value(b.getOperands().front().term));
  for (auto [from, to] :
       llvm::zip_equal(op->getRegions(), branch->getRegions())) {
    OpBuilder::InsertionGuard guard(b);
    b.createBlock(&to);
    SmallVector<Value> yielded =
        evaluateBlock(from.front(), op.getResultTypes());
    if (reported.empty())
      YieldOp::create(b, yielded);
  }
  b.begin(op, {});
  Results results;
  for (auto [result, type] :
       llvm::zip_equal(branch.getResults(), op.getResultTypes()))
    results.push_back(unpack(result, type));
  return results;
}

/// Replaces each complex tensor by one of its parts.
static Datum takePart(const Datum &x, Term Datum::*part) {
  if (x.is(Kind::Complex))
    return x.*part;
  Datum copy = x;
  for (Datum &item : copy.items)
    item = takePart(item, part);
  return copy;
}

static Datum joinParts(const Datum &re, const Datum &im) {
  if (re.is(Kind::Tensor))
    return ComplexTerm{re.term, im.term};
  Datum copy = re;
  for (auto [item, other] : llvm::zip(copy.items, im.items))
    item = joinParts(item, other);
  return copy;
}

Results Evaluator::applyRule(Operation *op) {
  const Rules &rules = Rules::get();
  StringRef name = getName(op);
  ArrayRef<Datum> operands = b.getOperands();
  bool hasComplex = contains(operands, Kind::Complex) || b.hasComplexResult();
  const llvm::StringMap<Rules::Rule> &table =
      hasComplex ? rules.complex : rules.real;
  if (auto found = table.find(name); found != table.end())
    return found->second.apply(b);
  auto found = rules.real.find(name);
  if (found == rules.real.end() || !found->second.isLinear ||
      contains(operands, Kind::Tensor))
    return b.fail(hasComplex ? "the op is not supported for complex numbers"
                             : "the op is not supported for real numbers");
  SmallVector<Results, 2> parts;
  for (Term Datum::*part : {&Datum::term, &Datum::imag}) {
    auto halves = llvm::map_to_vector(
        operands, [&](const Datum &x) { return takePart(x, part); });
    b.begin(op, halves);
    parts.push_back(found->second.apply(b));
  }
  for (auto [re, im] : llvm::zip(parts[0], parts[1]))
    re = joinParts(re, im);
  return parts[0];
}

/// Why `op` is refused whatever its operands are; empty if it is not.
static std::string findObjection(Operation *op) {
  StringRef name = getName(op);
  bool isDefined = isa_and_nonnull<torch::TorchDialect>(op->getDialect()) &&
                   op->isRegistered() && !isa<torch::OperatorOp>(op);
  if (!isDefined && !Rules::get().real.contains(name) &&
      !Rules::get().complex.contains(name))
    return name.contains(".rand") || name.contains(".bernoulli") ||
                   name.contains(".uniform")
               ? "its results would not be reproducible; make them an input"
               : "the op is not supported";
  if (name == "torch.aten.view.dtype" &&
      llvm::any_of(llvm::concat<Value>(op->getOperands(), op->getResults()),
                   [](Value x) { return getShortFloat(x.getType()); }))
    return "the op is not supported for floats of 8 bits";
  for (Type type : op->getResultTypes())
    if (isa<torch::ValueTensorType>(type) && !getStorage(type).first)
      return llvm::formatv("the type {0} is not supported", type);
  return "";
}

Results Evaluator::dispatch(Operation *op) {
  auto number = [&](Attribute value) {
    if (auto integer = dyn_cast<IntegerAttr>(value);
        integer && !isa<BoolAttr>(value))
      value = b.getI64IntegerAttr(integer.getValue().getSExtValue());
    return Datum(Kind::Number, b.term(b.scalar(cast<TypedAttr>(value))));
  };
  return TypeSwitch<Operation *, Results>(op)
      .Case<torch::ConstantBoolOp, torch::ConstantFloatOp, torch::ConstantIntOp,
            torch::ConstantNumberOp>(
          [&](auto constant) { return number(constant.getValueAttr()); })
      .Case<torch::ConstantDeviceOp, torch::ConstantStrOp>([](auto constant) {
        Datum string(Kind::String);
        string.text = constant.getValue();
        return string;
      })
      .Case([](torch::ConstantNoneOp) { return Datum(); })
      .Case([&](torch::LiteralOp literal) { return importLiteral(literal); })
      .Case([&](torch::ListConstructOp) {
        return Datum::makeList(b.getOperands());
      })
      .Case([&](torch::IfOp branch) { return importIf(branch); })
      .Case([&](torch::RuntimeAssertOp check) {
        b.assertAll(b.getOperands().front().term, check.getMessage());
        return Results();
      })
      .Default([&](Operation *) { return applyRule(op); });
}

/// A rule leaves most checks to the verifiers of the ops that it builds.
void Evaluator::verifyOpsAfter(Operation *last) {
  ScopedDiagnosticHandler handler(b.getContext(), [&](Diagnostic &diagnostic) {
    b.fail(diagnostic.str());
  });
  Block *block = b.getInsertionBlock();
  for (Operation &built :
       llvm::make_range(last ? std::next(last->getIterator()) : block->begin(),
                        block->end()))
    if (!b.getFailure().empty() ||
        (built.getNumRegions() == 0 && failed(verify(&built))))
      return;
}

void Evaluator::report(Operation *op) {
  std::string message =
      ("cannot import '" + getName(op) + "': " + b.getFailure()).str();
  auto name = dyn_cast<NameLoc>(op->getLoc());
  if (reported.insert((name ? name.getName().str() : "") + message).second)
    emitError(op->getLoc()) << message;
}

/// Rounds a result of 8-bit floats, unless `op` has only moved such floats.
Datum Evaluator::round(Operation *op, Datum x, Type type) {
  Type held = getShortFloat(type);
  auto isOfOtherType = [&](Type operand) {
    return isa<torch::ValueTensorType>(operand) &&
           getShortFloat(operand) != held;
  };
  if (!held || !x.term ||
      (Rules::get().real.lookup(getName(op)).isLinear &&
       llvm::none_of(op->getOperandTypes(), isOfOtherType)))
    return x;
  // PyTorch gives this type's largest number where others give NaN.
  if (isa<Float8E4M3FNType>(held))
    x.term = min(max(x.term, -448), 448);
  return decode(b, encode(b, x.term, held), held);
}

void Evaluator::evaluate(Operation *op) {
  if (auto binding = dyn_cast<torch::BindSymbolicShapeOp>(op)) {
    b.begin(op, {});
    return ranges.check(b, binding, data.lookup(binding.getOperand()).term);
  }
  if ((isa<torch::SymbolicIntOp>(op) &&
       llvm::all_of(op->getUsers(), llvm::IsaPred<torch::BindSymbolicShapeOp>)))
    return;
  auto operands = llvm::map_to_vector(op->getOperands(),
                                      [&](Value x) { return data.lookup(x); });
  b.begin(op, operands);
  b.fail(findObjection(op));
  Block *block = b.getInsertionBlock();
  Operation *last = block->empty() ? nullptr : &block->back();
  Results results;
  bool isSkipped = contains(operands, Kind::Unknown) || !b.getFailure().empty();
  if (!isSkipped) {
    results = dispatch(op);
    verifyOpsAfter(last);
    b.require(results.size() >= op->getNumResults(),
              "expected " + Twine(results.size()) + " results");
  }
  for (auto [value, result] : llvm::zip(op->getResults(), results))
    if (b.getFailure().empty() && !value.use_empty())
      data[value] = round(op, fit(result, value.getType()), value.getType());
  if (!b.getFailure().empty())
    report(op);
  else if (!isSkipped)
    return;
  // Stand-ins let the ops that follow be checked in the same run.
  for (Value value : op->getResults()) {
    Type type = getStorage(value.getType()).first;
    data[value] =
        type ? unpack(UnrealizedConversionCastOp::create(b, type, ValueRange())
                          .getResult(0),
                      value.getType())
             : Datum(Kind::Unknown);
  }
}

SmallVector<Value> Evaluator::evaluateBlock(Block &block, TypeRange types) {
  for (Operation &op : llvm::drop_end(block))
    evaluate(&op);
  Operation *end = &block.back();
  b.begin(end, {});
  b.require(isa<func::ReturnOp, torch::IfYieldOp>(end) &&
                end->getNumOperands() == types.size(),
            "expected the block to end by giving its results");
  SmallVector<Value> values;
  for (auto [value, type] : llvm::zip(end->getOperands(), types))
    if (reported.empty())
      values.push_back(pack(data.lookup(value), type));
  if (!b.getFailure().empty())
    report(end);
  return values;
}

LogicalResult Evaluator::run() {
  if (!function.getBody().hasOneBlock())
    return function.emitError("expected a function of one block");
  SmallVector<Type> inputs, results;
  auto convert = [&](TypeRange types, SmallVector<Type> &converted,
                     auto setAttribute) {
    for (auto [position, type] : llvm::enumerate(types)) {
      auto [storage, holds] = getStorage(type);
      if (!storage)
        return LogicalResult(function.emitError()
                             << "the type " << type
                             << " is not supported in a signature");
      converted.push_back(storage);
      if (holds)
        setAttribute(position, RLXDialect::HoldsAttrHelper::getNameStr(),
                     holds);
    }
    return success();
  };
  if (failed(convert(
          function.getArgumentTypes(), inputs,
          [&](auto... attribute) { function.setArgAttr(attribute...); })) ||
      failed(
          convert(function.getResultTypes(), results, [&](auto... attribute) {
            function.setResultAttr(attribute...);
          })))
    return failure();

  Block *block = b.createBlock(&function.getBody(), function.getBody().end());
  for (auto [argument, type] : llvm::zip_equal(function.getArguments(), inputs))
    data[argument] =
        unpack(block->addArgument(type, argument.getLoc()), argument.getType());
  SmallVector<Value> values =
      evaluateBlock(function.front(), function.getResultTypes());
  if (!reported.empty()) {
    block->erase();
    return failure();
  }
  func::ReturnOp::create(b, values);
  function.front().erase();
  function.setType(b.getFunctionType(inputs, results));
  return success();
}

namespace {

struct ConvertTorchToRLX final
    : rlx::impl::ConvertTorchToRLXPassBase<ConvertTorchToRLX> {
  void runOnOperation() override {
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      bool isInput =
          llvm::any_of(function.getArgumentTypes(), isTorch) ||
          llvm::any_of(function.getOps(), [](Operation &op) {
            return isa_and_nonnull<torch::TorchDialect>(op.getDialect());
          });
      if (isInput && !function.isExternal() &&
          failed(Evaluator(function).run()))
        signalPassFailure();
    }
  }
};

} // namespace
