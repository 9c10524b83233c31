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
      return &other != &input && other.view.overlaps(input.view);
    };
    if (input.isWritable && std::ranges::none_of(inputs, overlaps))
      continue;
    if (input.view.place != Place::Host)
      throw Error(
          "input {} is donated and on a GPU, and so must not overlap another",
          index);
    input = SharedTensor::copy(input.view);
  }
}

std::vector<SharedTensor>
Executor::run(std::vector<SharedTensor> inputs) const {
  program->checkInputCount(inputs.size());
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

  std::span<const TensorView> borrowed = session->run(views);
  std::vector<SharedTensor> results;
  results.reserve(borrowed.size());
  const std::vector<size_t> &positions = program->getInputPositions();
  for (size_t index = 0; index < borrowed.size(); ++index) {
    const TensorView &result = borrowed[index];
    int64_t position = program->getInfo().getHome(index);
    if (position < 0)
      results.push_back({result, session->shareResult(index)});
    else if (auto home = std::ranges::find(positions, position);
             home != positions.end())
      results.push_back({result, inputs[home - positions.begin()].owner});
    else // It is in the session's copy of a parameter.
      results.push_back(SharedTensor::copy(result));
  }

  std::scoped_lock lock(mutex);
  idleSessions.push_back(std::move(session));
  return results;
}

} // namespace rlxrt
