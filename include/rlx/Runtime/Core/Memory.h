#ifndef RLX_RUNTIME_CORE_MEMORY_H
#define RLX_RUNTIME_CORE_MEMORY_H

#include "rlx/Runtime/Core/TensorType.h"

#include <array>
#include <memory>
#include <mutex>

namespace rlxrt {

/// The bytes that the machine has, with its swap, or that its container may
/// use. Linux grants more than that, and kills the process when it is touched.
int64_t getMemoryLimit();

/// An uninitialized block, aligned to a cache line. Large ones ask for huge
/// pages, since streaming through weights is otherwise bound by TLB misses.
class Buffer {
public:
  static constexpr int64_t kAlignment = 64;

  Buffer() = default;
  explicit Buffer(int64_t size) { reserve(size); }
  Buffer(Buffer &&other) noexcept { *this = std::move(other); }
  Buffer &operator=(Buffer &&other) noexcept;
  ~Buffer();

  /// Makes room for `size` bytes. Growing discards the contents. Throws if all
  /// buffers together would pass the memory limit.
  std::byte *reserve(int64_t size);
  std::byte *data() const { return pointer; }

private:
  void release();

  std::byte *pointer = nullptr;
  int64_t capacity = 0;
};

constexpr int64_t alignUp(int64_t size, int64_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

/// Gives the system back what a compile has left resident, before weights are
/// loaded: the free heap, and the code of its libraries, which stays readable.
void releaseCompilerMemory();

/// A tensor that owns its data.
struct Tensor {
  explicit Tensor(TensorType type)
      : type(std::move(type)), buffer(this->type.getByteSize()) {}

  TensorView getView() const { return {type, buffer.data()}; }

  TensorType type;
  Buffer buffer;
};

class DeviceMemory;

/// A tensor whose data lives as long as any copy of this.
struct SharedTensor {
  /// New memory with the elements of `view`, or with zeros if it has no data.
  static SharedTensor copy(const TensorView &view);
  /// Zeros, of which a page takes memory only once it is written.
  static SharedTensor mapZeros(const TensorType &type);

  TensorView view;
  std::shared_ptr<const void> owner;
  bool isWritable = true;
  /// What `owner` holds, for a result on a GPU. A later call may use it again.
  DeviceMemory *memory = nullptr;
};

/// Hands out buffers, and keeps a few that come back for the next time.
class BufferRecycler : public std::enable_shared_from_this<BufferRecycler> {
public:
  /// The buffer may outlive the recycler, and be dropped on any thread.
  std::shared_ptr<Buffer> take();

private:
  std::mutex mutex;
  /// Two, since the caller of `y = f(x)` holds one result as the next is made.
  std::array<Buffer, 2> spares;
};

} // namespace rlxrt

#endif // RLX_RUNTIME_CORE_MEMORY_H
