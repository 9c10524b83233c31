#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_PRODUCT_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_PRODUCT_H

// The product of matrices, in which a factorization spends most of its time.

#include "Call.h"

namespace routines {

constexpr int64_t kTileRows = RLX_VECTOR_BYTES == 64 ? 8 : 6, kTileVectors = 2;
template <typename T>
constexpr int64_t kTileWidth = kTileVectors * kLanes<T>;

/// Adds `factor * a * panel` to `c`, which is no larger than a tile.
template <typename T>
void multiplyTile(const Matrix<T> &c, T factor, const Matrix<T> &a,
                  const T *panel) {
  constexpr int64_t lanes = kLanes<T>, width = kTileWidth<T>;
  // A tile that is short repeats its last row.
  const T *rows[kTileRows];
  unroll<kTileRows>(
      [&](int64_t i) { rows[i] = a.row(std::min(i, a.rows - 1)); });
  Vector<T> sums[kTileRows][kTileVectors] = {};
#pragma clang loop unroll_count(2)
  for (int64_t k = 0; k < a.columns; ++k)
    unroll<kTileRows>([&](int64_t i) {
      unroll<kTileVectors>([&](int64_t j) {
        sums[i][j] +=
            rows[i][k * a.columnStride] * load(panel + k * width + j * lanes);
      });
    });
  if (c.rows == kTileRows && c.columns == width)
    return unroll<kTileRows>([&](int64_t i) {
      unroll<kTileVectors>([&](int64_t j) {
        T *place = c.row(i) + j * lanes;
        store(place, load(place) + factor * sums[i][j]);
      });
    });
  T spilled[kTileRows][width];
  unroll<kTileRows>([&](int64_t i) {
    unroll<kTileVectors>(
        [&](int64_t j) { store(spilled[i] + j * lanes, sums[i][j]); });
  });
  for (int64_t i = 0; i < c.rows; ++i)
    addMultiple(c.row(i), factor, spilled[i], c.columns);
}

/// `c += factor * a * b`, where `b` and `c` have contiguous rows. If `isUpper`,
/// what lies below the diagonal of `c` may be left out.
template <typename T>
[[gnu::noinline]] void addProduct(Team team, Matrix<T> c, T factor, Matrix<T> a,
                                  Matrix<T> b, bool isUpper = false) {
  // So much of `a` stays in the second-level cache, and a panel in the first.
  constexpr int64_t width = kTileWidth<T>, maxDepth = 1024 / sizeof(T),
                    maxRows = 192;
  if (c.rows == 0 || team.isStopped())
    return;
  int64_t panels = divideUp(c.columns, width),
          blocks = divideUp(c.rows, maxRows),
          height = roundUp(divideUp(c.rows, blocks), kTileRows);
  for (int64_t first = 0; first < a.columns; first += maxDepth) {
    int64_t depth = std::min(maxDepth, a.columns - first);
    team.forEach(blocks * panels, c.rows * panels * depth, [&](int64_t item) {
      int64_t top = item / panels * height, left = item % panels * width,
              columns = std::min(width, c.columns - left),
              end = std::min(
                  {top + height, c.rows, isUpper ? left + columns : c.rows});
      if (top >= end)
        return;
      alignas(RLX_VECTOR_BYTES) T panel[maxDepth * width];
      if (columns < width) {
        fill<T>(panel, 0, depth * width);
        copy<T>({panel, depth, columns, width}, b.from(first, left));
      }
      for (int64_t k = 0; columns == width && k < depth; ++k)
        __builtin_memcpy(panel + k * width, b.row(first + k) + left,
                         width * sizeof(T));
      for (int64_t i = top; i < end; i += kTileRows) {
        int64_t rows = std::min(kTileRows, end - i);
        multiplyTile(c.block(i, left, rows, columns), factor,
                     a.block(i, first, rows, depth), panel);
      }
    });
  }
}

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_PRODUCT_H
