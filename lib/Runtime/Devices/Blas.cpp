#include "Blas.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <climits>
#include <optional>

namespace rlxrt {

Blas::Blas() {
  const char *variable = std::getenv("RLX_BLAS");
  std::string_view text = variable ? variable : "";
  if (text == "always" || text == "never")
    policy = text == "always" ? Policy::Always : Policy::Never;
  else if (!text.empty() && text != "auto")
    throw Error("RLX_BLAS is '{}'; expected auto, always or never", text);
}

void Blas::load() { throw Error("this runtime has no BLAS for the GPU"); }

/// How far apart the lines of `length` elements are, if those are contiguous.
static std::optional<int> getLeadingExtent(int64_t length, int64_t step,
                                           int64_t lines, int64_t lineStep) {
  int64_t extent = lines == 1 ? length : lineStep;
  if ((step != 1 && length != 1) || extent < length || extent > INT_MAX)
    return std::nullopt;
  return extent;
}

/// The same product, with a result that is row-major if it can be.
static RlxMatmul orient(RlxMatmul matmul) {
  if (matmul.result.columnStride == 1)
    return matmul;
  std::swap(matmul.rows, matmul.columns);
  std::swap(matmul.lhs, matmul.rhs);
  for (RlxMatrices *x : {&matmul.lhs, &matmul.rhs, &matmul.result})
    std::swap(x->rowStride, x->columnStride);
  return matmul;
}

bool Blas::multiply(const RlxMatmul &given, void *stream) {
  RlxMatmul matmul = orient(given);
  // Below this the library's overhead would outweigh its kernels.
  constexpr int64_t largeExtent = 256;
  auto [least, most] = std::minmax({matmul.rows, matmul.columns, matmul.depth});
  if (policy == Policy::Never ||
      least < (policy == Policy::Auto ? largeExtent : 1) ||
      matmul.batches == 0 || std::max(most, matmul.batches) > INT_MAX)
    return false;

  // To BLAS a row-major matrix is its transpose, and so the factors swap.
  auto transpose = [](const RlxMatrices &x, int64_t rows,
                      int64_t columns) -> std::optional<Matrix> {
    if (auto extent =
            getLeadingExtent(columns, x.columnStride, rows, x.rowStride))
      return Matrix{x, false, *extent};
    if (auto extent =
            getLeadingExtent(rows, x.rowStride, columns, x.columnStride))
      return Matrix{x, true, *extent};
    return std::nullopt;
  };
  std::optional<Matrix> a = transpose(matmul.rhs, matmul.depth, matmul.columns),
                        b = transpose(matmul.lhs, matmul.rows, matmul.depth),
                        c = transpose(matmul.result, matmul.rows,
                                      matmul.columns);
  if (!a || !b || !c || c->isTransposed)
    return false;

  if (!isLoaded) {
    try {
      load();
    } catch (const Error &error) {
      if (policy == Policy::Always)
        throw Error("RLX_BLAS is 'always', but {}", error.what());
      policy = Policy::Never;
      return false;
    }
    isLoaded = true;
  }
  run({static_cast<int>(matmul.batches), static_cast<int>(matmul.columns),
       static_cast<int>(matmul.rows), static_cast<int>(matmul.depth), *a, *b,
       *c},
      stream);
  return true;
}

} // namespace rlxrt
