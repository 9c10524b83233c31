#include "rlx/Codegen/CPU/CPUTarget.h"

#include "rlx/Runtime/Core/HostCpu.h"

#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/X86TargetParser.h"

#include <unistd.h>

using namespace mlir;
using namespace mlir::rlx;

static CPUTarget describeHost() {
  CPUTarget target{Machine::getHost()};
  target.numCores = rlxrt::getAvailableCores();
  return target;
}

/// The features that an artifact may need are those that the runtime knows.
static CPUTarget describe(const std::string &architecture, StringRef processor,
                          function_ref<bool(StringRef)> hasFeature) {
  CPUTarget target{{architecture + "-unknown-linux-gnu", processor.str(),
                    rlxrt::getKnownFeatures(architecture), architecture}};
  llvm::erase_if(target.features, std::not_fn(hasFeature));
  return target;
}

static std::optional<CPUTarget> describeX86(StringRef name) {
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) == llvm::X86::CK_None)
    return std::nullopt;
  llvm::StringMap<bool> named;
  SmallVector<StringRef> listed;
  llvm::X86::getFeaturesForCPU(name, listed);
  for (StringRef feature : listed) {
    named[feature] = true;
    llvm::X86::updateImpliedFeatures(feature, /*Enabled=*/true, named);
  }
  return describe("x86_64", name,
                  [&](StringRef feature) { return named.lookup(feature); });
}

static std::optional<CPUTarget> describeAArch64(StringRef name) {
  StringRef processor = name == "aarch64" ? "generic" : name;
  std::optional<llvm::AArch64::CpuInfo> info =
      llvm::AArch64::parseCpu(processor);
  if (name == "generic" || !info)
    return std::nullopt;
  llvm::AArch64::ExtensionSet extensions;
  extensions.addCPUDefaults(*info);
  std::vector<StringRef> listed;
  extensions.toLLVMFeatureList(listed);
  return describe("aarch64", processor, [&](StringRef feature) {
    return llvm::is_contained(listed, "+" + feature.str());
  });
}

FailureOr<CPUTarget> CPUTarget::get(StringRef name, Location loc) {
  StringRef setting;
  std::tie(name, setting) = name.split(':');
  bool isHost = name == "host";
  std::optional<CPUTarget> target = isHost ? describeHost() : describeX86(name);
  if (!target)
    target = describeAArch64(name);
  if (!target)
    return LogicalResult(
        emitError(loc)
        << "unknown processor '" << name.str()
        << "'; on x86-64, try x86-64, x86-64-v2, x86-64-v3 "
           "or x86-64-v4, and for Arm, aarch64, neoverse-n1 or neoverse-v1");

  constexpr int64_t maxCores = 1024;
  if (StringRef count = setting;
      !setting.empty() && (!count.consume_front("cores=") ||
                           count.getAsInteger(10, target->numCores) ||
                           target->numCores < 1 || target->numCores > maxCores))
    return LogicalResult(emitError(loc)
                         << "expected `cores=` and a number from 1 to "
                         << maxCores << " after the processor, got '"
                         << setting.str() << "'");

  target->vectorBits = target->has("avx512f") ? 512
                       : target->has("avx")   ? 256
                                              : 128;
  target->numVectorRegisters =
      target->has("avx512f") || target->has("neon") ? 32 : 16;
  bool isNeoverse = StringRef(target->processor).starts_with("neoverse");
  if (isNeoverse)
    target->l1Bytes = int64_t{64} << 10;
  if (target->has("avx512f") || isNeoverse)
    target->l2Bytes = int64_t{1} << 20;
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (long size = sysconf(_SC_LEVEL1_DCACHE_SIZE); isHost && size > 0)
    target->l1Bytes = size;
  if (long size = sysconf(_SC_LEVEL2_CACHE_SIZE); isHost && size > 0)
    target->l2Bytes = size;
#endif
  return *target;
}
