#ifndef RLX_RUNTIME_LIMITS_H
#define RLX_RUNTIME_LIMITS_H

// What input is refused for its size alone. docs/limits.md states these.

#include <cstddef>
#include <cstdint>

namespace rlxrt {

/// NumPy and PyTorch stop there too.
constexpr size_t kMaxRank = 64;
/// Of brackets, regions and calls. Parsers and passes recurse that deep.
constexpr int kMaxNesting = 256;
/// Of any JSON. The safetensors format has this limit.
constexpr size_t kMaxHeaderBytes = 100'000'000;
/// Of a target file, and of the header of a .npy file.
constexpr size_t kMaxDescriptionBytes = size_t{1} << 20;
/// Of a function, once its calls are inlined.
constexpr int64_t kMaxOps = 4'000'000;
/// Of a window's size, stride, dilation and padding along an axis, so that
/// their products cannot overflow. `RLX_PairFrom` has it too, for ODS.
constexpr int64_t kMaxWindow = int64_t{1} << 24;

} // namespace rlxrt

#endif // RLX_RUNTIME_LIMITS_H
