#ifndef RLX_LIB_CODEGEN_CPU_MICROKERNELS_DEPTHGROUP_H
#define RLX_LIB_CODEGEN_CPU_MICROKERNELS_DEPTHGROUP_H

// Sums of products of narrow elements. Each lane of a factor holds four bytes
// or two `bf16` that follow each other along the depth, and one step adds all
// their products. With Arm's matrix instruction a lane holds eight bytes, and a
// vector of sums is two rows by two columns.

#include "../Kernels/CPUBuilder.h"

namespace mlir::rlx {

/// Whether `multiplyWords` is fast on the processor's widest vectors.
bool multipliesWords(const CPUTarget &target);
/// Whether it has `vpmaddubsw` on those.
bool multipliesPairs(const CPUTarget &target);
/// Whether it has `vpdpbusd`.
bool multipliesQuads(const CPUTarget &target);
/// Whether its products of bytes want both signed, and not one of each kind.
bool prefersSignedBytes(const CPUTarget &target);
/// For each two `i16`, the sum of their products as an `i32`.
Value multiplyWords(CPUBuilder &b, Value x, Value y);
/// As many `i16` as fill `like`.
Value splatWords(KernelBuilder &b, Value like, int16_t value);
/// The bits of `vector`, as integers of `width` bits.
Value viewAs(KernelBuilder &b, Value vector, unsigned width);

class DepthGroup {
public:
  using Values = KernelBuilder::Values;
  /// What a vector of groups becomes, once for all its products.
  using Parts = SmallVector<Value, 2>;

  /// Nothing if the contraction or the processor is of another kind.
  static std::optional<DepthGroup> find(ContractionNest &product,
                                        const CPUTarget &target);

  /// How many elements a lane holds.
  int64_t getSize() const {
    return isMatrix()                                                  ? 8
           : flushesSubnormals() || instruction == Instruction::Floats ? 2
                                                                       : 4;
  }
  /// The type of a lane.
  Type getWordType(Builder &b) const {
    return b.getIntegerType(isMatrix() ? 64 : 32);
  }
  bool isMatrix() const { return instruction == Instruction::NeonMatrix; }

  /// If so, it is only for factors that `isSafe` has looked at. `getFallback`
  /// is right for all. On x86 it also gives the same bits.
  bool flushesSubnormals() const {
    return instruction == Instruction::FloatDot ||
           instruction == Instruction::NeonFloatDot;
  }
  DepthGroup getFallback() const;
  /// 1 if no product or sum of such groups can be subnormal, and else 0. There
  /// are `length` of them at each of `runs`.
  static Index isSafe(CPUBuilder &b, ArrayRef<View> runs, Index length);

  Parts split(KernelBuilder &b, Value groups, bool isRow) const;

  /// Adds a step to a tile's sums. `rows` and `panel` are at that step, and are
  /// of words. `getRow` may give a row's factor, or that of a pair of rows, if
  /// it has been loaded already.
  Values takeStep(CPUBuilder &b, ArrayRef<View> rows, const View &panel,
                  int64_t width, ValueRange sums,
                  function_ref<Parts(size_t)> getRow = nullptr) const;
  /// After the last step: the vectors of each row, one row after the other.
  Values arrange(CPUBuilder &b, ValueRange sums, int64_t rows) const;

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
    Floats,
    /// `sdot`, of signed bytes.
    NeonDot,
    /// `smmla`, of the same.
    NeonMatrix,
    /// `bfdot`.
    NeonFloatDot
  };

  bool isDot() const {
    return instruction != Instruction::Pairs &&
           instruction != Instruction::Words &&
           instruction != Instruction::Floats;
  }
  Value multiplyAdd(CPUBuilder &b, ArrayRef<Value> row, ArrayRef<Value> column,
                    Value sum) const;

  Instruction instruction = Instruction::Words;
  bool isRowUnsigned = false, isColumnUnsigned = false;
};

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_MICROKERNELS_DEPTHGROUP_H
