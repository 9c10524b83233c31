#include "rlx/Trace/Trace.h"

#include "Arguments.h"

#include "rlx/Conversion/Legalize/Patterns.h"
#include "rlx/Dialect/RLX/Transforms/Autodiff.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"
#include "rlx/Support/RuntimeTypes.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::rlx;

class Trace::Impl {
public:
  explicit Impl(bool isShapeless);

  /// `result`, or else the diagnostic that it failed with.
  template <typename T>
  llvm::Expected<T> unwrap(FailureOr<T> result) {
    std::string text = std::exchange(diagnostic, {});
    if (succeeded(result))
      return std::move(*result);
    return llvm::createStringError(text);
  }

  int64_t add(Value value) {
    values.push_back(value);
    return std::ssize(values) - 1;
  }
  FailureOr<RankedTensorType> readType(const rlxrt::TensorType &type);
  FailureOr<SmallVector<Value>> lookUp(const Values &numbers);
  FailureOr<Values> addOp(const OpRequest &request, const Values &operands,
                          ArrayRef<RegionBuilder> regions);
  FailureOr<Values> addGradients(int64_t loss, const Values &aliases);
  FailureOr<std::string> finish(const Values &outputs);

  MLIRContext context{MLIRContext::Threading::DISABLED};
  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  std::optional<TensorBuilder> builder;
  SmallVector<Value> values;

private:
  LogicalResult addRegion(Operation *op, Region &region,
                          const RegionBuilder &build);
  LogicalResult checkShapeless(Operation *op, const OpRequest &request);

  bool isShapeless;
  /// The first since the last `unwrap`.
  std::string diagnostic;
};

Trace::Impl::Impl(bool isShapeless) : isShapeless(isShapeless) {
  context.loadDialect<func::FuncDialect, RLXDialect>();
  context.printOpOnDiagnostic(false);
  context.getDiagEngine().registerHandler([this](Diagnostic &given) {
    if (diagnostic.empty())
      diagnostic = given.str();
  });
  OpBuilder b(&context);
  module = ModuleOp::create(b.getUnknownLoc());
  b.setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(b, b.getUnknownLoc(), "main",
                                  b.getFunctionType({}, {}));
  b.setInsertionPointToEnd(function.addEntryBlock());
  builder.emplace(b, function);
}

FailureOr<RankedTensorType>
Trace::Impl::readType(const rlxrt::TensorType &type) {
  RankedTensorType tensor = fromRuntimeType(type, &context);
  if (isSupportedTensorType(tensor))
    return tensor;
  return LogicalResult(builder->emitError()
                       << "rlx ops do not take elements of "
                       << tensor.getElementType()
                       << "; give its parts or its codes");
}

FailureOr<SmallVector<Value>> Trace::Impl::lookUp(const Values &numbers) {
  SmallVector<Value> found;
  for (int64_t number : numbers)
    if (!found.emplace_back(values[number]))
      return LogicalResult(builder->emitError()
                           << "a value of a region is used outside it");
  return found;
}

static SmallVector<Type> getRegionArgumentTypes(Operation *op) {
  SmallVector<Type> types;
  auto add = [&](ValueRange tensors, size_t numDropped = 0) {
    for (Value tensor : tensors) {
      ArrayRef<int64_t> shape = getTensorType(tensor).getShape();
      types.push_back(getTensorType(tensor).clone(
          shape.drop_front(std::min(numDropped, shape.size()))));
    }
  };
  TypeSwitch<Operation *>(op)
      .Case([&](ElementwiseRegionOp map) { add(map.getInputs(), SIZE_MAX); })
      .Case([&](WhileOp loop) { add(loop.getInits()); })
      .Case([&](ScanOp loop) {
        add(loop.getInits());
        add(loop.getBcast());
        add(loop.getXs(), 1);
      })
      .Case<ScanBackwardOp, ScanBackwardXsOp>([&](auto loop) {
        add(loop.getInit());
        add(loop.getBcast());
        add(loop.getXs(), 1);
        add(loop.getInit());
      });
  return types;
}

LogicalResult Trace::Impl::addRegion(Operation *op, Region &region,
                                     const RegionBuilder &build) {
  TensorBuilder &b = *builder;
  OpBuilder::InsertionGuard guard(b);
  llvm::scope_exit forget([&, first = values.size()] {
    std::fill(values.begin() + first, values.end(), Value());
  });
  Block *block = b.createBlock(&region);
  Values arguments;
  for (Type type : getRegionArgumentTypes(op))
    arguments.push_back(add(block->addArgument(type, b.getLoc())));
  llvm::Expected<Values> outputs = build(arguments);
  if (!outputs)
    return b.emitError() << llvm::toString(outputs.takeError());
  FailureOr<SmallVector<Value>> yielded = lookUp(*outputs);
  if (succeeded(yielded))
    YieldOp::create(b, *yielded);
  return yielded;
}

/// Refuses an op whose numbers suit only the extents that it was written for.
LogicalResult Trace::Impl::checkShapeless(Operation *op,
                                          const OpRequest &request) {
  if (!isShapeless || !isa<NarrowOp, PadOp, ReshapeOp, SliceOp>(op) ||
      getTensorType(op->getOperand(0)).hasStaticShape())
    return success();
  if (isa<ReshapeOp>(op)) {
    OpRequest::Words sizes = request.arguments.lookup("sizes");
    // A literal beside -1 is an extent that is static already, or a new axis.
    auto fitsAnyShape = [&](StringRef size) {
      int64_t extent = 0;
      return !size.getAsInteger(10, extent) &&
             (std::abs(extent) == 1 ||
              llvm::is_contained(getTensorType(op->getOperand(0)).getShape(),
                                 extent));
    };
    if (llvm::any_of(sizes, [](StringRef s) { return s.starts_with("%"); }) ||
        (llvm::is_contained(sizes, "-1") && llvm::all_of(sizes, fitsAnyShape)))
      return success();
  } else if (op->getNumOperands() > 1) {
    return success();
  }
  return builder->emitError()
         << "a shapeless graph cannot "
         << (isa<ReshapeOp>(op) ? "reshape to"
             : isa<PadOp>(op)   ? "pad by"
                                : "slice by")
         << " literal sizes; declare single axes dynamic instead";
}

/// `given` overrides the element types, which a few ops leave open.
static FailureOr<SmallVector<Type>>
inferResultTypes(Operation *op, ArrayRef<RankedTensorType> given) {
  MLIRContext *context = op->getContext();
  if (isa<AssertOp>(op))
    return SmallVector<Type>();
  if (isa<DimOp, ToIndexOp>(op))
    return SmallVector<Type>{IndexType::get(context)};
  if (auto branch = dyn_cast<IfOp>(op))
    return llvm::to_vector(getYielded(branch.getThenRegion()).getTypes());
  SmallVector<Type> types(given);
  if (auto shaped = dyn_cast<ShapeRuleOpInterface>(op)) {
    ShapeInference shapes(op);
    if (failed(shaped.applyShapeRule(shapes)))
      return failure();
    types = shapes.getResultTypes();
    for (auto [type, wanted] : llvm::zip(types, given))
      type = cast<ShapedType>(type).clone(wanted.getElementType());
  }
  if (auto map = dyn_cast<ElementwiseRegionOp>(op))
    for (auto [type, step] : llvm::zip(types, getYielded(map.getSteps())))
      type = cast<ShapedType>(type).clone(getElementTypeOrSelf(step));
  if (types.empty() || isa<NoneType>(getElementTypeOrSelf(types.front())))
    return LogicalResult(emitError(op->getLoc()) << "`type` is missing");
  return types;
}

FailureOr<Trace::Values> Trace::Impl::addOp(const OpRequest &request,
                                            const Values &operands,
                                            ArrayRef<RegionBuilder> regions) {
  TensorBuilder &b = *builder;
  if (regions.size() != request.schema->numRegions)
    return LogicalResult(b.emitError()
                         << "expected " << request.schema->numRegions
                         << " regions, got " << regions.size());
  FailureOr<SmallVector<Value>> tensors = lookUp(operands);
  FailureOr<SmallVector<RankedTensorType>> given = readTypes(b, request);
  OperationState state(b.getLoc(), ("rlx." + request.schema->name).str());
  if (failed(tensors) || failed(given) ||
      failed(readArguments(
          b, request, *tensors,
          given->empty() ? nullptr : given->front().getElementType(), state)))
    return failure();

  // A shape rule needs an op, so a draft comes before the result types.
  state.addTypes(UnrankedTensorType::get(b.getNoneType()));
  state.regions.resize(regions.size());
  OwningOpRef<Operation *> draft = b.create(state);
  for (auto [region, build] : llvm::zip_equal(draft->getRegions(), regions))
    if (failed(addRegion(*draft, region, build)))
      return failure();
  if (failed(checkShapeless(*draft, request)))
    return failure();
  FailureOr<SmallVector<Type>> types = inferResultTypes(*draft, *given);
  if (failed(types))
    return failure();
  state.types.assign(*types);
  OwningOpRef<Operation *> op = b.create(state);
  for (auto [region, drafted] :
       llvm::zip(op->getRegions(), draft->getRegions()))
    region.takeBody(drafted);
  if (failed(verify(*op)))
    return failure();

  Values results;
  for (Value result : op.release()->getResults())
    results.push_back(
        add(result.getType().isIndex() ? b.fromIndex({b, result}) : result));
  return results;
}

FailureOr<Trace::Values> Trace::Impl::addGradients(int64_t loss,
                                                   const Values &aliases) {
  FailureOr<SmallVector<Value>> scalar = lookUp({loss}),
                                inputs = lookUp(aliases);
  if (failed(scalar) || failed(inputs))
    return failure();
  DialectRegistry registry;
  registerGradients(registry);
  context.appendDialectRegistry(registry);
  RewritePatternSet patterns(&context);
  populateDecompositions(patterns);
  // They stay, since their results have numbers. The compiler drops them.
  SmallVector<Operation *> superseded;
  FailureOr<SmallVector<Value>> gradients = differentiate(
      *builder, scalar->front(), *inputs, std::move(patterns), superseded);
  if (failed(gradients))
    return failure();
  Values numbers;
  for (Value gradient : *gradients)
    numbers.push_back(add(gradient));
  return numbers;
}

FailureOr<std::string> Trace::Impl::finish(const Values &outputs) {
  FailureOr<SmallVector<Value>> results = lookUp(outputs);
  if (failed(results))
    return failure();
  func::ReturnOp::create(*builder, *results);
  function.setType(builder->getFunctionType(function.getArgumentTypes(),
                                            TypeRange(ValueRange(*results))));
  PassManager pm(&context);
  if (isShapeless)
    pm.addNestedPass<func::FuncOp>(createStretchExtentsPass());
  std::string bytecode;
  llvm::raw_string_ostream stream(bytecode);
  if (failed(pm.run(*module)) || failed(writeBytecodeToFile(*module, stream)))
    return failure();
  return bytecode;
}

Trace::Trace(bool isShapeless) : impl(std::make_unique<Impl>(isShapeless)) {}

Trace::~Trace() = default;

llvm::Expected<int64_t> Trace::addInput(const rlxrt::TensorType &type,
                                        std::optional<int64_t> donatedTo) {
  llvm::Expected<RankedTensorType> tensor = impl->unwrap(impl->readType(type));
  if (!tensor)
    return tensor.takeError();
  TensorBuilder &b = *impl->builder;
  NamedAttrList attributes;
  if (donatedTo)
    attributes.set(RLXDialect::DonatedAttrHelper::getNameStr(),
                   b.getI64IntegerAttr(*donatedTo));
  func::FuncOp function = impl->function;
  (void)function.insertArgument(function.getNumArguments(), *tensor,
                                attributes.getDictionary(b.getContext()),
                                b.getLoc());
  return impl->add(function.getArguments().back());
}

llvm::Expected<int64_t> Trace::addConstant(const rlxrt::TensorView &tensor) {
  llvm::Expected<RankedTensorType> type =
      impl->unwrap(impl->readType(tensor.type));
  if (!type)
    return type.takeError();
  std::string_view bytes = rlxrt::asText(tensor.getBytes());
  DenseElementsAttr value =
      type->getElementType().isInteger(1)
          ? DenseElementsAttr::get(
                *type, ArrayRef(SmallVector<bool>(bytes.begin(), bytes.end())))
          : DenseElementsAttr::getFromRawBuffer(*type,
                                                {bytes.data(), bytes.size()});
  return impl->add(ConstantOp::create(*impl->builder, value));
}

llvm::Expected<Trace::Values> Trace::addOp(StringRef text,
                                           const Values &operands,
                                           ArrayRef<RegionBuilder> regions) {
  llvm::Expected<OpRequest> request = OpRequest::parse(text, operands.size());
  llvm::Expected<Values> results =
      request ? impl->unwrap(impl->addOp(*request, operands, regions))
              : request.takeError();
  if (results)
    return results;
  std::string reason = llvm::toString(results.takeError());
  return llvm::createStringError(
      reason.starts_with("'rlx.")
          ? reason
          : "'" + text.ltrim().take_until(llvm::isSpace).str() +
                "': " + reason);
}

llvm::Expected<int64_t> Trace::addAlias(int64_t value) {
  llvm::Expected<SmallVector<Value>> found =
      impl->unwrap(impl->lookUp({value}));
  if (!found)
    return found.takeError();
  Value x = found->front();
  return impl->add(CastOp::create(*impl->builder, x.getType(), x));
}

llvm::Expected<Trace::Values> Trace::addGradients(int64_t loss,
                                                  const Values &aliases) {
  return impl->unwrap(impl->addGradients(loss, aliases));
}

rlxrt::TensorType Trace::getType(int64_t value) const {
  return toRuntimeType(impl->values[value].getType());
}

llvm::Expected<std::string> Trace::finish(const Values &outputs) {
  return impl->unwrap(impl->finish(outputs));
}
