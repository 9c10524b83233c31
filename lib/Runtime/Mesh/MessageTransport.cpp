#include "Transport.h"

#include <algorithm>

namespace rlxrt {
namespace {

class MessageTransport final : public Transport {
public:
  MessageTransport(Job &job, Neighbours neighbours)
      : job(job), neighbours(neighbours) {}

  void startSend(std::vector<SharedTensor> tensors) override {
    Transfers &transfers = sends.emplace_back();
    for (const SharedTensor &tensor : tensors)
      transfers.push_back(job.send(neighbours.next, MessageKind::Stream,
                                   tensor.view.getBytes(), tensor.owner));
  }

  size_t pollSends() override {
    std::erase_if(sends, areDone);
    return sends.size();
  }

  size_t getSendsInBackground() const override { return 1; }

  void startReceive(std::vector<TensorType> types, bool) override {
    arriving = buffers.allocate(std::move(types));
    for (const SharedTensor &tensor : arriving)
      receives.push_back(job.receive(neighbours.previous, MessageKind::Stream,
                                     getWritableBytes(tensor), tensor.owner));
  }

  std::optional<std::vector<SharedTensor>> pollReceive() override {
    if (!areDone(receives))
      return std::nullopt;
    receives.clear();
    return std::exchange(arriving, {});
  }

private:
  using Transfers = std::vector<TransferRef>;

  static bool areDone(const Transfers &transfers) {
    return std::ranges::all_of(transfers, &Transfer::isDone);
  }

  Job &job;
  Neighbours neighbours;
  std::vector<Transfers> sends;
  Transfers receives;
  std::vector<SharedTensor> arriving;
  ReceiveBuffers buffers;
};

} // namespace

std::unique_ptr<Transport> makeMessageTransport(Job &job,
                                                Neighbours neighbours) {
  return std::make_unique<MessageTransport>(job, neighbours);
}

} // namespace rlxrt
