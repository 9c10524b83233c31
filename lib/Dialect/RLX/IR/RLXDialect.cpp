#include "rlx/Dialect/RLX/IR/RLX.h"

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

using namespace mlir;
using namespace mlir::rlx;

#include "rlx/Dialect/RLX/IR/RLXDialect.cpp.inc"
#include "rlx/Dialect/RLX/IR/RLXEnums.cpp.inc"
#include "rlx/Dialect/RLX/IR/RLXInterfaces.cpp.inc"

static LogicalResult
checkVersion(int64_t version, function_ref<InFlightDiagnostic()> emitError) {
  if (version >= 1 && version <= RLXDialect::kVersion)
    return success();
  return emitError() << "this is version " << version
                     << " of rlx IR; this build reads up to version "
                     << RLXDialect::kVersion;
}

namespace {

struct Inliner final : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *source, bool,
                       IRMapping &) const final {
    return source->hasOneBlock();
  }
};

struct Bytecode final : BytecodeDialectInterface {
  explicit Bytecode(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const final {
    writer.writeSignedVarInt(RLXDialect::kVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const final {
    int64_t version = 0;
    if (failed(reader.readSignedVarInt(version)) ||
        failed(checkVersion(version, [&] { return reader.emitError(); })))
      return nullptr;
    return std::make_unique<DialectVersion>();
  }
};

} // namespace

void RLXDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "rlx/Dialect/RLX/IR/RLXOps.cpp.inc"
      >();
  addInterfaces<Bytecode, Inliner>();
}

Operation *RLXDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  if (auto elements = dyn_cast<ElementsAttr>(value))
    return ConstantOp::create(builder, loc, type, elements);
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

LogicalResult RLXDialect::verifyOperationAttribute(Operation *op,
                                                   NamedAttribute attribute) {
  auto emitError = [&] { return mlir::emitError(op->getLoc()); };
  if (attribute.getName() == getVersionAttrHelper().getName()) {
    auto version = dyn_cast<IntegerAttr>(attribute.getValue());
    if (!version || !version.getType().isSignlessInteger(64))
      return emitError() << "`rlx.version` must be an integer";
    return checkVersion(version.getInt(), emitError);
  }
  if (attribute.getName() == getGradientAttrHelper().getName()) {
    if (isa<CustomOp>(op) && isa<FlatSymbolRefAttr>(attribute.getValue()))
      return success();
    return emitError()
           << "`rlx.gradient` must be on a custom op, and name a function";
  }
  if (attribute.getName() == getBorderAttrHelper().getName()) {
    if (isa<CastOp>(op) && isa<UnitAttr>(attribute.getValue()))
      return success();
    return emitError() << "`rlx.border` must be a unit on a cast";
  }
  if (attribute.getName() == getNarrowAttrHelper().getName())
    return success();
  if (attribute.getName() != getTargetAttrHelper().getName() &&
      attribute.getName() != getHostAttrHelper().getName() &&
      attribute.getName() != getStageIdAttrHelper().getName())
    return emitError() << "unknown attribute " << attribute.getName();
  if (!isa<StringAttr>(attribute.getValue()))
    return emitError() << "`" << attribute.getName().getValue()
                       << "` must be a string";
  return success();
}

static LogicalResult verifyHolds(Operation *op, Type storage,
                                 NamedAttribute attribute) {
  Type held =
      getHeldType(storage, DictionaryAttr::get(op->getContext(), attribute));
  if (held != storage && getStorageType(held) == storage)
    return success();
  return emitError(op->getLoc())
         << storage << " cannot hold elements of " << attribute.getValue();
}

LogicalResult
RLXDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned index,
                                        NamedAttribute attribute) {
  if (attribute.getName() != getHoldsAttrHelper().getName())
    return emitError(op->getLoc())
           << "unknown result attribute " << attribute.getName();
  return verifyHolds(op, cast<FunctionOpInterface>(op).getResultTypes()[index],
                     attribute);
}

static LogicalResult verifyState(FunctionOpInterface function, unsigned index,
                                 NamedAttribute attribute) {
  auto position = dyn_cast<IntegerAttr>(attribute.getValue());
  if (!position || position.getValue().uge(function.getNumResults()))
    return emitError(function.getLoc())
           << "`rlx.state` must be the position of a result, got "
           << attribute.getValue();
  uint64_t result = position.getValue().getZExtValue();
  Type type = function.getArgumentTypes()[index],
       next = function.getResultTypes()[result];
  if (type != next)
    return emitError(function.getLoc())
           << "argument " << index << " is a state of " << type
           << ", but its next value is " << next;
  for (unsigned other : llvm::seq(index))
    if (auto taken =
            function.getArgAttrOfType<IntegerAttr>(other, attribute.getName());
        taken && taken.getValue() == result)
      return emitError(function.getLoc())
             << "result " << result << " is the next value of both argument "
             << other << " and argument " << index;
  return success();
}

LogicalResult RLXDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned index,
                                                   NamedAttribute attribute) {
  if (attribute.getName() == getHoldsAttrHelper().getName())
    return verifyHolds(
        op, cast<FunctionOpInterface>(op).getArgumentTypes()[index], attribute);
  if (attribute.getName() == getDonatedAttrHelper().getName()) {
    auto position = dyn_cast<IntegerAttr>(attribute.getValue());
    if (isa<UnitAttr>(attribute.getValue()) ||
        (position && position.getValue().ult(
                         cast<FunctionOpInterface>(op).getNumResults())))
      return success();
    return emitError(op->getLoc())
           << "`rlx.donated` must be a unit or the position of a result, got "
           << attribute.getValue();
  }
  if (attribute.getName() == getStateAttrHelper().getName())
    return verifyState(cast<FunctionOpInterface>(op), index, attribute);
  if (attribute.getName() == getWeightAttrHelper().getName() ||
      attribute.getName() == getZerosAttrHelper().getName())
    return isa<UnitAttr>(attribute.getValue())
               ? success()
               : emitError(op->getLoc())
                     << "`" << attribute.getName().getValue()
                     << "` must be a unit";
  if (attribute.getName() != getNameAttrHelper().getName())
    return emitError(op->getLoc())
           << "unknown argument attribute " << attribute.getName();
  if (!isa<StringAttr>(attribute.getValue()))
    return emitError(op->getLoc()) << "`rlx.name` must be a string";
  return success();
}

SmallVector<int64_t> rlx::normalizeAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::map_to_vector(
      axes, [&](int64_t axis) { return normalizeAxis(axis, rank); });
}

SmallVector<int64_t> rlx::getOtherAxes(ArrayRef<int64_t> axes, int64_t rank) {
  return llvm::filter_to_vector(llvm::seq(rank), [&](int64_t axis) {
    return !llvm::is_contained(axes, axis);
  });
}
