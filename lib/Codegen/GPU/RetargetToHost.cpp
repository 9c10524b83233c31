// Makes the lowered kernels functions of one thread on the host, so that the
// emulator runs what the GPU's code generator would have been given.

#include "rlx/Codegen/GPU/GPUTarget.h"
#include "rlx/Codegen/LLVM/Machine.h"
#include "rlx/Runtime/EmulatorABI.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using rlxrt::EmulatedThread;
using rlxrt::Meeting;

namespace {

class Retargeter {
public:
  /// Moves the body of `kernel` to a function that is an `EmulatedKernel`.
  explicit Retargeter(Function &kernel);

  /// Returns the name of a function that cannot be emulated, if there is one.
  std::optional<std::string> run();

private:
  Value *getField(Type *type, size_t offset) {
    return b.CreateLoad(type,
                        b.CreateConstGEP1_64(b.getInt8Ty(), self, offset));
  }
  Value *getNumber(size_t offset) { return getField(b.getInt32Ty(), offset); }
  Value *callService(size_t offset, Type *result,
                     SmallVector<Value *> arguments);
  void checkAccess(Instruction &access);
  Value *meet(CallInst &call, Meeting meeting, ArrayRef<Value *> prefix = {});
  Value *emulateAssembly(CallInst &call, StringRef text);
  Value *roundToBF16(FPTruncInst &rounding);
  Value *countLanesBelow(CallInst &call, unsigned shift);
  Value *callLibrary(CallInst &call, StringRef name);
  Value *emulate(CallInst &call, StringRef name);

  Module &module;
  IRBuilder<> b;
  Function *function;
  Value *self, *operands, *results;
  SmallVector<Instruction *, 0> instructions;
  int64_t numSites = 0, numAccesses = 0;
};

} // namespace

Retargeter::Retargeter(Function &kernel)
    : module(*kernel.getParent()), b(kernel.getContext()),
      function(Function::Create(
          FunctionType::get(b.getVoidTy(), b.getPtrTy(), false),
          Function::ExternalLinkage, "", module)),
      self(function->getArg(0)),
      instructions(make_pointer_range(llvm::instructions(kernel))) {
  constexpr unsigned maxWords = 144;
  function->takeName(&kernel);
  b.SetInsertPoint(BasicBlock::Create(b.getContext(), "", function));
  operands = b.CreateAlloca(b.getInt32Ty(), 0U, b.getInt32(maxWords));
  results = b.CreateAlloca(b.getInt32Ty(), 0U, b.getInt32(maxWords));
  Value *arguments =
      getField(b.getPtrTy(), offsetof(EmulatedThread, arguments));
  for (Argument &argument : kernel.args())
    argument.replaceAllUsesWith(b.CreateLoad(
        argument.getType(),
        b.CreateConstGEP1_64(b.getInt64Ty(), arguments, argument.getArgNo())));
  b.CreateBr(&kernel.front());
  function->splice(function->end(), &kernel);
}

Value *Retargeter::callService(size_t offset, Type *result,
                               SmallVector<Value *> arguments) {
  arguments.insert(arguments.begin(), self);
  auto types = map_to_vector(arguments, [](Value *x) { return x->getType(); });
  return b.CreateCall(FunctionType::get(result, types, false),
                      getField(b.getPtrTy(), offset), arguments);
}

void Retargeter::checkAccess(Instruction &access) {
  bool isWrite = isa<StoreInst>(access);
  Use &address =
      access.getOperandUse(isWrite ? StoreInst::getPointerOperandIndex()
                                   : LoadInst::getPointerOperandIndex());
  address.set(callService(offsetof(EmulatedThread, access), b.getPtrTy(),
                          {b.CreatePtrToInt(address, b.getInt64Ty()),
                           b.getInt64(module.getDataLayout().getTypeStoreSize(
                               getLoadStoreType(&access))),
                           b.getInt64(getLoadStoreAlignment(&access).value()),
                           b.getInt64(isWrite), b.getInt64(numAccesses++)}));
}

Value *Retargeter::meet(CallInst &call, Meeting meeting,
                        ArrayRef<Value *> prefix) {
  uint64_t offset = 0;
  SmallVector<Value *> all(prefix);
  append_range(all, call.args());
  for (Value *operand : all) {
    b.CreateAlignedStore(operand,
                         b.CreateConstGEP1_64(b.getInt8Ty(), operands, offset),
                         Align(4));
    offset += alignTo(module.getDataLayout()
                          .getTypeStoreSize(operand->getType())
                          .getFixedValue(),
                      4);
  }
  Value *done = callService(offsetof(EmulatedThread, meet), b.getVoidTy(),
                            {b.getInt64(static_cast<uint64_t>(meeting)),
                             b.getInt64(numSites++), operands, results});
  return call.getType()->isVoidTy()
             ? done
             : b.CreateAlignedLoad(call.getType(), results, Align(4));
}

Value *Retargeter::emulateAssembly(CallInst &call, StringRef text) {
  if (text.empty())
    return call.getArgOperand(0);
  if (!text.starts_with("wgmma.mma_async."))
    return nullptr;
  // Three flags and a descriptor come before the rows.
  bool areRowsDescribed = call.getArgOperand(4)->getType()->isIntegerTy(64);
  return meet(call,
              text.contains(".bf16") ? Meeting::GroupMmaBF16
                                     : Meeting::GroupMmaF16,
              {b.getInt32(call.getType()->getStructNumElements()),
               b.getInt32(areRowsDescribed)});
}

/// The host would call a library, or flush subnormal numbers.
Value *Retargeter::roundToBF16(FPTruncInst &rounding) {
  Value *x = rounding.getOperand(0);
  Type *words = x->getType()->getWithNewType(b.getInt32Ty());
  Value *bits = b.CreateBitCast(x, words);
  bits = b.CreateAdd(bits, b.CreateAnd(b.CreateLShr(bits, 16), 1));
  bits = b.CreateLShr(b.CreateAdd(bits, ConstantInt::get(words, 0x7fff)), 16);
  bits = b.CreateSelect(b.CreateFCmpUNO(x, x), ConstantInt::get(words, 0x7fff),
                        bits);
  return b.CreateBitCast(b.CreateTrunc(bits, words->getWithNewBitWidth(16)),
                         rounding.getType());
}

/// `mbcnt`, for the half of a wave's mask that starts at bit `shift`.
Value *Retargeter::countLanesBelow(CallInst &call, unsigned shift) {
  Value *lane = getField(b.getInt64Ty(), offsetof(EmulatedThread, lane));
  Value *below = b.CreateSub(b.CreateShl(b.getInt64(1), lane), b.getInt64(1));
  below = b.CreateTrunc(b.CreateLShr(below, shift), b.getInt32Ty());
  return b.CreateAdd(
      b.CreateUnaryIntrinsic(Intrinsic::ctpop,
                             b.CreateAnd(below, call.getArgOperand(0))),
      call.getArgOperand(1));
}

/// `name` is as C spells it. The host's functions stand in for the vendor's.
Value *Retargeter::callLibrary(CallInst &call, StringRef name) {
  SmallVector<Value *> arguments(call.args());
  if (name.starts_with("rsqrt"))
    return b.CreateFDiv(ConstantFP::get(call.getType(), 1),
                        b.CreateUnaryIntrinsic(Intrinsic::sqrt, arguments[0]));
  return b.CreateCall(module.getOrInsertFunction(name, call.getFunctionType()),
                      arguments);
}

Value *Retargeter::emulate(CallInst &call, StringRef name) {
  if (auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return emulateAssembly(call, assembly->getAsmString());
  if (name.starts_with("llvm.nvvm.ex2.approx"))
    return callLibrary(call, "exp2f");
  if (name.starts_with("llvm.nvvm.fence.proxy.") ||
      name == "llvm.nvvm.wgmma.fence.sync.aligned")
    return b.CreateIntrinsic(Intrinsic::donothing, {});
  if (name.consume_front("__nv_"))
    return callLibrary(call, name);
  if (name.consume_front("__ocml_")) {
    auto [stem, type] = name.rsplit('_');
    return type == "f16"
               ? nullptr
               : callLibrary(call, (stem + (type == "f32" ? "f" : "")).str());
  }
  if (name == "llvm.nvvm.read.ptx.sreg.tid.x" ||
      name == "llvm.amdgcn.workitem.id.x")
    return getNumber(offsetof(EmulatedThread, thread));
  if (name == "llvm.nvvm.read.ptx.sreg.ctaid.x" ||
      name == "llvm.amdgcn.workgroup.id.x")
    return getNumber(offsetof(EmulatedThread, block));
  if (name.starts_with("llvm.amdgcn.mbcnt."))
    return countLanesBelow(call, name.ends_with("hi") ? 32 : 0);
  std::optional<Meeting> meeting =
      StringSwitch<std::optional<Meeting>>(name)
          .Case("llvm.nvvm.barrier.cta.sync.aligned.all", Meeting::Barrier)
          .Case("llvm.amdgcn.s.barrier", Meeting::Barrier)
          .StartsWith("llvm.nvvm.shfl.sync.bfly.i32", Meeting::ShuffleButterfly)
          .Case("llvm.amdgcn.ds.bpermute", Meeting::Permute)
          .Case("llvm.amdgcn.ds.swizzle", Meeting::Swizzle)
          .Case("llvm.nvvm.mma.m16n8k16.row.col.f32.f32", Meeting::MmaF16)
          .Case("llvm.nvvm.mma.m16n8k16.row.col.bf16", Meeting::MmaBF16)
          .Case("llvm.amdgcn.mfma.f32.16x16x16f16", Meeting::MfmaF16)
          .Case("llvm.amdgcn.mfma.f32.16x16x16bf16.1k", Meeting::MfmaBF16)
          .StartsWith("llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32",
                      Meeting::WmmaF16)
          .StartsWith("llvm.amdgcn.wmma.f32.16x16x16.bf16.v8f32",
                      Meeting::WmmaBF16)
          .Case("llvm.nvvm.mma.m16n8k32.row.col.s8", Meeting::MmaI8)
          .Case("llvm.amdgcn.mfma.i32.16x16x16i8", Meeting::MfmaI8)
          .Case("llvm.amdgcn.mfma.i32.16x16x32.i8", Meeting::MfmaI8Deep)
          .StartsWith("llvm.amdgcn.wmma.i32.16x16x16.iu8.v8i32",
                      Meeting::WmmaI8)
          .Case("llvm.nvvm.cp.async.cg.shared.global.16", Meeting::Copy)
          .Case("llvm.nvvm.cp.async.cg.shared.global.16.s", Meeting::CopyPart)
          .Case("llvm.nvvm.cp.async.commit.group", Meeting::BatchCopies)
          .Case("llvm.nvvm.cp.async.wait.group", Meeting::AwaitCopies)
          .Case("llvm.nvvm.wgmma.commit_group.sync.aligned",
                Meeting::BatchProducts)
          .Case("llvm.nvvm.wgmma.wait_group.sync.aligned",
                Meeting::AwaitProducts)
          .Default(std::nullopt);
  return meeting ? meet(call, *meeting) : nullptr;
}

std::optional<std::string> Retargeter::run() {
  for (Instruction *instruction : instructions) {
    b.SetInsertPoint(instruction);
    auto *call = dyn_cast<CallInst>(instruction);
    Function *callee = call ? call->getCalledFunction() : nullptr;
    if (isa<LoadInst, StoreInst>(instruction)) {
      checkAccess(*instruction);
    } else if (isa<FenceInst>(instruction)) {
      instruction->eraseFromParent();
    } else if (auto *rounding = dyn_cast<FPTruncInst>(instruction);
               rounding && rounding->getType()->getScalarType()->isBFloatTy()) {
      rounding->replaceAllUsesWith(roundToBF16(*rounding));
      rounding->eraseFromParent();
    } else if (call && (!callee || !callee->isIntrinsic() ||
                        callee->isTargetIntrinsic())) {
      StringRef name = callee ? callee->getName() : "inline assembly";
      Value *result = emulate(*call, name);
      if (!result)
        return name.str();
      call->replaceAllUsesWith(result);
      call->eraseFromParent();
    }
  }
  return std::nullopt;
}

Expected<std::string> mlir::rlx::retargetToHost(StringRef lowered) {
  auto fail = [](const Twine &reason) {
    return createStringError("kernels: error: cannot emulate the kernels: " +
                             reason);
  };
  LLVMContext context;
  Expected<std::unique_ptr<Module>> parsed =
      parseBitcodeFile({lowered, "kernels"}, context);
  if (!parsed)
    return fail(toString(parsed.takeError()));
  Module &module = **parsed;
  // AMD's layout has pointers of 32 bits to shared memory.
  module.setDataLayout("");
  if (GlobalVariable *shared = module.getNamedGlobal(kSharedMemoryName)) {
    shared->replaceAllUsesWith(ConstantExpr::getIntToPtr(
        ConstantInt::get(llvm::Type::getInt64Ty(context),
                         rlxrt::kSharedAddress),
        shared->getType()));
    shared->eraseFromParent();
  }
  for (Function *kernel : to_vector(make_pointer_range(module)))
    if (!kernel->isDeclaration())
      if (std::optional<std::string> unknown = Retargeter(*kernel).run())
        return fail("they call " + *unknown);
  for (Function &function : make_early_inc_range(module))
    if (function.isDeclaration() && function.use_empty())
      function.eraseFromParent();

  // The context has the threads that compile, and takes the diagnostics.
  MLIRContext helper;
  std::string reason;
  helper.getDiagEngine().registerHandler(
      [&](Diagnostic &diagnostic) { reason = diagnostic.str(); });
  FailureOr<std::string> code =
      emitSharedObject(module, Machine::getHost(), UnknownLoc::get(&helper));
  if (failed(code))
    return fail(reason);
  return std::move(*code);
}
