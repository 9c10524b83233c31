#ifndef RLX_LIB_RUNTIME_DEVICES_BLAS_H
#define RLX_LIB_RUNTIME_DEVICES_BLAS_H

#include "rlx/Runtime/ABI.h"

#include <memory>

namespace rlxrt {

/// Chooses which plain matmuls of one stream go to the vendor's library, as
/// `RLX_BLAS` says. By itself it stands for a library that is not there.
class Blas {
public:
  /// Throws if the variable has a wrong value.
  Blas();
  virtual ~Blas() = default;

  /// False if our own kernel is to run. The stream's GPU must be current.
  bool multiply(const RlxMatmul &matmul, void *stream);

protected:
  /// A matrix as BLAS has it: column-major, or the transpose of that.
  struct Matrix {
    const RlxMatrices &batch;
    bool isTransposed;
    int leadingExtent;
  };
  struct Gemm {
    int batches, m, n, k;
    Matrix a, b, c;
  };

private:
  /// Throws if it cannot be loaded.
  virtual void load();
  virtual void run(const Gemm &gemm, void *stream) {}

  enum class Policy : uint8_t { Auto, Always, Never } policy = Policy::Auto;
  bool isLoaded = false;
};

std::unique_ptr<Blas> createCublas();

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_BLAS_H
