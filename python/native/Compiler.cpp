// `rlx._compiler`.

#include "Binding.h"

#include "rlx-c/Graph.h"

#include <cstdlib>
#include <memory>
#include <vector>

using namespace rlxpy;
using Artifact = Owned<RlxArtifact, rlxArtifactDestroy>;
using Closure = Owned<RlxClosure, rlxClosureDestroy>;
using Compiler = Owned<RlxCompiler, rlxCompilerDestroy>;
using Graph = Owned<RlxGraph, rlxGraphDestroy>;

/// `payload` is a function from a list of placeholders to a list of arrays.
static int callBuilder(RlxVector **out, const RlxVector *in, void *payload) {
  nb::gil_scoped_acquire acquire;
  try {
    nb::handle builder(static_cast<PyObject *>(payload));
    Vector outputs =
        borrowArrays(builder(toPython(in, /*arePlaceholders=*/true)));
    *out = std::exchange(*outputs.out(), nullptr);
    return 0;
  } catch (const nb::python_error &error) {
    return rlxFail(nb::str(error.value()).c_str());
  }
}

/// The caller keeps `builder` alive, so that the collector sees any cycle.
static Closure borrowClosure(nb::handle builder) {
  Closure closure;
  check(rlxClosureCreate(callBuilder, builder.ptr(), nullptr, closure.out()));
  return closure;
}

/// `quantization` is a `Quantization` of `rlx._program`, if it is not null.
static Compiler makeCompiler(const nb::bytes &target,
                             nb::handle quantization = {}) {
  Compiler compiler(rlxCompilerCreate());
  if (quantization) {
    rlxCompilerSetQuantize(compiler.get(),
                           nb::str(quantization.attr("mode")).c_str());
    for (nb::handle layer : quantization.attr("keep_float"))
      rlxCompilerKeepFloat(compiler.get(), nb::cast<const char *>(layer));
  }
  rlxCompilerSetTarget(compiler.get(), target.c_str());
  rlxCompilerSetShowProgress(compiler.get(), true);
  return compiler;
}

static Artifact compile(const nb::bytes &source, const nb::bytes &name,
                        const nb::bytes &target, const char *function,
                        const nb::list &weights, const Loader &loader,
                        nb::handle quantization) {
  Compiler compiler = makeCompiler(target, quantization);
  rlxCompilerSetFunction(compiler.get(), function);
  rlxCompilerAddLoader(compiler.get(), loader.get());
  for (nb::handle weight : weights)
    rlxCompilerAddWeight(compiler.get(), nb::cast<const char *>(weight));
  Artifact artifact;
  const char *text = source.c_str(), *sourceName = name.c_str();
  size_t size = source.size();
  checkReleased(
      [&] {
        return rlxCompilerCompile(compiler.get(), sourceName, text, size,
                                  artifact.out());
      },
      "compile");
  return artifact;
}

static nb::dict prepareWeights(Artifact &self, const Loader &loader) {
  Vector weights;
  checkReleased(
      [&] {
        return rlxArtifactPrepareWeights(self.get(), loader.get(),
                                         weights.out());
      },
      "compile");
  nb::dict named;
  for (nb::handle weight : toPython(weights.get()))
    named[rlxArtifactGetWeightName(self.get(), named.size())] = weight;
  return named;
}

static void bindArtifact(nb::module_ &module) {
  nb::class_<Artifact>(module, "Artifact")
      .def("__bytes__",
           [](const Artifact &self) {
             return nb::bytes(rlxArtifactGetData(self.get()),
                              rlxArtifactGetSize(self.get()));
           })
      .def("prepare_weights", prepareWeights)
      .def("embed_weights",
           [](Artifact &self, const Loader &loader) {
             checkReleased(
                 [&] {
                   return rlxArtifactEmbedWeights(self.get(), loader.get());
                 },
                 "compile");
           })
      .def("tie_weights", [](Artifact &self, const Loader &loader) {
        checkReleased(
            [&] { return rlxArtifactTieWeights(self.get(), loader.get()); },
            "compile");
      });
}

static void addCompiler(Loader &loader, const nb::bytes &target,
                        const char *function) {
  Compiler compiler = makeCompiler(target);
  rlxCompilerSetFunction(compiler.get(), function);
  rlxCompilerAddLoader(compiler.get(), loader.get());
  check(rlxLoaderSetCompiler(loader.get(), compiler.get()));
}

static nb::str describePlan(nb::handle partition, const char *function,
                            const Loader &loader, int numWorkers,
                            const nb::list &boards, bool listsOps) {
  Compiler compiler(rlxCompilerCreate());
  rlxCompilerSetFunction(compiler.get(), function);
  rlxCompilerAddLoader(compiler.get(), loader.get());
  std::vector<RlxBoardDescriptor> descriptors;
  for (nb::handle board : boards)
    descriptors.push_back(borrowDescriptor(board));
  BorrowedPartition own(partition);
  char *text = nullptr;
  check(rlxCompilerDescribePlan(compiler.get(), &own.partition, numWorkers,
                                descriptors.data(), descriptors.size(),
                                listsOps, &text),
        "plan");
  std::unique_ptr<char, decltype(&std::free)> owned(text, std::free);
  return nb::str(text);
}

static nb::list addOp(const char *text, const nb::list &operands,
                      const nb::list &regions) {
  Vector given = borrowArrays(operands), results;
  std::vector<Array> arrays(operands.size());
  std::vector<Closure> closures;
  std::vector<RlxArray *> arrayHandles;
  std::vector<RlxClosure *> closureHandles;
  for (Array &array : arrays) {
    check(rlxVectorGet(given.get(), arrayHandles.size(), array.out()));
    arrayHandles.push_back(array.get());
  }
  for (nb::handle region : regions)
    closureHandles.push_back(
        closures.emplace_back(borrowClosure(region)).get());
  check(rlxOpMulti(text, arrayHandles.data(), arrayHandles.size(),
                   closureHandles.data(), closureHandles.size(), results.out()),
        "build");
  return toPython(results.get(), /*arePlaceholders=*/true);
}

static nb::list addGradients(nb::handle builder, nb::handle inputs,
                             const nb::list &wrt) {
  std::vector<size_t> positions;
  for (nb::handle position : wrt)
    positions.push_back(nb::cast<size_t>(position));
  Vector results;
  check(rlxValueAndGrad(borrowClosure(builder).get(),
                        borrowArrays(inputs).get(), positions.data(),
                        positions.size(), results.out()),
        "grad");
  return toPython(results.get(), /*arePlaceholders=*/true);
}

static void bindGraph(nb::module_ &module) {
  nb::class_<Graph>(module, "Graph")
      .def("__init__",
           [](Graph *self, nb::handle builder, bool isShapeless,
              const char *operation, const nb::bytes &target,
              const Loader &loader, nb::handle quantization) {
             Graph graph;
             check(rlxCompile(borrowClosure(builder).get(), isShapeless,
                              operation, graph.out()));
             check(rlxGraphSetOptions(graph.get(),
                                      makeCompiler(target, quantization).get(),
                                      loader.get()),
                   operation);
             new (self) Graph(std::move(graph));
           })
      .def("set_dynamic_axis",
           [](Graph &self, size_t input, int64_t axis) {
             check(rlxGraphSetDynamicAxis(self.get(), input, axis));
           })
      .def("donate",
           [](Graph &self, size_t input, size_t output) {
             check(rlxGraphDonate(self.get(), input, output));
           })
      .def("apply",
           [](const Graph &self, nb::handle arrays, const char *operation,
              bool isNested) {
             Vector inputs = borrowArrays(arrays);
             Array output;
             checkReleased([&] {
               return rlxApply(self.get(), inputs.get(), operation,
                               output.out());
             });
             return toPython(std::move(output), isNested);
           })
      .def("apply_multi", [](const Graph &self, nb::handle arrays,
                             const char *operation, bool isNested) {
        Vector inputs = borrowArrays(arrays), outputs;
        checkReleased([&] {
          return rlxApplyMulti(self.get(), inputs.get(), operation,
                               outputs.out());
        });
        return toPython(outputs.get(), isNested);
      });
}

NB_MODULE(_compiler, module) {
  nb::module_::import_("rlx._runtime");
  bindArtifact(module);
  bindGraph(module);
  module.def("compile", compile);
  module.def("add_compiler", addCompiler);
  module.def("describe_plan", describePlan);
  module.def("add_gradients", addGradients);
  module.def("add_op", addOp);
  module.def("add_interpreter", [](Loader &loader) {
    rlxLoaderSetInterpreter(loader.get(), rlxInterpret);
  });
  module.def("add_emulator",
             [](Loader &loader) { rlxLoaderEmulateGpu(loader.get()); });
  module.def("imports_torch_op",
             [](const char *name) { return rlxImportsTorchOp(name) != 0; });
  module.def("load_plugin", [](const nb::bytes &path) {
    check(rlxLoadPlugin(path.c_str()), "load_plugin");
  });
}
