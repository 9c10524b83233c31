#ifndef RLX_LIB_CODEGEN_CPU_KERNELS_CPUBUILDER_H
#define RLX_LIB_CODEGEN_CPU_KERNELS_CPUBUILDER_H

// What the CPU's generators share: masked vectors, tasks and prefetches.

#include "rlx/Codegen/CPU/CPUTarget.h"
#include "rlx/Codegen/Common/KernelNest.h"

namespace mlir::rlx {

/// Builds a kernel of threads and masked vectors.
class CPUBuilder final : public KernelBuilder {
public:
  CPUBuilder(func::FuncOp source, const CPUTarget &target)
      : KernelBuilder(source), target(target) {}

  const CPUTarget &getTarget() const { return target; }
  /// How many elements of the nest's widest type fill a register.
  int64_t getNativeLanes(const KernelNest &nest);
  /// How many registers of independent elements a map should take at a time.
  int64_t getInterleaving(KernelNest &nest) const;

  /// Covers `length` positions from `begin` with full vectors and a masked one.
  Values forEachVector(Index begin, Index length, int64_t lanes,
                       ValueRange initial,
                       function_ref<Values(Index, Lanes, ValueRange)> body);
  void forEachVector(Index begin, Index length, int64_t lanes,
                     function_ref<void(Index, Lanes)> body);
  /// Runs `count` independent items on the threads, so many to a task that it
  /// is worth starting. An item takes about `cycles`.
  void parallelFor(Index count, Index cycles, Index scratchBytes,
                   function_ref<void(Index)> body);

  /// Memory on the stack of the kernel's caller, which its tasks may use.
  Value allocateOnStack(int64_t bytes);

  /// The first `active` of `count` lanes.
  Lanes getFirstLanes(Index active, int64_t count);
  /// The mask of `lanes`, even if all are active.
  Value getMask(Lanes lanes);

  Value load(const View &view, Index stride = 1, Lanes lanes = {}) override;
  void store(Value value, const View &view, Index stride = 1,
             Lanes lanes = {}) override;
  Value gather(const View &view, Value offsets, Lanes lanes) override;
  /// The sum of each vector's lanes, as one vector. Their number is a power of
  /// two, and no more than that of the lanes.
  Value addLanes(ArrayRef<Value> vectors);
  /// A view of narrower elements as one of `wordType`, which by default is
  /// `i32`. Each of its strides is whole words, or 1.
  View viewAsWords(const View &narrow, Type wordType = nullptr);
  /// The lane `lane` of `vector`, of lanes of `bits`, in all of a register.
  Value spreadLane(Value vector, int64_t lane, unsigned bits);
  /// Asks for a line in the second-level cache. It need not exist.
  void prefetch(const View &view, Index bytesAhead, bool isWrite = false);
  /// For before a loop that needs all of them. LLVM would hoist the constants
  /// of later code over it, and then spill the loop's sums in their place.
  void freeVectorRegisters();

private:
  const CPUTarget &target;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_KERNELS_CPUBUILDER_H
