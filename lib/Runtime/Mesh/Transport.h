#ifndef RLX_LIB_RUNTIME_MESH_TRANSPORT_H
#define RLX_LIB_RUNTIME_MESH_TRANSPORT_H

#include "rlx/Runtime/Mesh/Stream.h"

namespace rlxrt {

/// Moves the elements of activations, in order, to the next rank and from the
/// previous one. No function waits; the caller polls.
class Transport {
public:
  virtual ~Transport() = default;

  /// Memory for a tensor that is about to be sent, in which the next rank can
  /// read it. It has no element type if there is none.
  virtual SharedTensor allocate(const TensorType &type) { return {}; }
  /// Puts `tensor` into such memory, unless it is there, and says where. If it
  /// cannot, the tensor has to be sent.
  virtual std::optional<int64_t> handOver(const SharedTensor &tensor) {
    return std::nullopt;
  }
  /// What the previous rank has handed over.
  virtual SharedTensor take(int64_t place, const TensorType &type) {
    throw Error("a tensor is in a window, but this rank has none");
  }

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
