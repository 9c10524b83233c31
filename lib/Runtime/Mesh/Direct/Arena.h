#ifndef RLX_LIB_RUNTIME_MESH_DIRECT_ARENA_H
#define RLX_LIB_RUNTIME_MESH_DIRECT_ARENA_H

// On one host, a rank computes a tensor in the window of the next, which reads
// it there. Each tensor follows a word that is set while its reader holds it.

#include "rlx/Runtime/Core/Memory.h"

#include <map>

namespace rlxrt::direct {

/// A mapping of its own of a part of a shared window. It outlives the window,
/// and so may the tensors in it.
class Arena {
public:
  static constexpr int64_t kSize = int64_t{8} << 20;
  /// A window needs so much for one, wherever it starts.
  static int64_t getRoom();

  /// Nothing if the system cannot map `room` again.
  static std::optional<Arena> map(std::span<std::byte> room);

  // For the rank that writes.

  /// It has no element type if there is no room.
  SharedTensor allocate(const TensorType &type);
  /// Gives the reader `tensor`, or a copy if `allocate` has not made it.
  /// Returns its offset, if there was room.
  std::optional<int64_t> handOver(const SharedTensor &tensor);

  // For the rank that reads.

  /// The writer gets the memory back when this is dropped, on any thread.
  SharedTensor take(int64_t offset, const TensorType &type) const;

private:
  struct Block {
    int64_t size;
    /// Of the writer's own tensor.
    std::weak_ptr<const void> owner;
    bool isHandedOver = false;
  };

  std::shared_ptr<std::byte> memory;
  /// By the offset of their elements.
  std::map<int64_t, Block> blocks;
};

} // namespace rlxrt::direct

#endif // RLX_LIB_RUNTIME_MESH_DIRECT_ARENA_H
