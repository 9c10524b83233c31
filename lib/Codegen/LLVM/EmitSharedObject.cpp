#include "EntryPoint.h"

#include "rlx/Codegen/LLVM/Link.h"
#include "rlx/Codegen/LLVM/Machine.h"

#include "mlir/IR/Threading.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::rlx;

static std::unique_ptr<llvm::TargetMachine> createMachine(const Machine &target,
                                                          Location loc) {
  [[maybe_unused]] static const bool initialized = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    return true;
  }();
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

static void optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     const Machine &target) {
  for (llvm::Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.addFnAttr("tune-cpu", target.processor);
    function.addFnAttr(llvm::Attribute::NoUnwind);
    if (function.hasExternalLinkage() && !function.hasHiddenVisibility())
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
  // Without this, passes ignore `optnone`.
  llvm::PassInstrumentationCallbacks callbacks;
  llvm::OptNoneInstrumentation skipsEntryPoints(/*DebugLogging=*/false);
  skipsEntryPoints.registerCallbacks(callbacks);
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

/// The optimizer makes poison of the zeros that a masked load gives in unused
/// lanes. LLVM 22 may then freeze that constant, and for AVX2 cannot select a
/// load with it.
static void restoreZerosOfMaskedLoads(llvm::Module &module) {
  namespace pm = llvm::PatternMatch;
  for (llvm::Function &function : module) {
    if (function.getIntrinsicID() != llvm::Intrinsic::masked_load)
      continue;
    for (llvm::User *load : function.users()) {
      llvm::Use &others = cast<llvm::CallInst>(load)->getArgOperandUse(2);
      if (pm::match(others.get(),
                    pm::m_CombineOr(pm::m_Zero(), pm::m_PosZeroFP())))
        others = llvm::Constant::getNullValue(load->getType());
    }
  }
}

/// Deals the threads' tasks, which have nearly all the code and are never
/// inlined, out to parts of about one size. All else is in part 0. The count of
/// parts depends on the program alone, and so does the artifact.
static size_t partition(llvm::Module &module, llvm::StringMap<size_t> &parts) {
  constexpr size_t maxParts = 16, minInstructions = 3000;
  SmallVector<size_t> sizes(std::clamp<size_t>(
      module.getInstructionCount() / minInstructions, 1, maxParts));
  sizes[0] = minInstructions;
  for (llvm::Function &task : module) {
    if (task.isDeclaration() || !task.hasAddressTaken() || sizes.size() == 1)
      continue;
    size_t *smallest = llvm::min_element(sizes);
    for (llvm::Instruction &instruction : llvm::instructions(task))
      if (auto *call = dyn_cast<llvm::CallInst>(&instruction))
        if (llvm::Function *body = call->getCalledFunction())
          *smallest += body->getInstructionCount();
    parts[task.getName()] = smallest - sizes.begin();
    task.setLinkage(llvm::GlobalValue::ExternalLinkage);
    task.setVisibility(llvm::GlobalValue::HiddenVisibility);
  }
  return sizes.size();
}

static LogicalResult emitObject(llvm::Module &module, const Machine &target,
                                Location loc, SmallString<0> &object) {
  std::shared_lock lock(getLLVMOptionsMutex());
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(target, loc);
  if (!machine)
    return failure();
  module.setTargetTriple(machine->getTargetTriple());
  module.setDataLayout(machine->createDataLayout());
  optimize(module, *machine, target);
  restoreZerosOfMaskedLoads(module);

  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager passes;
  if (machine->addPassesToEmitFile(passes, stream, nullptr,
                                   llvm::CodeGenFileType::ObjectFile))
    return emitError(loc) << "LLVM cannot emit objects";
  passes.run(module);
  return success();
}

/// What is linked forgets the processor that Clang compiled it for, and becomes
/// the program's own. That holds across architectures too: both have the same
/// sizes of types, and the library passes only scalars and pointers to the
/// outside.
static void link(llvm::Module &program, StringRef bitcode) {
  std::unique_ptr<llvm::Module> library =
      llvm::cantFail(llvm::getLazyBitcodeModule(
          llvm::MemoryBufferRef(bitcode, "library"), program.getContext()));
  if (llvm::none_of(program, [&](llvm::Function &function) {
        llvm::Function *own = library->getFunction(function.getName());
        return own && !own->isDeclaration();
      }))
    return;
  program.setTargetTriple(library->getTargetTriple());
  program.setDataLayout(library->getDataLayout());
  llvm::Linker::linkModules(
      program, std::move(library), llvm::Linker::LinkOnlyNeeded,
      [](llvm::Module &linked, const llvm::StringSet<> &names) {
        for (llvm::GlobalObject &object : linked.global_objects())
          if (names.contains(object.getName()) && !object.isDeclaration()) {
            object.setLinkage(llvm::GlobalValue::InternalLinkage);
            object.setComdat(nullptr);
          }
      });
  for (llvm::Function &function : program)
    for (StringRef name : {"min-legal-vector-width", "target-cpu",
                           "target-features", "tune-cpu"})
      function.removeFnAttr(name);
}

FailureOr<std::string> rlx::emitSharedObject(ModuleOp module,
                                             const Machine &target,
                                             StringRef library) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> program =
      translateModuleToLLVMIR(module, context, "rlx");
  if (!program)
    return failure();
  if (!library.empty())
    link(*program, library);
  return emitSharedObject(*program, target, module.getLoc());
}

FailureOr<std::string> rlx::emitSharedObject(llvm::Module &program,
                                             const Machine &target,
                                             Location loc) {
  llvm::StringMap<size_t> parts;
  SmallVector<SmallString<0>> objects(partition(program, parts));

  // Threads cannot share an LLVM context, so each reads what it keeps of a
  // copy.
  SmallString<0> bitcode;
  llvm::raw_svector_ostream stream(bitcode);
  if (objects.size() > 1)
    llvm::WriteBitcodeToFile(program, stream);
  auto emitPart = [&](size_t part) {
    llvm::LLVMContext own;
    std::unique_ptr<llvm::Module> copy;
    if (part != 0)
      copy = llvm::cantFail(llvm::getLazyBitcodeModule(
          llvm::MemoryBufferRef(bitcode, "rlx"), own));
    llvm::Module &kept = copy ? *copy : program;
    for (llvm::Function &function : kept)
      if (function.hasExternalLinkage() &&
          parts.lookup(function.getName()) != part)
        function.deleteBody();
    llvm::cantFail(kept.materializeAll());
    return emitObject(kept, target, loc, objects[part]);
  };
  if (failed(failableParallelForEachN(loc.getContext(), 0, objects.size(),
                                      emitPart)))
    return failure();
  return linkObjects(objects, target.architecture, loc);
}
