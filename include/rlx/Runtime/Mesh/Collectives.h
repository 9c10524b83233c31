#ifndef RLX_RUNTIME_MESH_COLLECTIVES_H
#define RLX_RUNTIME_MESH_COLLECTIVES_H

#include "rlx/Runtime/Core/Kernels.h"
#include "rlx/Runtime/Mesh/Job.h"

namespace rlxrt {

/// Adds the kernels that collective ops are lowered to. They only move bytes;
/// what reduces is compiled code, and so is the same on every rank.
void addCollectiveKernels(Kernels &kernels, const std::shared_ptr<Job> &job);

void sendTensors(Job &job, std::span<const int> peers,
                 std::span<const SharedTensor> tensors);
std::vector<SharedTensor> receiveTensors(Job &job, int from);

/// Collective. All ranks get the tensors of rank 0.
std::vector<SharedTensor> broadcast(Job &job,
                                    std::vector<SharedTensor> tensors);

} // namespace rlxrt

#endif // RLX_RUNTIME_MESH_COLLECTIVES_H
