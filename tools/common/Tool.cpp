#include "Tool.h"

#include "rlx/Runtime/Core/Error.h"

#include <cerrno>
#include <csignal>
#include <filesystem>
#include <set>

using namespace rlxrt;

namespace rlxtool {

void ProgramFlags::addTo(CLI::App &app, const std::string &programDescription) {
  app.set_version_flag("--version", app.get_name() + " " RLX_VERSION);
  app.add_option("program", path, programDescription)->required();
  app.add_option("--target", target,
                 "cpu (default), cpu:<processors>, cuda:<chip>, rocm:<chip>, "
                 "interpreter, a shipped target or a target file");
  app.add_option("--function", function,
                 "Default: main, or the only public function");
  app.add_option("--parameters", parameterFiles,
                 "A safetensors file that binds weights and arguments by name")
      ->allow_extra_args(false);
  app.add_option("--quantize", quantize,
                 "Compute the layers that have weights in integers")
      ->check(CLI::IsMember({"int8", "int8-blocks", "int4"}));
  app.add_option(
         "--keep-float", keepFloat,
         "A layer that is not quantized, by a part of its weight's name")
      ->allow_extra_args(false)
      ->needs("--quantize");
  app.add_option("--kernels", kernelLibraries,
                 "A shared library with kernels for opaque custom ops, or a "
                 "chip's driver")
      ->allow_extra_args(false);
  app.add_option(
         "--plugin", plugins,
         "A compiler plugin with custom ops, decompositions or a back end")
      ->allow_extra_args(false);
}

Kernels ProgramFlags::loadKernels() const {
  Kernels kernels;
  for (const std::string &library : kernelLibraries)
    kernels.load(library);
  return kernels;
}

Parameters ProgramFlags::loadParameters() const {
  Parameters parameters;
  for (const std::string &file : parameterFiles)
    parameters.load(file);
  return parameters;
}

bool ProgramFlags::isArtifact(const FileContents &program) const {
  return identifyProgram(asText(program.getBytes()), path) ==
         ProgramKind::Artifact;
}

void ProgramFlags::protectFiles(std::vector<NamedFile> inputs) const {
  if (outputs.empty())
    return;
  auto add = [&](const char *role, const std::vector<std::string> &paths) {
    for (const std::string &file : paths)
      inputs.push_back({role, file});
  };
  add("the program", {path});
  add("--kernels", kernelLibraries);
  add("--plugin", plugins);
  add("--device", drivers);
  add("--parameters", parameterFiles);
  if (std::filesystem::is_regular_file(target))
    add("--target", {target});
  // An index names more files. A pipe can be read only once.
  for (const std::string &file : parameterFiles)
    if (Parameters shards; std::filesystem::is_regular_file(file)) {
      shards.load(file);
      add("the shard", shards.getPaths());
    }
  checkOutputs(outputs, inputs);
}

void warn(const std::string &message) {
  if (!message.empty())
    fmt::print(stderr, "{}: warning: {}\n", program_invocation_short_name,
               message);
}

const SharedObject &getCompilerLibrary() {
  static const std::unique_ptr<SharedObject> library = about(
      "the program is not a native RLX artifact, and the compiler cannot be "
      "loaded",
      [] {
        return std::make_unique<SharedObject>(
            RLX_COMPILER_LIBRARY, SharedObject::Binding::OnFirstCall);
      });
  return *library;
}

const SharedObject &getMeshLibrary() {
  static const std::unique_ptr<SharedObject> library =
      about("the run needs MPI, and RLX's library for that cannot be loaded",
            [] { return std::make_unique<SharedObject>(RLX_MESH_LIBRARY); });
  return *library;
}

#define API(name) RLX_FIND(getCompilerLibrary(), name)

void interpret(const void *code, size_t size, RlxContext *context,
               const RlxBuffer *buffers) {
  API(rlxInterpret)(code, size, context, buffers);
}

Owned<RlxCompiler> makeCompiler(const ProgramFlags &flags,
                                const Parameters &parameters) {
  static std::set<std::string> loadedPlugins;
  for (const std::string &plugin : flags.plugins)
    if (loadedPlugins.insert(plugin).second)
      check(getCompilerLibrary(), API(rlxLoadPlugin)(plugin.c_str()));

  Owned<RlxCompiler> compiler(API(rlxCompilerCreate)(),
                              API(rlxCompilerDestroy));
  if (!flags.target.empty())
    API(rlxCompilerSetTarget)(compiler.get(), flags.target.c_str());
  API(rlxCompilerSetFunction)(compiler.get(), flags.function.c_str());
  API(rlxCompilerSetQuantize)(compiler.get(), flags.quantize.c_str());
  for (const std::string &name : flags.keepFloat)
    API(rlxCompilerKeepFloat)(compiler.get(), name.c_str());
  API(rlxCompilerSetMeasureQuantization)(compiler.get(),
                                         flags.measuresQuantization);
  for (const std::string &name : parameters.getNames())
    API(rlxCompilerAddWeight)(compiler.get(), name.c_str());
  for (const std::string &name : flags.loadKernels().getNames())
    API(rlxCompilerAddKernel)(compiler.get(), name.c_str());
  return compiler;
}

static std::string takeBytes(RlxArtifact *result) {
  Owned<RlxArtifact> artifact(result, API(rlxArtifactDestroy));
  return {static_cast<const char *>(API(rlxArtifactGetData)(artifact.get())),
          API(rlxArtifactGetSize)(artifact.get())};
}

std::string compile(const ProgramFlags &flags, Bytes source,
                    const Parameters &parameters, bool verify,
                    std::string_view ownKernel) {
  Owned<RlxCompiler> compiler = makeCompiler(flags, parameters);
  if (!ownKernel.empty())
    API(rlxCompilerAddKernel)(compiler.get(), std::string(ownKernel).c_str());
  API(rlxCompilerSetLastStage)(compiler.get(), flags.lastStage.c_str());
  API(rlxCompilerSetVerify)(compiler.get(), verify);
  API(rlxCompilerSetShowProgress)(compiler.get(), true);
  RlxArtifact *result = nullptr;
  check<CompileError>(getCompilerLibrary(),
                      API(rlxCompilerCompile)(compiler.get(),
                                              flags.path.c_str(), source.data(),
                                              source.size(), &result));
  std::string artifact = takeBytes(result);
  // Only the compiler knows which files a target extends.
  for (const NamedFile &output : flags.outputs)
    check(getCompilerLibrary(), API(rlxCheckOutputPath)(output.path.c_str()));
  return artifact;
}

DeviceOpener getEmulator(AccessReport *report) {
#ifdef RLX_HAS_EMULATOR
  return [report](const Artifact &artifact, std::optional<int>) {
    RlxArtifact *result = nullptr;
    check<CompileError>(getCompilerLibrary(),
                        API(rlxRetargetKernels)(artifact.loweredKernels.data(),
                                                artifact.loweredKernels.size(),
                                                &result));
    return loadEmulator(asBytes(takeBytes(result)), artifact.info.device,
                        report);
  };
#else
  throw Error("--emulate needs the compiler, but this is the runtime alone");
#endif
}

#undef API

/// The arguments, last first, as CLI11 takes them. It would read `--flag=` as
/// lacking its value and take the next argument, so that becomes two.
static std::vector<std::string> getArguments(int argc, char **argv) {
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    std::string_view argument = argv[i];
    if (argument.starts_with("--") &&
        argument.find('=') == argument.size() - 1) {
      arguments.emplace_back();
      argument.remove_suffix(1);
    }
    arguments.emplace_back(argument);
  }
  return arguments;
}

int runTool(CLI::App &app, int argc, char **argv,
            const std::function<void()> &body) {
  // A limit on the size of files is then an error like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    app.parse(getArguments(argc, argv));
    body();
    if (std::fflush(stdout) != 0)
      throw Error("cannot write to the standard output");
    return 0;
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const ReportedElsewhere &) {
    return 1;
  } catch (const CompileError &error) {
    fmt::print(stderr, "{}\n", error.what());
  } catch (const std::bad_alloc &) {
    fmt::print(stderr, "{}: error: out of memory\n", app.get_name());
  } catch (const std::exception &error) {
    fmt::print(stderr, "{}: error: {}\n", app.get_name(), error.what());
  }
  return 1;
}

} // namespace rlxtool
