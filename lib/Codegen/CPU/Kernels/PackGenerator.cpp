// Copies matrices into panels: strips of columns that are dense in memory, so
// that a matmul reads them front to back.

#include "Generators.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numeric>

using namespace mlir;
using namespace mlir::rlx;

/// Transposes a square of vectors. It first moves whole groups of four lanes,
/// and then lanes within their groups, since each of those is one cheap
/// instruction.
static void transpose(CPUBuilder &b, SmallVector<Value> &rows) {
  int64_t size = std::ssize(rows), group = std::min<int64_t>(size, 4);
  auto shuffleAll = [&](int64_t distance,
                        function_ref<int64_t(int64_t, bool)> source) {
    for (int64_t row : llvm::seq(size)) {
      if (row & distance)
        continue;
      Value first = rows[row], second = rows[row + distance];
      for (bool isSecond : {false, true})
        rows[row + isSecond * distance] = vector::ShuffleOp::create(
            b, first, second,
            llvm::map_to_vector(llvm::seq(size), [&](int64_t lane) {
              return source(lane, isSecond);
            }));
    }
  };
  // This swaps one bit of each element's row with that bit of its lane.
  for (int64_t bit = size / 2; bit >= group; bit /= 2)
    shuffleAll(bit, [&](int64_t lane, bool isSecond) {
      return (lane & bit ? size : 0) + (lane & ~bit) + isSecond * bit;
    });
  // This shifts the row's bit into the lane from below, and the lane's top bit
  // out.
  for (int64_t bit = group / 2; bit >= 1; bit /= 2)
    shuffleAll(bit, [&](int64_t lane, bool isSecond) {
      return lane % 2 * size + lane / group * group +
             (isSecond * group + lane % group) / 2;
    });
}

/// For a matrix that is contiguous along its depth.
static void packTransposing(CPUBuilder &b, const View &matrix, Index depth,
                            Index columns, const View &panel, int64_t width,
                            int64_t lanes, ConvertVector convert) {
  b.loop(0, width, lanes, [&](Index column) {
    b.forEachVector(0, depth, lanes, [&](Index row, Lanes rows) {
      Index numRows = rows.mask ? depth - row : lanes;
      SmallVector<Value> square;
      for (int64_t i : llvm::seq(lanes)) {
        Lanes active = rows;
        if (!columns.is(width))
          active = b.getFirstLanes(numRows * clampTo(columns - column - i, 1),
                                   lanes);
        Value &vector = square.emplace_back(
            b.load(matrix.at({row, column + i}), 1, active));
        if (convert)
          vector = convert(vector, row,
                           columns.is(width) ? column + i
                                             : min(column + i, columns - 1),
                           0, active);
      }
      transpose(b, square);
      for (auto [i, vector] : llvm::enumerate(square))
        b.ifLess(i, numRows, [&] {
          b.store(vector, panel.advancedBy((row + i) * width + column), 1,
                  {lanes});
        });
    });
  });
}

static void packCopying(CPUBuilder &b, const View &matrix, Index depth,
                        Index columns, const View &panel, int64_t width,
                        int64_t lanes, ConvertVector convert) {
  b.loop(0, depth, 1, [&](Index row) {
    for (int64_t column = 0; column < width; column += lanes) {
      Lanes active = b.getFirstLanes(columns - column, lanes);
      Value vector =
          b.load(matrix.at({row, column}), matrix.strides[1], active);
      if (convert)
        vector = convert(vector, row, column, 1, active);
      b.store(vector, panel.advancedBy(row * width + column), 1, {lanes});
    }
  });
}

/// How many elements of `matrix` are in one of `panel`.
static int64_t countPerWord(const View &matrix, const View &panel) {
  return exec::getElementSize(panel.elementType) /
         exec::getElementSize(matrix.elementType);
}

/// A vector of words, each of which has a group from along the depth.
static Value loadGroups(CPUBuilder &b, const View &narrow, const View &panel,
                        Lanes lanes) {
  Value words = b.getZero(panel.elementType, lanes.count);
  for (int64_t i : llvm::seq(countPerWord(narrow, panel))) {
    Value part = arith::ExtUIOp::create(
        b, words.getType(),
        b.load(narrow.at({i, 0}), narrow.strides[1], lanes));
    Value shift = arith::ConstantIntOp::create(
        b, panel.elementType, 8 * exec::getElementSize(narrow.elementType) * i);
    words = arith::OrIOp::create(
        b, words,
        arith::ShLIOp::create(b, part, b.broadcast(shift, lanes.count)));
  }
  return words;
}

static void packGrouping(CPUBuilder &b, const View &matrix, Index depth,
                         Index columns, const View &panel, int64_t width,
                         int64_t lanes, ConvertVector) {
  b.loop(0, depth, 1, [&](Index row) {
    b.loop(0, width, lanes, [&](Index column) {
      Lanes active = columns.is(width)
                         ? Lanes{lanes}
                         : b.getFirstLanes(columns - column, lanes);
      b.store(loadGroups(b,
                         matrix.at({row * countPerWord(matrix, panel), column}),
                         panel, active),
              panel.advancedBy(row * width + column), 1, {lanes});
    });
  });
}

void rlx::packPanel(CPUBuilder &b, const View &matrix, Index depth,
                    Index columns, const View &panel, int64_t width,
                    ConvertVector convert) {
  bool groups = matrix.elementType != panel.elementType && !convert;
  if (groups && matrix.strides[0].is(1) &&
      (matrix.strides[1] % countPerWord(matrix, panel)).is(0))
    return packPanel(b, b.viewAsWords(matrix, panel.elementType), depth,
                     columns, panel, width);
  // At most 16, so that a square fits in registers.
  int64_t lanes = std::gcd(
      width, std::min<int64_t>(b.getTarget().getLanes(panel.elementType), 16));
  auto pack = groups ? packGrouping
              : matrix.strides[0].is(1) && !matrix.strides[1].is(1)
                  ? packTransposing
                  : packCopying;
  b.ifLess(
      columns, width,
      [&] { pack(b, matrix, depth, columns, panel, width, lanes, convert); },
      [&] { pack(b, matrix, depth, width, panel, width, lanes, convert); });
}

static void generatePack(CPUBuilder &b, linalg::PackOp op) {
  // The result is [batch..., panel, taps..., depth, width], and for elements in
  // groups it has those as one more axis.
  View source = b.getView(op.getSource()), packed = b.getView(op.getResult());
  source.sizes = pick(source.sizes, op.getOuterDimsPerm());
  source.strides = pick(source.strides, op.getOuterDimsPerm());
  Shape grid = packed.sizes;
  if (op.getInnerDimsPos().size() > 1) {
    int64_t bytes = grid.pop_back_val().getStatic() *
                    exec::getElementSize(packed.elementType);
    packed = b.viewAsWords(packed, b.getIntegerType(8 * bytes));
  }
  int64_t width = grid.pop_back_val().getStatic();
  Index depth = grid.pop_back_val();
  size_t columnAxis =
      llvm::find(op.getOuterDimsPerm(), op.getInnerDimsPos().front()) -
      op.getOuterDimsPerm().begin();
  Index numColumns = source.sizes[columnAxis];

  b.parallelFor(product(grid), depth * width / 4, 0, [&](Index item) {
    Shape position = b.delinearize(item, grid);
    Index column = position[columnAxis] = position[columnAxis] * width;
    position.push_back(0);
    View matrix = source.at(position);
    matrix.strides = {source.strides.back(), source.strides[columnAxis]};
    packPanel(b, matrix, depth,
              (numColumns % width).is(0) ? width
                                         : min(numColumns - column, width),
              packed.advancedBy(item * depth * width), width);
  });
}

void rlx::addPackKernel(CPUKernels &kinds) { kinds.addOp(generatePack); }
