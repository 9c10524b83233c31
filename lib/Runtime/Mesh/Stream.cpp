#include "rlx/Runtime/Mesh/Stream.h"

#include "Transport.h"

#include "rlx/Runtime/Mesh/Direct/Window.h"

namespace rlxrt {

std::string Ending::str() const {
  return fmt::format("rank {} {}: {}", rank,
                     isFailure ? "failed" : "ended the stream", reason);
}

Stream::Stream(Job &job, TransportKind wanted, std::optional<Neighbours> given)
    : job(job),
      neighbours(given.value_or(Neighbours{job.getRank(), job.getRank()})),
      kind(TransportKind::Messages) {
  if (neighbours.next == job.getRank())
    given.reset();
  if (wanted == TransportKind::Direct && job.getSize() > 1) {
    try {
      transport = makeDirectTransport(job, given);
      kind = wanted;
    } catch (const direct::WindowsUnavailable &error) {
      notice =
          fmt::format("one-sided windows are unavailable, so all ranks fall "
                      "back to messages ({})",
                      error.what());
    }
  }
  if (!transport)
    transport = makeMessageTransport(job, neighbours);
}

Stream::~Stream() = default;

void Stream::awaitSends(size_t numLeft) {
  if (transport->pollSends() <= numLeft)
    return;
  // A rank that has left discards messages, but frees no cell of its window.
  job.await(
      neighbours.next, "room for an activation",
      [&] {
        if (job.getRank() == 0)
          pump();
        if (ending && ending->isFailure)
          throw Error("{}", ending->str());
        return transport->pollSends() <= numLeft;
      },
      job.whileRequestsMayCome(kind == TransportKind::Direct));
}

Allocate Stream::getAllocator() {
  return std::bind_front(&Transport::allocate, transport.get());
}

void Stream::send(const Activation &activation) {
  if (hasEnded)
    throw Error("this rank has ended the stream");
  if (ending && ending->isFailure)
    throw Error("{}", ending->str());
  if (neighbours.next == job.getRank()) {
    Activation &copy = arrived.emplace_back(activation);
    for (SharedTensor &tensor : copy.tensors)
      tensor = SharedTensor::copy(tensor.view);
    return;
  }
  job.requirePresent(neighbours.next);
  std::vector<TensorType> types;
  std::vector<std::optional<int64_t>> places;
  std::vector<SharedTensor> rest;
  for (const SharedTensor &tensor : activation.tensors) {
    types.push_back(tensor.view.type);
    if (!places.emplace_back(transport->handOver(tensor)))
      rest.push_back(tensor);
  }
  job.post(neighbours.next, MessageKind::Stream,
           encode(std::optional<Ending>(), activation.names, types, places));
  transport->startSend(std::move(rest));
  awaitSends(transport->getSendsInBackground());
}

void Stream::end(const Ending &last) {
  if (std::exchange(hasEnded, true))
    return;
  if (neighbours.next == job.getRank())
    ending = last;
  else
    job.post(neighbours.next, MessageKind::Stream,
             encode(std::optional(last), std::vector<std::string>(),
                    std::vector<TensorType>(), std::vector<int64_t>()));
}

void Stream::openEnvelope(std::string_view envelope) {
  std::vector<std::string> names;
  std::vector<TensorType> types;
  std::vector<std::optional<int64_t>> places;
  decode(neighbours.previous, envelope, ending, names, types, places);
  if (ending)
    return;
  about(fmt::format("from rank {}", neighbours.previous), [&] {
    if (names.size() != types.size() || places.size() != types.size())
      throw Error("an activation has {} names and {} places for {} tensors",
                  names.size(), places.size(), types.size());
    std::vector<SharedTensor> tensors(types.size());
    std::vector<TensorType> rest;
    for (size_t i = 0; i < types.size(); ++i) {
      if (const std::optional<int64_t> &place = places[i])
        tensors[i] = transport->take(*place, types[i]);
      else
        rest.push_back(std::move(types[i]));
    }
    transport->startReceive(std::move(rest), isBorrowing);
    arriving = {std::move(names), std::move(tensors)};
  });
}

void Stream::pump() {
  while (job.getRank() == 0 || arrived.empty()) {
    if (!arriving && !ending)
      if (auto envelope =
              job.tryTake(neighbours.previous, MessageKind::Stream)) {
        openEnvelope(*envelope);
        job.poll();
      }
    if (!arriving)
      return;
    std::optional<std::vector<SharedTensor>> tensors = transport->pollReceive();
    if (!tensors)
      return;
    auto next = tensors->begin();
    for (SharedTensor &tensor : arriving->tensors)
      if (!tensor.view.type.element)
        tensor = std::move(*next++);
    arrived.push_back(std::move(*arriving));
    arriving.reset();
  }
}

std::optional<Activation>
Stream::receive(const std::function<bool()> &isStopped) {
  transport->endLoan();
  if (neighbours.previous == job.getRank() && arrived.empty() && !ending)
    throw Error(
        "nothing has been sent, and there is no other rank to send any");
  auto hasArrived = [&] {
    pump();
    return !arrived.empty() || ending;
  };
  try {
    job.await(
        neighbours.previous, "an activation",
        [&] { return hasArrived() || arriving || (isStopped && isStopped()); },
        job.whileRequestsMayCome());
  } catch (const RankLeft &) {
    ending = {neighbours.previous, false, "it has left the mesh"};
  }
  if (arrived.empty() && arriving)
    job.await(neighbours.previous, "the rest of an activation", hasArrived,
              job.whileRequestsMayCome(kind == TransportKind::Direct));
  if (arrived.empty())
    return std::nullopt;
  Activation activation = std::move(arrived.front());
  arrived.pop_front();
  return activation;
}

} // namespace rlxrt
