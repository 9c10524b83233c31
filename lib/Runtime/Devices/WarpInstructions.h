#ifndef RLX_LIB_RUNTIME_DEVICES_WARPINSTRUCTIONS_H
#define RLX_LIB_RUNTIME_DEVICES_WARPINSTRUCTIONS_H

#include "rlx/Runtime/EmulatorABI.h"

#include <span>
#include <utility>

namespace rlxrt {

struct LaneRegisters {
  const uint32_t *operands;
  uint32_t *results;
};

/// The value of the bits of an `f16` or a `bf16`.
float widen(uint16_t bits, bool isBF16);

/// The row and the column of element `index` of a lane, in the left factor or
/// the sums of NVIDIA's matrix products.
std::pair<size_t, size_t> placeInFragment(size_t lane, size_t index);

/// Does for all the lanes of a warp what the vendor's manual says of `meeting`.
/// Throws if the operands break one of its rules.
void runWarpInstruction(Meeting meeting, std::span<const LaneRegisters> lanes);

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_DEVICES_WARPINSTRUCTIONS_H
