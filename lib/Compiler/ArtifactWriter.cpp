#include "ArtifactWriter.h"

#include "rlx/Codegen/Common/Program.h"
#include "rlx/Codegen/Common/Schedule.h"
#include "rlx/Dialect/RLX/IR/RLX.h"
#include "rlx/Runtime/ABI.h"
#include "rlx/Support/Locations.h"
#include "rlx/Support/RuntimeTypes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace mlir::rlx;

/// An attribute that JSON has no type for becomes its text.
static llvm::json::Value toJSON(Attribute attribute) {
  auto list = [](auto values) {
    llvm::json::Array array;
    for (auto value : values)
      if constexpr (std::is_base_of_v<Attribute, decltype(value)>)
        array.push_back(toJSON(value));
      else
        array.push_back(value);
    return llvm::json::Value(std::move(array));
  };
  return llvm::TypeSwitch<Attribute, llvm::json::Value>(attribute)
      .Case([](UnitAttr) { return true; })
      .Case([](BoolAttr flag) { return flag.getValue(); })
      .Case([](StringAttr text) { return llvm::json::fixUTF8(text); })
      .Case([&](ArrayAttr array) { return list(array); })
      .Case<DenseBoolArrayAttr, DenseI32ArrayAttr, DenseI64ArrayAttr,
            DenseF32ArrayAttr, DenseF64ArrayAttr>(
          [&](auto array) { return list(array.asArrayRef()); })
      .Case([](DictionaryAttr entries) {
        llvm::json::Object object;
        for (NamedAttribute entry : entries)
          object[llvm::json::fixUTF8(entry.getName())] =
              toJSON(entry.getValue());
        return llvm::json::Value(std::move(object));
      })
      .Default([](Attribute other) -> llvm::json::Value {
        auto real = dyn_cast<FloatAttr>(other);
        if (real && real.getValue().isFinite())
          return real.getValueAsDouble();
        auto integer = dyn_cast<IntegerAttr>(other);
        if (integer && integer.getValue().getBitWidth() <= 64)
          return isUnsigned(integer.getType())
                     ? llvm::json::Value(integer.getValue().getZExtValue())
                     : llvm::json::Value(integer.getValue().getSExtValue());
        return llvm::formatv("{0}", other).str();
      });
}

static rlxrt::KernelCall describeCall(DictionaryAttr entry) {
  auto type = cast<FunctionType>(entry.getAs<TypeAttr>("type").getValue());
  rlxrt::KernelCall call{
      entry.getAs<StringAttr>("name").str(), "{}", {}, type.getNumInputs()};
  if (Attribute attributes = entry.get("attrs"))
    call.attributes = llvm::formatv("{0}", toJSON(attributes));
  for (Type tensor :
       llvm::concat<const Type>(type.getInputs(), type.getResults()))
    call.types.push_back(toRuntimeType(tensor));
  return call;
}

rlxrt::Bytes ArtifactWriter::getBytes(DenseElementsAttr constant) {
  StringRef raw(constant.getRawData().data(), constant.getRawData().size());
  if (constant.getElementType().isInteger(1)) {
    auto values = constant.getValues<bool>();
    return rlxrt::asBytes(unpacked.emplace_back(values.begin(), values.end()));
  }
  if (!constant.isSplat())
    return rlxrt::asBytes(raw);
  std::string &repeated = unpacked.emplace_back();
  for (int64_t i = 0; i < constant.getNumElements(); ++i)
    repeated += raw;
  return rlxrt::asBytes(repeated);
}

ArtifactWriter::ArtifactWriter(ModuleOp module, StringRef targetName,
                               StringRef device) {
  rlxrt::ProgramInfo &info = artifact.info;
  info.target = targetName;
  info.device.platform = device;
  auto main = module.lookupSymbol<func::FuncOp>(RLX_MAIN_SYMBOL);
  info.function = main->getAttrOfType<StringAttr>(exec::kFunctionAttr).str();
  auto signature = cast<FunctionType>(
      main->getAttrOfType<TypeAttr>(exec::kSignatureAttr).getValue());

  for (auto [position, type] : llvm::enumerate(signature.getInputs())) {
    DictionaryAttr attributes = main.getArgAttrDict(position);
    info.arguments.push_back(
        {attributes.getAs<StringAttr>(RLXDialect::NameAttrHelper::getNameStr())
             .str(),
         attributes.getAs<StringAttr>(exec::kAliasAttr).str(),
         toRuntimeType(type), attributes.contains(exec::kWeightAttr),
         isDonated(main.getArgument(position))});
    if (auto next = attributes.getAs<IntegerAttr>(exec::kStateAttr))
      info.states.push_back(
          {position, next.getValue().getZExtValue(),
           attributes.contains(RLXDialect::ZerosAttrHelper::getNameStr())});
  }
  llvm::append_range(info.results,
                     llvm::map_range(signature.getResults(), toRuntimeType));
  if (auto calls = main->getAttrOfType<ArrayAttr>(exec::kCallsAttr))
    for (auto call : calls.getAsRange<DictionaryAttr>())
      info.kernelCalls.push_back(describeCall(call));
}

void ArtifactWriter::readWeightsAndSchedules(ModuleOp module) {
  rlxrt::ProgramInfo &info = artifact.info;
  for (func::FuncOp kernel : getKernels(module))
    if (std::string schedule = formatSchedule(kernel); !schedule.empty())
      info.schedules[kernel.getName().str()] = schedule;
  auto main = module.lookupSymbol<func::FuncOp>(RLX_MAIN_SYMBOL);
  auto init = module.lookupSymbol<func::FuncOp>(RLX_INIT_SYMBOL);
  for (unsigned position :
       llvm::seq<unsigned>(info.arguments.size(), init.getNumArguments()))
    artifact.constants.push_back(
        getBytes(main.getArgAttrOfType<DenseElementsAttr>(
            position, exec::kConstantAttr)));
  for (size_t position : llvm::seq(init.getNumArguments()))
    if (main.getArgument(position).use_empty() &&
        (position >= info.arguments.size() ||
         info.arguments[position].isWeight))
      info.loadOnlyBuffers.push_back(static_cast<int64_t>(position));
  for (Type type : init.getResultTypes())
    info.preparedSizes.push_back(exec::getByteSize(cast<ShapedType>(type)));
}

void ArtifactWriter::readMemoryPlan(ModuleOp module) {
  auto getSize = [&](StringRef name) {
    return module.lookupSymbol(name)
        ->getAttrOfType<IntegerAttr>(exec::kArenaSizeAttr)
        .getInt();
  };
  artifact.info.initArenaSize = getSize(RLX_INIT_SYMBOL);
  artifact.info.mainArenaSize = getSize(RLX_MAIN_SYMBOL);
  if (auto homes =
          module.lookupSymbol(RLX_MAIN_SYMBOL)
              ->getAttrOfType<DenseI64ArrayAttr>(exec::kResultHomesAttr))
    artifact.info.resultHomes = homes.asArrayRef();
  if (!artifact.info.device.platform.empty())
    readHostCopies(module);
}

void ArtifactWriter::readHostCopies(ModuleOp module) {
  SymbolTable symbols(module);
  SetVector<Location> places;
  module.lookupSymbol(RLX_MAIN_SYMBOL)->walk([&](Operation *op) {
    auto launch = dyn_cast<exec::LaunchOp>(op);
    if (isa<memref::LoadOp>(op) ||
        (launch && !symbols.lookup<func::FuncOp>(launch.getKernel())
                        .getOps<exec::ExternalOp>()
                        .empty()))
      places.insert(op->getLoc());
  });
  llvm::append_range(artifact.info.device.hostCopies,
                     llvm::map_range(places, describeLocation));
}

FailureOr<std::string>
ArtifactWriter::write(const FailureOr<ProgramCode> &code) {
  if (failed(code))
    return failure();
  artifact.info.architecture = code->architecture;
  artifact.info.hostFeatures = code->features;
  artifact.info.device.chip = code->chip;
  artifact.info.device.warpSize = code->warpSize;
  artifact.code = rlxrt::asBytes(code->host);
  artifact.deviceCode = rlxrt::asBytes(code->device);
  artifact.loweredKernels = rlxrt::asBytes(code->emulated);
  return artifact.serialize();
}
