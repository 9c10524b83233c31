#include "Driver.h"

#include <cublas_v2.h>

namespace rlxrt {
namespace {

struct CublasApi {
  static constexpr auto kSuccess = CUBLAS_STATUS_SUCCESS;
  /// The header overloads it.
  using Gemm = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t,
                                  cublasOperation_t, int, int, int,
                                  const void *, const void *, cudaDataType, int,
                                  long long, const void *, cudaDataType, int,
                                  long long, const void *, void *, cudaDataType,
                                  int, long long, int, cublasComputeType_t,
                                  cublasGemmAlgo_t);
  static_assert(requires { static_cast<Gemm>(&cublasGemmStridedBatchedEx); });

  std::string describe(cublasStatus_t status) const {
    return getStatusString.unchecked(status);
  }

  std::unique_ptr<SharedObject> library =
      loadFirst("cuBLAS", {"libcublas.so.13", "libcublas.so.12"});
  RLX_DRIVER_FUNCTION(getStatusString, cublasGetStatusString);
  RLX_DRIVER_FUNCTION(create, cublasCreate);
  RLX_DRIVER_FUNCTION(destroy, cublasDestroy);
  RLX_DRIVER_FUNCTION(setStream, cublasSetStream);
  RLX_DRIVER_FUNCTION(setMathMode, cublasSetMathMode);
  DriverFunction<Gemm> gemm{*library, "cublasGemmStridedBatchedEx"};
};

class Cublas final : public Blas {
public:
  ~Cublas() override {
    if (handle)
      api->destroy.unchecked(handle);
  }

private:
  void load() override {
    // Loading it takes long, and so it is kept.
    static const CublasApi *loaded = new CublasApi;
    api = loaded;
    callDriver(*api, api->create, &handle);
    // Nor does this mode allow TF32.
    callDriver(*api, api->setMathMode, handle,
               CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  }

  void run(const Gemm &gemm, void *stream) override {
    constexpr cudaDataType types[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                                      CUDA_R_64F};
    static constexpr float floats[] = {0, 1};
    static constexpr double doubles[] = {0, 1};
    const auto &[batches, m, n, k, a, b, c] = gemm;
    bool isF64 = c.batch.type == RLX_F64;
    auto scalar = [&](int value) {
      return isF64 ? static_cast<const void *>(&doubles[value])
                   : &floats[value];
    };
    auto operation = [](const Matrix &x) {
      return x.isTransposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    callDriver(*api, api->setStream, handle, static_cast<cudaStream_t>(stream));
    callDriver(*api, api->gemm, handle, operation(a), operation(b), m, n, k,
               scalar(1), a.batch.data, types[a.batch.type], a.leadingExtent,
               a.batch.batchStride, b.batch.data, types[b.batch.type],
               b.leadingExtent, b.batch.batchStride, scalar(0), c.batch.data,
               types[c.batch.type], c.leadingExtent, c.batch.batchStride,
               batches, isF64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
               CUBLAS_GEMM_DEFAULT);
  }

  const CublasApi *api = nullptr;
  cublasHandle_t handle = nullptr;
};

} // namespace

std::unique_ptr<Blas> createCublas() { return std::make_unique<Cublas>(); }

} // namespace rlxrt
