#include "Builder.h"
#include "Compiler.h"

#include <shared_mutex>

using namespace rlxc;
using namespace rlxrt;

struct RlxGraph {
  RlxGraph(RlxClosure builder, bool isShapeless)
      : builder(std::move(builder)), isShapeless(isShapeless) {
    loader.interpreter = rlxInterpret;
  }

  /// For a setter.
  RlxGraph &checkUnused() {
    if (!programs.empty())
      throw Error("the graph has been applied already");
    return *this;
  }
  RlxVector apply(const RlxVector *inputs, bool wantsOneOutput) const;

  RlxClosure builder;
  bool isShapeless;
  std::multimap<size_t, int64_t> dynamicAxes;
  /// From an input to an output.
  std::map<size_t, size_t> donations;
  RlxCompiler compiler;
  RlxLoader loader;

private:
  using Signature = std::vector<TensorType>;
  struct IsBefore {
    bool operator()(const Signature &a, const Signature &b) const {
      return std::ranges::lexicographical_compare(a, b, {}, getKey, getKey);
    }
    static std::pair<const std::string_view &, const std::vector<int64_t> &>
    getKey(const TensorType &type) {
      return {type.element->name, type.shape};
    }
  };

  Signature getSignature(std::span<const SharedTensor> inputs) const;
  std::unique_ptr<Executor> compile(const Signature &signature) const;
  const Executor &getExecutor(const Signature &signature) const;

  mutable std::map<Signature, std::unique_ptr<Executor>, IsBefore> programs;
  mutable std::shared_mutex programsMutex;
  /// Held while tracing, so that each signature is traced once.
  mutable std::recursive_mutex compileMutex;
};

RlxGraph::Signature
RlxGraph::getSignature(std::span<const SharedTensor> inputs) const {
  Signature signature;
  signature.reserve(inputs.size());
  for (const SharedTensor &input : inputs) {
    signature.push_back(input.view.type);
    if (isShapeless)
      std::ranges::fill(signature.back().shape, TensorType::kDynamic);
  }
  for (auto [input, axis] : dynamicAxes) {
    if (input >= inputs.size())
      throw Error("input {} has a dynamic axis, but there are {} inputs", input,
                  inputs.size());
    std::vector<int64_t> &shape = signature[input].shape;
    int64_t rank = std::ssize(shape);
    if (axis < -rank || axis >= rank)
      throw Error("axis {} of input {} is dynamic, but its rank is {}", axis,
                  input, rank);
    shape[axis < 0 ? axis + rank : axis] = TensorType::kDynamic;
  }
  return signature;
}

std::unique_ptr<Executor> RlxGraph::compile(const Signature &signature) const {
  Tracer tracer(isShapeless);
  Tracer::Values inputs;
  for (const TensorType &type : signature) {
    auto donation = donations.find(inputs.size());
    inputs.push_back(unwrap(tracer.trace.addInput(
        type, donation == donations.end()
                  ? std::nullopt
                  : std::optional<int64_t>(donation->second))));
  }
  Tracer::Values outputs = tracer.call(builder, inputs);
  for (auto [input, output] : donations) {
    if (input >= inputs.size() || output >= outputs.size())
      throw Error(
          "input {} is donated to output {}, but there are {} inputs and "
          "{} outputs",
          input, output, inputs.size(), outputs.size());
    TensorType type = tracer.trace.getType(outputs[output]);
    if (!type.accepts(signature[input]) && !signature[input].accepts(type))
      throw Error("input {} ({}) cannot be donated to output {} ({})", input,
                  signature[input].str(), output, type.str());
  }
  std::string module = unwrap(tracer.trace.finish(outputs));
  return loader.load(std::make_shared<FileContents>(
      unwrap(mlir::rlx::compile({module, "graph"}, compiler.options))));
}

const Executor &RlxGraph::getExecutor(const Signature &signature) const {
  auto find = [&] {
    std::shared_lock lock(programsMutex);
    auto found = programs.find(signature);
    return found == programs.end() ? nullptr : found->second.get();
  };
  if (const Executor *known = find())
    return *known;
  std::scoped_lock compiling(compileMutex);
  if (const Executor *known = find())
    return *known;
  std::unique_ptr<Executor> executor = compile(signature);
  std::scoped_lock lock(programsMutex);
  return *programs.try_emplace(signature, std::move(executor)).first->second;
}

/// The compiler has put it there already, unless it still had to read `home`.
static void moveResult(std::span<SharedTensor> results, size_t index,
                       const SharedTensor &home) {
  SharedTensor &result = results[index];
  if (result.view.type != home.view.type)
    throw Error("output {} is {}, but the input that is donated to it is {}",
                index, result.view.type.str(), home.view.type.str());
  // On a GPU any other result stays in memory of its own.
  if (!home.isWritable || result.view.data == home.view.data ||
      home.view.place != Place::Host || result.view.place != Place::Host)
    return;
  for (SharedTensor &other : results)
    if (other.view.overlaps(home.view))
      other = SharedTensor::copy(other.view);
  std::ranges::copy(result.view.getBytes(),
                    const_cast<std::byte *>(home.view.data));
  result = home;
}

RlxVector RlxGraph::apply(const RlxVector *inputs, bool wantsOneOutput) const {
  auto checkCount = [&](size_t count) {
    if (wantsOneOutput && count != 1)
      throw Error("the builder returned {} outputs instead of one", count);
  };
  if (inputs && std::ranges::any_of(inputs->arrays, &RlxArray::isPlaceholder)) {
    Tracer &tracer = Tracer::getCurrent();
    Tracer::Values outputs = tracer.call(builder, tracer.read(inputs));
    checkCount(outputs.size());
    return tracer.makePlaceholders(outputs);
  }

  std::vector<SharedTensor> tensors = getTensors(inputs, /*mayBeOnGpu=*/true);
  const Executor &executor = getExecutor(getSignature(tensors));
  checkCount(executor.getProgram().getInfo().results.size());
  std::vector<SharedTensor> results = executor.run(std::move(tensors));
  for (auto [input, output] : donations)
    moveResult(results, output, inputs->arrays[input].tensor);
  return makeVector(std::move(results));
}

RlxError *rlxCompile(const RlxClosure *builder, int shapeless,
                     const char *operation, RlxGraph **out) {
  return captureErrors(operation ? operation : __func__, [&] {
    require(out, "`out`") = nullptr;
    *out = new RlxGraph(require(builder, "the closure"), shapeless != 0);
  });
}

void rlxGraphDestroy(RlxGraph *graph) { delete graph; }

RlxError *rlxGraphSetDynamicAxis(RlxGraph *graph, size_t input, int64_t axis) {
  return captureErrors(__func__, [&] {
    require(graph, "the graph").checkUnused().dynamicAxes.emplace(input, axis);
  });
}

RlxError *rlxGraphDonate(RlxGraph *graph, size_t input, size_t output) {
  return captureErrors(__func__, [&] {
    auto &donations = require(graph, "the graph").checkUnused().donations;
    for (auto [from, to] : donations)
      if (from == input || to == output)
        throw Error("input {} is donated to output {} already", from, to);
    donations[input] = output;
  });
}

RlxError *rlxGraphSetOptions(RlxGraph *graph, const RlxCompiler *compiler,
                             const RlxLoader *loader) {
  return captureErrors(__func__, [&] {
    RlxGraph &self = require(graph, "the graph").checkUnused();
    self.compiler = compiler ? *compiler : RlxCompiler();
    self.loader = loader ? *loader : RlxLoader();
    self.loader.interpreter = rlxInterpret;
    self.compiler.addLoader(self.loader);
  });
}

RlxError *rlxApply(const RlxGraph *graph, const RlxVector *inputs,
                   const char *operation, RlxArray **out) {
  return createHandle(operation ? operation : __func__, out, [&] {
    RlxVector outputs =
        require(graph, "the graph").apply(inputs, /*wantsOneOutput=*/true);
    return std::move(outputs.arrays.front());
  });
}

RlxError *rlxApplyMulti(const RlxGraph *graph, const RlxVector *inputs,
                        const char *operation, RlxVector **out) {
  return createHandle(operation ? operation : __func__, out, [&] {
    return require(graph, "the graph").apply(inputs, /*wantsOneOutput=*/false);
  });
}
