#include "rlx/Runtime/Core/Executor.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>

namespace rlxrt {

void Executor::protectInputs(std::span<SharedTensor> inputs) const {
  for (size_t index = 0; index < inputs.size(); ++index) {
    SharedTensor &input = inputs[index];
    if (!program->getInput(index).isDonated)
      continue;
    auto overlaps = [&](const SharedTensor &other) {
      // On a GPU the session copies those that are only read.
      return &other != &input && other.view.overlaps(input.view) &&
             (input.view.place == Place::Host ||
              program->getInput(&other - inputs.data()).isDonated);
    };
    if (input.isWritable && std::ranges::none_of(inputs, overlaps))
      continue;
    if (input.view.place != Place::Host)
      throw Error("input {} is donated and on a GPU, and so must not overlap "
                  "another that is",
                  index);
    input = SharedTensor::copy(input.view);
  }
}

void Executor::checkHomes(std::span<const SharedTensor> homes,
                          std::span<const SharedTensor> inputs) const {
  if (size_t count = program->getInfo().results.size(); homes.size() != count)
    throw Error("expected a home for each of {} results, got {}", count,
                homes.size());
  // By address, each can only overlap what reaches farthest before it.
  std::vector<std::pair<const TensorView *, bool>> all;
  for (const SharedTensor &input : inputs)
    if (input.view.place == Place::Host)
      all.emplace_back(&input.view, false);
  for (const SharedTensor &home : homes) {
    if (!home.view.type.element)
      continue;
    if (!home.isWritable ||
        reinterpret_cast<uintptr_t>(home.view.data) % Buffer::kAlignment != 0)
      throw Error("the home of result {} must be writable, and aligned to {} "
                  "bytes",
                  &home - homes.data(), Buffer::kAlignment);
    all.emplace_back(&home.view, true);
  }
  std::ranges::sort(all, {}, [](auto item) { return item.first->data; });
  const std::byte *end = nullptr, *endOfHomes = nullptr;
  for (auto [view, isHome] : all) {
    Bytes bytes = view->getBytes();
    if (!bytes.empty() && bytes.data() < (isHome ? end : endOfHomes))
      throw Error("the home of a result overlaps another array of the call");
    end = std::max(end, std::to_address(bytes.end()));
    if (isHome)
      endOfHomes = std::max(endOfHomes, std::to_address(bytes.end()));
  }
}

/// Gives `home` the elements of `result`, unless they were computed there.
static SharedTensor settle(size_t index, const TensorView &result,
                           const SharedTensor &home) {
  if (result.type != home.view.type)
    throw Error("result {} is {}, but its home is {}", index, result.type.str(),
                home.view.type.str());
  result.checkIsOnHost();
  if (result.data != home.view.data)
    std::ranges::copy(result.getBytes(),
                      const_cast<std::byte *>(home.view.data));
  return home;
}

std::vector<SharedTensor>
Executor::run(std::vector<SharedTensor> inputs,
              std::span<const SharedTensor> homes) const {
  program->checkInputCount(inputs.size());
  if (!homes.empty())
    checkHomes(homes, inputs);
  protectInputs(inputs);
  std::vector<TensorView> views;
  views.reserve(inputs.size());
  for (SharedTensor &input : inputs)
    views.push_back(std::move(input.view));

  std::unique_ptr<Session> session;
  if (std::scoped_lock lock(mutex); !idleSessions.empty()) {
    session = std::move(idleSessions.back());
    idleSessions.pop_back();
  }
  if (!session)
    session = std::make_unique<Session>(*program, pool);

  std::span<const TensorView> borrowed =
      session->run(views, /*profile=*/nullptr, homes);
  std::vector<SharedTensor> results;
  results.reserve(borrowed.size());
  const std::vector<size_t> &positions = program->getInputPositions();
  for (size_t index = 0; index < borrowed.size(); ++index) {
    const TensorView &result = borrowed[index];
    int64_t position = program->getInfo().getHome(index);
    if (!homes.empty() && homes[index].view.type.element)
      results.push_back(settle(index, result, homes[index]));
    else if (position < 0)
      results.push_back(session->shareResult(index));
    else if (auto home = std::ranges::find(positions, position);
             home != positions.end())
      results.push_back({.view = result,
                         .owner = inputs[home - positions.begin()].owner,
                         .memory = inputs[home - positions.begin()].memory});
    else // It is in the session's copy of a parameter.
      results.push_back(SharedTensor::copy(result));
  }

  std::scoped_lock lock(mutex);
  idleSessions.push_back(std::move(session));
  return results;
}

} // namespace rlxrt
