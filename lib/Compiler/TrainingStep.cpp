// Finds what a training job names in its model, and runs the passes that make a
// step of that.

#include "Source.h"

#include "rlx/Codegen/Common/Passes.h"
#include "rlx/Compiler/Compiler.h"
#include "rlx/Compiler/Pipelines.h"
#include "rlx/Dialect/RLX/Transforms/Passes.h"
#include "rlx/Dialect/RLX/Utils/Functions.h"
#include "rlx/Dialect/RLX/Utils/Mesh.h"
#include "rlx/Support/RuntimeTypes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/raw_sha1_ostream.h"

using namespace mlir;
using namespace mlir::rlx;
using func::FuncOp;

/// Makes an argument of each weight, which can then be trained.
static LogicalResult turnParamsIntoArguments(FuncOp function) {
  llvm::StringMap<Value> arguments;
  Builder b(function);
  return failure(function
                     .walk([&](ParamOp op) -> WalkResult {
                       Value &argument = arguments[op.getName()];
                       if (!argument) {
                         (void)function.insertArgument(
                             function.getNumArguments(), op.getType(),
                             b.getDictionaryAttr(b.getNamedAttr(
                                 RLXDialect::NameAttrHelper::getNameStr(),
                                 op.getNameAttr())),
                             op.getLoc());
                         argument = function.getArguments().back();
                       }
                       if (argument.getType() != op.getType())
                         return emitError(op.getLoc())
                                << "the weight '" << op.getName()
                                << "' has two types";
                       op.replaceAllUsesWith(argument);
                       op.erase();
                       return WalkResult::advance();
                     })
                     .wasInterrupted());
}

namespace {
class StepBuilder {
public:
  StepBuilder(FuncOp model, const rlxrt::TrainingRequest &request)
      : model(model), request(request), isUsed(model.getNumArguments()) {}

  FailureOr<rlxrt::TrainingStep> run();

private:
  InFlightDiagnostic error() { return emitError(model.getLoc()); }
  LogicalResult find(ArrayRef<std::string> names,
                     SmallVector<unsigned> &positions);
  LogicalResult assignArguments();
  LogicalResult findResults();
  BuildTrainingStepPassOptions getOptions();

  FuncOp model;
  const rlxrt::TrainingRequest &request;
  BitVector isUsed;
  SmallVector<unsigned> data, parameters, frozen, unit;
  int64_t gradStart = 0;
};
} // namespace

LogicalResult StepBuilder::find(ArrayRef<std::string> wanted,
                                SmallVector<unsigned> &positions) {
  SmallVector<ArgumentName> names = nameArguments(model);
  for (const std::string &name : wanted) {
    unsigned position =
        llvm::find_if(names,
                      [&](const ArgumentName &known) {
                        return known.name == name ||
                               (!name.empty() && known.alias == name);
                      }) -
        names.begin();
    if (position == names.size())
      return error() << "the job names '" << name
                     << "', which is no argument and no weight";
    if (isUsed[position])
      return error() << "the job names '" << name << "' twice";
    if (!isSupportedTensorType(getHeldType(model.getArgumentTypes()[position],
                                           model.getArgAttrDict(position))))
      return error() << "training does not take the type of '" << name << "'";
    isUsed.set(position);
    positions.push_back(position);
  }
  return success();
}

LogicalResult StepBuilder::assignArguments() {
  if (failed(find(request.data, data)) ||
      failed(find(request.parameters, parameters)) ||
      failed(find(request.frozen, frozen)) ||
      (request.unitInput && failed(find(*request.unitInput, unit))))
    return failure();
  if (int unused = isUsed.find_first_unset(); unused >= 0)
    return error() << "the job gives nothing for '"
                   << nameArguments(model)[unused].name << "'";
  for (unsigned position : llvm::concat<unsigned>(parameters, unit)) {
    RankedTensorType type = getTensorType(model.getArgument(position));
    if (!type.hasStaticShape() || !isa<FloatType>(type.getElementType()))
      return error() << "expected floats of a static shape for '"
                     << nameArguments(model)[position].name << "', got "
                     << type;
  }
  return success();
}

LogicalResult StepBuilder::findResults() {
  int64_t count = model.getNumResults();
  if (request.lossIndex >= count)
    return error() << "`loss_index` is " << request.lossIndex
                   << ", but there are " << count << " results";
  auto loss =
      dyn_cast<RankedTensorType>(model.getResultTypes()[request.lossIndex]);
  if (!loss || !loss.hasStaticShape() || loss.getNumElements() != 1 ||
      !isa<FloatType>(loss.getElementType()))
    return error() << "expected the loss to be a scalar of floats, got "
                   << model.getResultTypes()[request.lossIndex];
  forgetStates(model);
  if (!request.gradStart) {
    BitVector others(count, true);
    others.reset(request.lossIndex);
    model.front().getTerminator()->eraseOperands(others);
    (void)model.eraseResults(others);
    gradStart = 1;
    return runPasses(model->getParentOfType<ModuleOp>(), [&](PassManager &pm) {
      pm.addPass(createAutodiffPass(
          {llvm::map_to_vector(parameters,
                               [](unsigned i) { return std::to_string(i); }),
           model.getName().str()}));
    });
  }
  gradStart = *request.gradStart;
  if (gradStart > count - std::ssize(parameters))
    return error() << "expected " << parameters.size()
                   << " gradients from result " << gradStart
                   << " on, but there are " << count << " results";
  for (auto [i, position] : llvm::enumerate(parameters))
    if (Type type = model.getResultTypes()[gradStart + i];
        type != model.getArgumentTypes()[position])
      return error() << "result " << gradStart + i << " is " << type
                     << ", and so cannot be the "
                     << "gradient of '" << request.parameters[i] << "'";
  return success();
}

BuildTrainingStepPassOptions StepBuilder::getOptions() {
  const rlxrt::Optimizer &rule = request.optimizer;
  return {.function = model.getName().str(),
          .data = data,
          .parameters = parameters,
          .frozen = frozen,
          .ones = unit,
          .loss =
              static_cast<unsigned>(request.gradStart ? request.lossIndex : 0),
          .firstGradient = static_cast<unsigned>(gradStart),
          .ranks = request.numRanks,
          .isAdamW = rule.isAdamW,
          .momentum = rule.momentum,
          .beta1 = rule.beta1,
          .beta2 = rule.beta2,
          .epsilon = rule.epsilon,
          .weightDecay = rule.weightDecay};
}

FailureOr<rlxrt::TrainingStep> StepBuilder::run() {
  auto module = model->getParentOfType<ModuleOp>();
  if (failed(assignArguments()) || failed(findResults()) ||
      failed(runPasses(module, [&](PassManager &pm) {
        pm.addPass(createBuildTrainingStepPass(getOptions()));
      })))
    return failure();

  // The job binds a frozen weight by the name that it has used for it.
  unsigned firstFrozen = model.getNumArguments() - frozen.size();
  for (auto [i, name] : llvm::enumerate(request.frozen))
    model.setArgAttr(firstFrozen + i, RLXDialect::NameAttrHelper::getNameStr(),
                     StringAttr::get(model.getContext(), name));
  FailureOr<std::string> bytecode = writeBytecode(module);
  if (failed(bytecode))
    return failure();
  auto describe = [](ArrayRef<Type> types) {
    auto converted = llvm::map_range(types, toRuntimeType);
    return std::vector<rlxrt::TensorType>(converted.begin(), converted.end());
  };
  return rlxrt::TrainingStep{
      .module = std::move(*bytecode),
      .dataTypes = describe(model.getArgumentTypes().take_front(data.size())),
      .frozenTypes = describe(model.getArgumentTypes().drop_front(firstFrozen)),
      .stateTypes = describe(model.getResultTypes().drop_front())};
}

static FailureOr<rlxrt::TrainingStep>
buildStep(ModuleOp module, const rlxrt::TrainingRequest &request) {
  if (failed(runPasses(module, [&](PassManager &pm) {
        pm.addPass(createSelectFunctionPass({request.function}));
        buildImportPipeline(pm, /*keepsGradients=*/!request.gradStart);
      })))
    return failure();
  FailureOr<FuncOp> model = chooseFunction(module, request.function);
  if (failed(model) || failed(turnParamsIntoArguments(*model)))
    return failure();
  if (!model->getBody().hasOneBlock() ||
      model
          ->walk([](Operation *op) {
            return isCollective(op) ? WalkResult::interrupt()
                                    : WalkResult::advance();
          })
          .wasInterrupted())
    return emitError(model->getLoc())
           << "each rank trains on data of its own, so the function "
              "must have one block and no collectives";
  return StepBuilder(*model, request).run();
}

llvm::Expected<rlxrt::TrainingStep>
rlx::makeTrainingStep(const rlxrt::TrainingRequest &request) {
  Source program({rlxrt::asText(request.source), request.sourceName});
  OwningOpRef<ModuleOp> module = program.parse();
  llvm::raw_sha1_ostream printed;
  if (module && request.wantsDigest)
    module->print(printed, OpPrintingFlags().printGenericOpForm());
  FailureOr<rlxrt::TrainingStep> step =
      module ? buildStep(*module, request) : FailureOr<rlxrt::TrainingStep>();
  if (failed(step))
    return program.getError();
  step->modelDigest = llvm::toHex(printed.sha1(), /*LowerCase=*/true);
  return std::move(*step);
}
