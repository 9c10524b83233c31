#ifndef RLX_LIB_RUNTIME_MESH_TRANSPORT_H
#define RLX_LIB_RUNTIME_MESH_TRANSPORT_H

#include "rlx/Runtime/Mesh/Stream.h"

namespace rlxrt {

/// Moves the elements of activations, in order, to the next rank and from the
/// previous one. No function waits; the caller polls.
class Transport {
public:
  virtual ~Transport() = default;

  virtual void startSend(std::vector<SharedTensor> tensors) = 0;
  /// How many activations still need their memory.
  virtual size_t pollSends() = 0;
  /// How many of those may be left while this rank computes.
  virtual size_t getSendsInBackground() const = 0;

  /// One at a time. If `mayLend`, the tensors may last only until `endLoan`.
  virtual void startReceive(std::vector<TensorType> types, bool mayLend) = 0;
  virtual std::optional<std::vector<SharedTensor>> pollReceive() = 0;
  virtual void endLoan() {}
};

/// Memory for received tensors, which is used again once they are dropped.
class ReceiveBuffers {
public:
  std::vector<SharedTensor> allocate(std::vector<TensorType> types) {
    std::vector<SharedTensor> tensors;
    for (TensorType &type : types) {
      if (recyclers.size() == tensors.size())
        recyclers.push_back(std::make_shared<BufferRecycler>());
      std::shared_ptr<Buffer> buffer = recyclers[tensors.size()]->take();
      std::byte *data = buffer->reserve(type.getByteSize());
      tensors.push_back({{std::move(type), data}, buffer});
    }
    return tensors;
  }

private:
  std::vector<std::shared_ptr<BufferRecycler>> recyclers;
};

inline std::span<std::byte> getWritableBytes(const SharedTensor &tensor) {
  Bytes bytes = tensor.view.getBytes();
  return {const_cast<std::byte *>(bytes.data()), bytes.size()};
}

std::unique_ptr<Transport> makeMessageTransport(Job &job,
                                                Neighbours neighbours);
/// Collective, as is its end. Throws `WindowsUnavailable` on all ranks or none.
std::unique_ptr<Transport>
makeDirectTransport(Job &job, std::optional<Neighbours> neighbours);

} // namespace rlxrt

#endif // RLX_LIB_RUNTIME_MESH_TRANSPORT_H
