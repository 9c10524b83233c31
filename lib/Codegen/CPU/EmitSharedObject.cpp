#include "rlx/Codegen/CPU/CPUTarget.h"

#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

#include <dlfcn.h>
#include <link.h>

using namespace mlir;
using namespace mlir::rlx;

static std::unique_ptr<llvm::TargetMachine>
createMachine(const CPUTarget &target, Location loc) {
  [[maybe_unused]] static const bool initialized =
      llvm::InitializeNativeTarget() ||
      llvm::InitializeNativeTargetAsmPrinter();
  llvm::Triple triple(target.triple);
  std::string error;
  const llvm::Target *backend =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (!backend) {
    emitError(loc) << error;
    return nullptr;
  }
  // The baseline processor, so that exactly the listed features are on.
  std::string features = llvm::join(
      llvm::map_range(target.features,
                      [](const std::string &name) { return "+" + name; }),
      ",");
  return std::unique_ptr<llvm::TargetMachine>(backend->createTargetMachine(
      triple, triple.isX86() ? "x86-64" : "generic", features, {},
      llvm::Reloc::PIC_));
}

/// An entry point spends its time in the kernels, and is not worth optimizing,
/// unless it has loops whose kernels are better inlined.
static void limitOptimization(llvm::Function &entry) {
  constexpr unsigned maxInstructions = 40000;
  entry.addFnAttr(llvm::Attribute::NoInline);
  llvm::LoopInfo loops{llvm::DominatorTree(entry)};
  if (loops.empty() || entry.getInstructionCount() > maxInstructions)
    return entry.addFnAttr(llvm::Attribute::OptimizeNone);
  for (llvm::Instruction &instruction : llvm::instructions(entry))
    if (auto *call = dyn_cast<llvm::CallInst>(&instruction);
        call && !loops.getLoopFor(call->getParent()))
      call->setIsNoInline();
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     const CPUTarget &target) {
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("tune-cpu", target.processor);
    function.addFnAttr(llvm::Attribute::NoUnwind);
    if (function.hasExternalLinkage())
      limitOptimization(function);
  }

  // The generators have vectorized and unrolled what is worth it.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopInterleaving = tuning.LoopUnrolling = false;
  tuning.LoopVectorization = tuning.SLPVectorization = false;
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, tuning);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

/// The path of a system library, as the dynamic linker finds it.
static std::string findLibrary(const char *name) {
  void *handle = dlopen(name, RTLD_LAZY);
  if (!handle)
    return name;
  link_map *map = nullptr;
  std::string path =
      dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0
          ? map->l_name
          : name;
  dlclose(handle);
  return path;
}

static FailureOr<std::string> link(StringRef object, Location loc) {
  namespace fs = llvm::sys::fs;
  auto fail = [&](const Twine &reason) {
    return LogicalResult(emitError(loc)
                         << "cannot link the program: " << reason);
  };
  llvm::ErrorOr<std::string> linker =
      llvm::sys::findProgramByName("ld.lld", {RLX_LLVM_TOOLS_DIR});
  if (!linker)
    linker = llvm::sys::findProgramByName("ld.lld");
  if (!linker)
    return fail("ld.lld is not installed");

  SmallString<128> folder;
  if (std::error_code error = fs::createUniqueDirectory("rlx", folder))
    return fail("no temporary folder: " + error.message());
  llvm::scope_exit cleanUp([&] { (void)fs::remove_directories(folder); });
  std::string input = (folder + "/program.o").str(),
              output = (folder + "/program.so").str(),
              log = (folder + "/log").str();
  // Not `writeToOutput`, which takes over the signals of the whole process.
  if (std::error_code error = llvm::sys::writeFileWithEncoding(input, object))
    return fail(error.message());

  // libgcc has the f16 conversions for processors without them.
  std::string problem;
  int status = llvm::sys::ExecuteAndWait(
      *linker,
      {*linker, "-shared", "--no-undefined", "--as-needed", "--threads=1", "-o",
       output, input, findLibrary("libm.so.6"), findLibrary("libc.so.6"),
       findLibrary("libgcc_s.so.1")},
      std::nullopt, {StringRef(), StringRef(log), StringRef(log)}, 0, 0,
      &problem);
  auto contents = llvm::MemoryBuffer::getFile(status == 0 ? output : log);
  if (status != 0 || !contents)
    return fail(problem + (contents ? (*contents)->getBuffer() : ""));
  return (*contents)->getBuffer().str();
}

FailureOr<std::string> rlx::emitSharedObject(ModuleOp module,
                                             const CPUTarget &target) {
  std::unique_ptr<llvm::TargetMachine> machine =
      createMachine(target, module.getLoc());
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> program =
      translateModuleToLLVMIR(module, context, "rlx");
  if (!machine || !program)
    return failure();
  program->setTargetTriple(machine->getTargetTriple());
  program->setDataLayout(machine->createDataLayout());
  optimize(*program, *machine, target);

  SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   llvm::CodeGenFileType::ObjectFile))
    return LogicalResult(emitError(module.getLoc())
                         << "LLVM cannot emit objects");
  passes.run(*program);
  return link(object, module.getLoc());
}
