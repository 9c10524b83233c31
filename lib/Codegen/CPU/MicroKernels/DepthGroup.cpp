#include "DepthGroup.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::rlx;

/// The op that makes a factor of a byte, if the input is of bytes.
static Operation *findExtension(Contraction &c, unsigned input) {
  BlockArgument byte = c.op.getBody()->getArgument(input);
  Operation *cast = *byte.user_begin();
  return byte.getType().isInteger(8) &&
                 isa<arith::ExtSIOp, arith::ExtUIOp>(cast) &&
                 isa<arith::MulIOp>(*cast->user_begin())
             ? cast
             : nullptr;
}

static bool isWidenedBF16(Contraction &c, unsigned input) {
  BlockArgument half = c.op.getBody()->getArgument(input);
  Operation *cast = *half.user_begin();
  return half.getType().isBF16() && isa<arith::ExtFOp>(cast) &&
         cast->getResult(0).getType().isF32() &&
         isa<arith::MulFOp>(*cast->user_begin());
}

bool rlx::multipliesWords(const CPUTarget &target) {
  return target.vectorBits == 128 ||
         target.has(target.vectorBits == 256 ? "avx2" : "avx512bw");
}

bool rlx::prefersSignedBytes(const CPUTarget &target) {
  return target.has("neon");
}

bool rlx::multipliesPairs(const CPUTarget &target) {
  return multipliesWords(target) && target.has("ssse3");
}

bool rlx::multipliesQuads(const CPUTarget &target) {
  return target.has(target.vectorBits == 512 ? "avx512vnni" : "avxvnni");
}

std::optional<DepthGroup> DepthGroup::find(ContractionNest &product,
                                           const CPUTarget &target) {
  Contraction &c = product.c;
  int64_t depth = product.nest.loopSizes[c.depthLoop].getStaticOr(1);
  if (c.prologue || !product.getRowAccess().strides[c.depthLoop].is(1))
    return std::nullopt;
  DepthGroup group;
  const Shape &strides = product.getColumnAccess().strides;
  if ((target.has("avx512bf16") || target.has("bf16")) && isWidenedBF16(c, 0) &&
      isWidenedBF16(c, 1) && depth % 2 == 0 &&
      (strides[c.depthLoop].is(1) || strides[c.columnLoop].is(1))) {
    group.instruction =
        target.has("neon") ? Instruction::NeonFloatDot : Instruction::FloatDot;
    return group;
  }

  Operation *row = findExtension(c, 1 - c.columnInput),
            *column = findExtension(c, c.columnInput);
  if (!multipliesWords(target) || !row || !column ||
      !getElementTypeOrSelf(c.op.getType(0)).isInteger(32) ||
      depth % group.getSize() != 0)
    return std::nullopt;
  group.isRowUnsigned = isa<arith::ExtUIOp>(row);
  group.isColumnUnsigned = isa<arith::ExtUIOp>(column);
  if (!group.isRowUnsigned && !group.isColumnUnsigned) {
    if (target.has("i8mm") && depth % 8 == 0)
      group.instruction = Instruction::NeonMatrix;
    else if (target.has("dotprod"))
      group.instruction = Instruction::NeonDot;
  }
  if (group.isRowUnsigned == group.isColumnUnsigned)
    return group;
  if (multipliesQuads(target))
    group.instruction = Instruction::Dot;
  else if (multipliesPairs(target) &&
           row->user_begin()->hasAttr(exec::kPairsFitAttr))
    group.instruction = Instruction::Pairs;
  return group;
}

static int64_t getBits(Value vector) {
  auto type = cast<VectorType>(vector.getType());
  return type.getNumElements() * type.getElementTypeBitWidth();
}

/// The type of `vector`, seen as integers of `width` bits.
static VectorType getTypeAs(Value vector, unsigned width) {
  return VectorType::get(getBits(vector) / width,
                         IntegerType::get(vector.getContext(), width));
}

Value rlx::viewAs(KernelBuilder &b, Value vector, unsigned width) {
  return b.createOrFold<LLVM::BitcastOp>(getTypeAs(vector, width), vector);
}

/// `names` are those for 128, 256 and 512 bits.
static Value callIntrinsic(KernelBuilder &b, std::array<StringRef, 3> names,
                           unsigned resultWidth, ValueRange operands) {
  StringAttr name =
      b.getStringAttr("llvm.x86." + names[getBits(operands[0]) / 256]);
  return LLVM::CallIntrinsicOp::create(b, getTypeAs(operands[0], resultWidth),
                                       name, operands)
      .getResult(0);
}

static Value callNeon(KernelBuilder &b, StringRef name, ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(
             b, operands[0].getType(),
             b.getStringAttr("llvm.aarch64.neon." + name), operands)
      .getResult(0);
}

Value rlx::multiplyWords(CPUBuilder &b, Value x, Value y) {
  if (b.getTarget().has("neon")) {
    auto widen = [&](Value words, int64_t first) -> Value {
      return arith::ExtSIOp::create(
          b, getTypeAs(x, 32),
          vector::ShuffleOp::create(
              b, words, words, llvm::to_vector(llvm::seq(first, first + 4))));
    };
    auto multiply = [&](int64_t first) -> Value {
      Value factor = widen(x, first);
      return arith::MulIOp::create(b, factor, widen(y, first));
    };
    return callNeon(b, "addp", {multiply(0), multiply(4)});
  }
  return callIntrinsic(
      b, {"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"}, 32, {x, y});
}

Value rlx::splatWords(KernelBuilder &b, Value like, int16_t value) {
  return arith::ConstantOp::create(
      b, DenseElementsAttr::get(getTypeAs(like, 16), value));
}

/// For each two bytes, the sum of their products as an `i16`, which must fit.
static Value multiplyPairs(KernelBuilder &b, Value unsignedBytes,
                           Value signedBytes) {
  return callIntrinsic(
      b, {"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"},
      16, {unsignedBytes, signedBytes});
}

static Value addPairs(CPUBuilder &b, Value words) {
  return multiplyWords(b, words, splatWords(b, words, 1));
}

DepthGroup::Parts DepthGroup::split(KernelBuilder &b, Value groups,
                                    bool isRow) const {
  auto type = cast<VectorType>(groups.getType());
  if (flushesSubnormals())
    return {LLVM::BitcastOp::create(
        b, VectorType::get(type.getNumElements() * 2, b.getBF16Type()),
        groups)};
  if (instruction == Instruction::Floats) {
    auto splat = [&](int32_t value) -> Value {
      return arith::ConstantOp::create(b, DenseElementsAttr::get(type, value));
    };
    // In the order in which `vdpbf16ps` adds them.
    SmallVector<Value, 2> parts{arith::AndIOp::create(b, groups, splat(-65536)),
                                arith::ShLIOp::create(b, groups, splat(16))};
    for (Value &part : parts)
      part = arith::BitcastOp::create(b, type.clone(b.getF32Type()), part);
    return parts;
  }
  if (instruction != Instruction::Words)
    return {viewAs(b, groups, 8)};
  Value words = viewAs(b, groups, 16), eight = splatWords(b, words, 8);
  auto takeHigh = [&](Value x) -> Value {
    if (isRow ? isRowUnsigned : isColumnUnsigned)
      return arith::ShRUIOp::create(b, x, eight);
    return arith::ShRSIOp::create(b, x, eight);
  };
  return {takeHigh(arith::ShLIOp::create(b, words, eight)), takeHigh(words)};
}

Value DepthGroup::multiplyAdd(CPUBuilder &b, ArrayRef<Value> row,
                              ArrayRef<Value> column, Value sum) const {
  if (instruction == Instruction::Words || instruction == Instruction::Floats) {
    for (auto [x, y] : llvm::zip_equal(row, column))
      sum = instruction == Instruction::Words
                ? b.add(sum, multiplyWords(b, x, y))
                : vector::FMAOp::create(b, x, y, sum);
    return sum;
  }
  if (isMatrix())
    return callNeon(b, "smmla", {sum, row.front(), column.front()});
  // Only the last factor can be a lane.
  if (instruction == Instruction::NeonDot ||
      instruction == Instruction::NeonFloatDot)
    return callNeon(b, flushesSubnormals() ? "bfdot" : "sdot",
                    {sum, column.front(), row.front()});
  if (instruction == Instruction::FloatDot)
    return LLVM::CallIntrinsicOp::create(
               b, sum.getType(),
               b.getStringAttr("llvm.x86.avx512bf16.dpbf16ps.512"),
               ValueRange{sum, row.front(), column.front()})
        .getResult(0);
  Value unsignedBytes = row.front(), signedBytes = column.front();
  if (!isRowUnsigned)
    std::swap(unsignedBytes, signedBytes);
  if (instruction == Instruction::Dot)
    return callIntrinsic(
        b,
        {"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"},
        32, {sum, unsignedBytes, signedBytes});
  return b.add(sum, addPairs(b, multiplyPairs(b, unsignedBytes, signedBytes)));
}

DepthGroup::Values
DepthGroup::takeStep(CPUBuilder &b, ArrayRef<View> rows, const View &panel,
                     int64_t width, ValueRange sums,
                     function_ref<Parts(size_t)> getRow) const {
  int64_t lanes = b.getTarget().getLanes(panel.elementType);
  auto loadColumns = [&](int64_t first) {
    return split(b, b.load(panel.advancedBy(first), 1, {lanes}),
                 /*isRow=*/false);
  };
  Values after;
  if (isMatrix()) {
    // The pairs of rows are few and stay in registers, while the columns pass.
    SmallVector<Parts> pairs;
    for (size_t i = 0; i < rows.size(); i += 2) {
      if (getRow) {
        pairs.push_back(getRow(i));
        continue;
      }
      Values both{b.load(rows[i]),
                  b.load(rows[std::min(i + 1, rows.size() - 1)])};
      pairs.push_back(split(b,
                            vector::FromElementsOp::create(
                                b, b.getVectorType(panel.elementType, 2), both),
                            /*isRow=*/true));
    }
    for (int64_t first = 0; first < width; first += lanes) {
      Parts columns = loadColumns(first);
      for (const Parts &pair : pairs)
        after.push_back(multiplyAdd(b, pair, columns, sums[after.size()]));
    }
    return after;
  }
  SmallVector<Parts> columns;
  for (int64_t first = 0; first < width; first += lanes)
    columns.push_back(loadColumns(first));
  for (auto [i, row] : llvm::enumerate(rows)) {
    Parts factor =
        getRow ? getRow(i) : split(b, b.load(row, 0, {lanes}), /*isRow=*/true);
    for (const Parts &vector : columns)
      after.push_back(multiplyAdd(b, factor, vector, sums[after.size()]));
  }
  return after;
}

DepthGroup::Values DepthGroup::arrange(CPUBuilder &b, ValueRange sums,
                                       int64_t rows) const {
  if (!isMatrix())
    return sums;
  int64_t pairs = (rows + 1) / 2;
  Values arranged;
  for (int64_t row : llvm::seq(rows))
    for (int64_t i = row / 2, lane = row % 2 * 2; i < std::ssize(sums);
         i += 2 * pairs)
      arranged.push_back(vector::ShuffleOp::create(
          b, sums[i], sums[i + pairs],
          ArrayRef<int64_t>{lane, lane + 1, lane + 4, lane + 5}));
  return arranged;
}

DepthGroup DepthGroup::getFallback() const {
  DepthGroup fallback = *this;
  fallback.instruction = Instruction::Floats;
  return fallback;
}

/// Numbers from 2^-56 on are multiples of 2^-63. So their products, and all
/// sums of those, are multiples of the least normal number.
Index DepthGroup::isSafe(CPUBuilder &b, ArrayRef<View> runs, Index length) {
  constexpr int16_t leastSafe = (127 - 56) << 7;
  int64_t lanes = b.getTarget().getLanes(b.getI32Type());
  Value ones = splatWords(b, b.getZero(b.getI32Type(), lanes), -1);
  // Without its sign and less 1, a zero is the greatest of all.
  auto takeLeast = [&](Index at, Lanes active, ValueRange before) {
    KernelBuilder::Values after;
    for (auto [run, least] : llvm::zip_equal(runs, before)) {
      Value bits = viewAs(b, b.load(run.advancedBy(at), 1, active), 16);
      after.push_back(
          arith::MinUIOp::create(b, least, b.add(b.add(bits, bits), ones)));
    }
    return after;
  };
  Value least = ones;
  for (Value part : b.forEachVector(
           0, length, lanes, SmallVector<Value>(runs.size(), ones), takeLeast))
    least = arith::MinUIOp::create(b, least, part);
  Value isLarge =
      arith::CmpIOp::create(b, arith::CmpIPredicate::uge, least,
                            splatWords(b, least, 2 * leastSafe - 1));
  Value all =
      vector::ReductionOp::create(b, vector::CombiningKind::AND, isLarge);
  return b.wrap(arith::IndexCastUIOp::create(b, b.getIndexType(), all));
}
