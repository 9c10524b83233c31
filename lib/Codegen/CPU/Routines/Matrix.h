#ifndef RLX_LIB_CODEGEN_CPU_ROUTINES_MATRIX_H
#define RLX_LIB_CODEGEN_CPU_ROUTINES_MATRIX_H

// Views of matrices, and copies between them.

#include "Vectors.h"

namespace routines {

template <typename T>
struct Matrix {
  T &operator()(int64_t i, int64_t j) const {
    return data[i * rowStride + j * columnStride];
  }
  T *row(int64_t i) const { return data + i * rowStride; }

  Matrix block(int64_t i, int64_t j, int64_t height, int64_t width) const {
    return {&(*this)(i, j), height, width, rowStride, columnStride};
  }
  /// All from a row and a column on.
  Matrix from(int64_t i, int64_t j) const {
    return block(i, j, rows - i, columns - j);
  }
  Matrix transposed() const {
    return {data, columns, rows, columnStride, rowStride};
  }
  Matrix upsideDown() const {
    return {row(rows - 1), rows, columns, -rowStride, columnStride};
  }

  T *data = nullptr;
  int64_t rows = 0, columns = 0, rowStride = 0, columnStride = 1;
};

/// This swaps one bit of each element's row with that bit of its lane, and then
/// the lower ones.
template <typename T, int64_t Bit = kLanes<T> / 2>
[[gnu::always_inline]] inline void transposeSquare(Vector<T> *rows) {
  auto pick = []<int64_t Side, int64_t... Lane>(
                  Vector<T> x, Vector<T> y,
                  std::integral_constant<int64_t, Side>,
                  std::integer_sequence<int64_t, Lane...>) {
    return __builtin_shufflevector(
        x, y, ((Lane & Bit ? kLanes<T> : 0) + (Lane & ~Bit) + Side)...);
  };
  unroll<kLanes<T>>([&](auto i) {
    if constexpr ((i & Bit) == 0) {
      std::make_integer_sequence<int64_t, kLanes<T>> lanes;
      Vector<T> x = rows[i], y = rows[i + Bit];
      rows[i] = pick(x, y, std::integral_constant<int64_t, 0>(), lanes);
      rows[i + Bit] = pick(x, y, std::integral_constant<int64_t, Bit>(), lanes);
    }
  });
  if constexpr (Bit > 1)
    transposeSquare<T, Bit / 2>(rows);
}

/// Each is contiguous along its rows or along its columns. They do not overlap.
template <typename T>
[[gnu::noinline]] void copy(Matrix<T> to, Matrix<T> from) {
  constexpr int64_t lanes = kLanes<T>;
  if (to.columnStride != 1) {
    to = to.transposed();
    from = from.transposed();
  }
  if (from.columnStride == 1 || std::min(to.rows, to.columns) < lanes) {
    for (int64_t i = 0; i < to.rows; ++i) {
      int64_t j = 0;
      for (; from.columnStride == 1 && j + lanes <= to.columns; j += lanes)
        store(to.row(i) + j, load(from.row(i) + j));
      for (; j < to.columns; ++j)
        to(i, j) = from(i, j);
    }
    return;
  }
  // The last square of each axis overlaps the one before it.
  for (int64_t top = 0; top < to.rows; top += lanes)
    for (int64_t left = 0; left < to.columns; left += lanes) {
      int64_t i = std::min(top, to.rows - lanes),
              j = std::min(left, to.columns - lanes);
      Vector<T> square[lanes];
      unroll<lanes>([&](int64_t k) { square[k] = load(&from(i, j + k)); });
      transposeSquare<T>(square);
      unroll<lanes>([&](int64_t k) { store(to.row(i + k) + j, square[k]); });
    }
}

/// It is contiguous along its rows or along its columns.
template <typename T>
[[gnu::noinline]] void fill(Matrix<T> a, T value) {
  if (a.columnStride != 1)
    a = a.transposed();
  for (int64_t i = 0; i < a.rows; ++i)
    fill(a.row(i), value, a.columns);
}

template <typename T>
void setIdentity(Matrix<T> a) {
  fill<T>(a, 0);
  for (int64_t i = 0; i < std::min(a.rows, a.columns); ++i)
    a(i, i) = 1;
}

/// Scales `a` so that its squares neither overflow nor vanish, and returns what
/// undoes that. It returns NaN if an element is not finite.
template <typename T>
[[gnu::noinline]] T normalize(Matrix<T> a) {
  T largest = 0, check = 0;
  for (int64_t i = 0; i < a.rows; ++i)
    largest = std::max(largest, findLargest(a.row(i), a.columns));
  T factor = getNormalizer(largest);
  for (int64_t i = 0; i < a.rows; ++i) {
    setMultiple(a.row(i), factor, a.row(i), a.columns);
    check += dot(a.row(i), a.row(i), a.columns);
  }
  return __builtin_isfinite(check) ? 1 / factor : kNaN<T>;
}

} // namespace routines

#endif // RLX_LIB_CODEGEN_CPU_ROUTINES_MATRIX_H
