#ifndef RLX_LIB_CODEGEN_CPU_MICROKERNELS_DEPTHGROUP_H
#define RLX_LIB_CODEGEN_CPU_MICROKERNELS_DEPTHGROUP_H

// Sums of products of narrow elements. Each lane of a factor holds four bytes
// or two `bf16` that follow each other along the depth, and one step adds all
// their products.

#include "../Kernels/CPUBuilder.h"

namespace mlir::rlx {

/// Whether the processor has `vpmaddwd`, on its widest vectors.
bool multipliesWords(const CPUTarget &target);
/// Whether it has `vpmaddubsw`, likewise.
bool multipliesPairs(const CPUTarget &target);
/// Whether it has `vpdpbusd`.
bool multipliesQuads(const CPUTarget &target);
/// For each two `i16`, the sum of their products as an `i32`.
Value multiplyWords(KernelBuilder &b, Value x, Value y);
/// As many `i16` as fill `like`.
Value splatWords(KernelBuilder &b, Value like, int16_t value);
/// The bits of `vector`, as integers of `width` bits.
Value viewAs(KernelBuilder &b, Value vector, unsigned width);

class DepthGroup {
public:
  static constexpr int64_t kBytes = 4;

  /// Nothing if the contraction or the processor is of another kind.
  static std::optional<DepthGroup> find(ContractionNest &product,
                                        const CPUTarget &target);

  /// How many elements a lane holds.
  int64_t getSize() const {
    return flushesSubnormals() || instruction == Instruction::Floats ? 2
                                                                     : kBytes;
  }

  /// If so, it is only for factors that `isSafe` has looked at. `getFallback`
  /// gives the same bits for those, and the right ones for all others.
  bool flushesSubnormals() const {
    return instruction == Instruction::FloatDot;
  }
  DepthGroup getFallback() const;
  /// 1 if no product or sum of such groups can be subnormal, and else 0. There
  /// are `length` of them at each of `runs`.
  static Index isSafe(CPUBuilder &b, ArrayRef<View> runs, Index length);

  /// The vectors that a vector of groups becomes, once for all its products.
  SmallVector<Value, 2> split(KernelBuilder &b, Value groups, bool isRow) const;
  Value multiplyAdd(KernelBuilder &b, ArrayRef<Value> row,
                    ArrayRef<Value> column, Value sum) const;

  int64_t getNumParts() const {
    return instruction == Instruction::Words ? 2 : 1;
  }
  /// The registers for a constant, and for a product on its way to a sum.
  int64_t getNumTemporaries() const { return isDot() ? 0 : 2; }
  /// Those of one `multiplyAdd`.
  int64_t getNumMultiplications() const { return isDot() ? 1 : 2; }

private:
  enum class Instruction {
    /// `vpdpbusd`, of unsigned and signed bytes.
    Dot,
    /// `vpmaddubsw`, of the same. It saturates at 16 bits, and so is only for
    /// weights whose pairs are known to fit.
    Pairs,
    /// `vpmaddwd`, of the even and of the odd bytes, with any signs.
    Words,
    /// `vdpbf16ps`.
    FloatDot,
    /// Two multiply-adds of `f32`.
    Floats
  };

  bool isDot() const {
    return instruction == Instruction::Dot ||
           instruction == Instruction::FloatDot;
  }

  Instruction instruction = Instruction::Words;
  bool isRowUnsigned = false, isColumnUnsigned = false;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_MICROKERNELS_DEPTHGROUP_H
