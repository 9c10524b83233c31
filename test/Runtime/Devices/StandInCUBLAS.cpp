// Stands in for libcublas, from the definition of its one product.

#include "StandIn.h"

#include <cublas_v2.h>

using namespace standin;

struct cublasContext {
  Stream *stream = nullptr;
};

#define SERVE(...)                                                             \
  return serve(__func__, [&] { __VA_ARGS__; }) == Status::Success              \
             ? CUBLAS_STATUS_SUCCESS                                           \
             : CUBLAS_STATUS_EXECUTION_FAILED

namespace {
/// A batch of column-major matrices in the device's memory.
struct Matrices {
  double get(int batch, int row, int column) const {
    return visit(batch, row, column, [](auto value, const void *address) {
      download(&value, address, sizeof(value));
      return static_cast<double>(value);
    });
  }
  void set(int batch, int row, int column, double number) const {
    visit(batch, row, column, [&](auto value, const void *address) {
      value = static_cast<decltype(value)>(number);
      upload(const_cast<void *>(address), &value, sizeof(value));
      return number;
    });
  }

  template <typename Action>
  double visit(int batch, int row, int column, Action action) const {
    if (operation == CUBLAS_OP_T)
      std::swap(row, column);
    require(row < leadingExtent, "a leading extent must hold a column");
    auto at = [&]<typename T>(T zero) {
      return action(zero, static_cast<const T *>(data) + batch * stride +
                              int64_t{column} * leadingExtent + row);
    };
    return type == CUDA_R_16F    ? at(__half())
           : type == CUDA_R_16BF ? at(__nv_bfloat16())
           : type == CUDA_R_32F  ? at(0.F)
                                 : at(0.);
  }

  const void *data;
  cudaDataType type;
  int leadingExtent;
  long long stride;
  cublasOperation_t operation;
};
} // namespace

const char *cublasGetStatusString(cublasStatus_t) {
  return "unspecified failure";
}
cublasStatus_t cublasCreate(cublasHandle_t *handle) {
  SERVE(*handle = new cublasContext);
}
cublasStatus_t cublasDestroy(cublasHandle_t handle) { SERVE(delete handle); }
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  SERVE(handle->stream = reinterpret_cast<Stream *>(stream));
}
cublasStatus_t cublasSetMathMode(cublasHandle_t, cublasMath_t) { SERVE(); }

cublasStatus_t cublasGemmStridedBatchedEx(
    cublasHandle_t handle, cublasOperation_t aOperation,
    cublasOperation_t bOperation, int m, int n, int k, const void *alpha,
    const void *aData, cudaDataType aType, int aExtent, long long aStride,
    const void *bData, cudaDataType bType, int bExtent, long long bStride,
    const void *beta, void *cData, cudaDataType cType, int cExtent,
    long long cStride, int batches, cublasComputeType_t computeType,
    cublasGemmAlgo_t) {
  bool isF64 = computeType == CUBLAS_COMPUTE_64F;
  auto read = [&](const void *scalar) {
    return isF64 ? *static_cast<const double *>(scalar)
                 : *static_cast<const float *>(scalar);
  };
  require(read(alpha) == 1 && read(beta) == 0, "a product must be plain");
  require(aType == bType && (cType == aType || cType == CUDA_R_32F) &&
              isF64 == (aType == CUDA_R_64F),
          "the types must be one of the supported sets");
  Matrices a{aData, aType, aExtent, aStride, aOperation},
      b{bData, bType, bExtent, bStride, bOperation},
      c{cData, cType, cExtent, cStride, CUBLAS_OP_N};
  auto multiply = [=] {
    for (int batch = 0; batch < batches; ++batch)
      for (int row = 0; row < m; ++row)
        for (int column = 0; column < n; ++column) {
          double sum = 0;
          for (int i = 0; i < k; ++i)
            sum += a.get(batch, row, i) * b.get(batch, i, column);
          c.set(batch, row, column, sum);
        }
  };
  SERVE(queue(handle->stream, multiply));
}
