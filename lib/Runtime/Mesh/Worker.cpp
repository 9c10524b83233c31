#include "rlx/Runtime/Mesh/Worker.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>

namespace rlxrt {
namespace {

class CompiledStage final : public StageRunner {
public:
  CompiledStage(const StageSpec &stage, std::unique_ptr<Executor> executor);

  Activation run(const Activation &input, const Allocate &allocate) override;

private:
  std::string label;
  Ports ports;
  std::unique_ptr<Executor> executor;
};

} // namespace

static Parameters readWeights(const Worker &worker, const StageSpec &stage,
                              const ProgramInfo &info) {
  WeightReader reader(worker);
  Parameters weights;
  for (const WeightSource &weight : stage.weights) {
    auto argument =
        std::ranges::find_if(info.arguments, [&](const Argument &a) {
          return a.name == weight.name || a.alias == weight.name;
        });
    // The compiler drops a weight that nothing reads.
    if (argument != info.arguments.end())
      weights.add(weight.name, reader.read(weight, argument->type));
  }
  return weights;
}

CompiledStage::CompiledStage(const StageSpec &stage,
                             std::unique_ptr<Executor> loaded)
    : ports(stage.ports), executor(std::move(loaded)) {
  const Program &program = executor->getProgram();
  label = fmt::format("the stage '{}'",
                      stage.stageId.value_or(program.getInfo().function));
  size_t numInputs = program.getInputPositions().size(),
         numResults = program.getInfo().results.size();
  if (ports.inputs.size() != numInputs || ports.outputs.size() != numResults)
    throw Error("{} has {} inputs and {} results, but names for {} and {}",
                label, numInputs, numResults, ports.inputs.size(),
                ports.outputs.size());
}

Activation CompiledStage::run(const Activation &input,
                              const Allocate &allocate) {
  return about(label, [&] {
    std::vector<SharedTensor> tensors = input.select(ports.inputs);
    for (size_t i = 0; i < tensors.size(); ++i) {
      const TensorType &expected = executor->getProgram().getInput(i).type;
      if (!expected.accepts(tensors[i].view.type))
        throw Error("expected {} for '{}', but received {}", expected.str(),
                    ports.inputs[i], tensors[i].view.type.str());
      // It may be relayed as well as donated.
      tensors[i].isWritable = false;
    }
    std::vector<SharedTensor> homes;
    for (const TensorType &type : executor->getProgram().getInfo().results)
      homes.push_back(allocate && type.isStatic() ? allocate(type)
                                                  : SharedTensor());
    return input.advance(ports, executor->run(std::move(tensors), homes));
  });
}

std::shared_ptr<FileContents> Worker::compile(const StageSpec &stage,
                                              const std::string &device) const {
  if (!compiler)
    throw Error("this rank has been given no compiler");
  auto file = std::make_shared<FileContents>(compiler->compile(stage, device));
  releaseCompilerMemory();
  return file;
}

std::unique_ptr<StageRunner> Worker::load(const StageSpec &stage,
                                          const std::string &device) const {
  std::shared_ptr<FileContents> file = compile(stage, device);
  Parameters weights =
      readWeights(*this, stage, Artifact::parse(file->getBytes()).info);
  return std::make_unique<CompiledStage>(stage, loadArtifact(file, weights));
}

} // namespace rlxrt
