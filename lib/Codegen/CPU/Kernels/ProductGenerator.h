#ifndef RLX_LIB_CODEGEN_CPU_KERNELS_PRODUCTGENERATOR_H
#define RLX_LIB_CODEGEN_CPU_KERNELS_PRODUCTGENERATOR_H

// What the generators of products share.

#include "MatmulSchedule.h"

namespace mlir::rlx {

/// An extent, cut into blocks that are as even as they can be.
struct Blocks {
  Blocks() = default;
  Blocks(Index extent, Index size)
      : extent(extent), size(size), count(ceilDiv(extent, size)) {}
  static Blocks divide(Index extent, Index count, int64_t multiple) {
    return {extent,
            max(ceilDiv(extent, max(count, 1) * multiple), 1) * multiple};
  }

  Index getLength(Index block) const {
    if (count.is(1))
      return extent;
    bool isEven = extent.isStatic() && (extent % size).is(0);
    return isEven ? size : min(extent - block * size, size);
  }

  Index extent, size, count;
};

/// How one row goes through panels that come from memory. A core gets more of
/// its bandwidth from several streams than from one, so a work item takes a
/// panel from each of some equal parts. The next item continues each stream.
struct Streams {
  /// How far ahead of its use a line is asked for.
  static constexpr int64_t kBytesAhead = 1024;

  /// A panel is `vectors` wide.
  Streams(int64_t numPanels, int64_t vectors, const CPUTarget &target);

  /// That of the last stream may be past the end.
  Index getPanel(Index item, Index stream) const {
    return item + stream * numItems;
  }

  int64_t count = 1, numItems = 0;
};

/// A generator of a contraction keeps the sums of some rows
/// and columns in scratch memory, and finishes them from there.
class ProductGenerator : protected ContractionNest {
protected:
  explicit ProductGenerator(CPUBuilder &b);

  /// `position`, moved to a row. The rows count through all the row loops.
  Shape atRow(Shape position, Index row);

  /// Widens the elements of an input as the contraction's body does.
  Value applyCasts(Value vector, unsigned input) {
    return b.applyCasts(c.op.getBody()->getArgument(input), vector, lanes);
  }
  Value multiplyAdd(Value x, Value y, Value sum);
  /// A tile's sums before its first step.
  KernelBuilder::Values getZeros(const std::optional<DepthGroup> &group,
                                 int64_t rows, int64_t vectors) {
    bool hasPairs = group && group->isMatrix();
    return KernelBuilder::Values((hasPairs ? rows + rows % 2 : rows) * vectors,
                                 b.getZero(sumType, lanes));
  }

  /// Asks to own the lines that `finishRows` will write. Another core has read
  /// them since the last call, and waiting for it to let go would stall the
  /// stores.
  void claimRows(const Shape &position, Index firstRow, Index numRows,
                 int64_t numColumns);
  /// Applies the epilogue to `sums`, whose rows are `width` apart, and stores
  /// the results. `position` has their batch and first column.
  void finishRows(const Shape &position, Index firstRow, Index numRows,
                  Index numColumns, const View &sums, int64_t width);

  CPUBuilder &b;
  Type sumType;
  int64_t lanes;
  Shape rowSizes;
};

/// Generates the contraction as dot products for up to `maxRows` rows, and
/// calls `otherwise` for more.
void generateDotsOr(CPUBuilder &b, int64_t maxRows,
                    function_ref<void()> otherwise);

/// Streams a column operand that was packed at load, if there is one row, and
/// else calls `otherwise`.
void generateRowOr(CPUBuilder &b, const MatmulSchedule &schedule,
                   function_ref<void()> otherwise);

} // namespace mlir::rlx

#endif // RLX_LIB_CODEGEN_CPU_KERNELS_PRODUCTGENERATOR_H
