#include "rlx/Runtime/Core/State.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <utility>

namespace rlxrt {

State::State(std::shared_ptr<const Executor> executor)
    : executor(std::move(executor)) {
  const Program &program = this->executor->getProgram();
  for (Place place : {Place::Cuda, Place::Rocm})
    if (getName(place) == program.getInfo().device.platform) {
      home = place;
      stream = program.getDevice()->createStream();
    }
  reset();
}

SharedTensor State::copyTo(Place place, const TensorView &tensor) {
  SharedTensor zeros;
  if (!tensor.data)
    zeros = SharedTensor::mapZeros(tensor.type);
  const TensorView &from = tensor.data ? tensor : zeros.view;
  if (place == Place::Host && from.place == Place::Host)
    return tensor.data ? SharedTensor::copy(tensor) : zeros;
  int64_t size = from.type.getByteSize();
  if (place == Place::Host) {
    auto buffer = std::make_shared<Buffer>(size);
    stream->download({buffer->data(), static_cast<size_t>(size)}, from.data);
    return {{from.type, buffer->data()}, buffer};
  }
  Device &device = *executor->getProgram().getDevice();
  auto memory = std::make_shared<DeviceMemory>(device, size);
  if (from.place == Place::Host) {
    stream->upload(memory->data(), from.getBytes());
  } else {
    stream->copy(memory->data(), from.data, size);
    stream->wait();
  }
  return {{from.type, memory->data(), place, device.getNumber()}, memory};
}

void State::reset() {
  const Program &program = executor->getProgram();
  std::scoped_lock lock(mutex);
  // Two sets at once might not fit in memory.
  tensors.clear();
  fault = "the state could not be reset";
  for (const Program::StateSlot &slot : program.getStates()) {
    const Argument &argument = program.getInput(slot.input);
    if (slot.firstValue.view.type.element)
      tensors.push_back(copyTo(home, slot.firstValue.view));
    else if (slot.isZero && argument.type.isStatic())
      tensors.push_back(copyTo(home, {argument.type}));
    else
      throw Error("the state '{0}' has no first value; load the program with "
                  "the file of its export, or with a parameter '{1}{0}'",
                  argument.name, kStatePrefix);
  }
  fault.reset();
}

/// All the inputs of a call, which are checked here, before any can be changed.
std::vector<SharedTensor>
State::addTensors(std::vector<SharedTensor> given) const {
  const Program &program = executor->getProgram();
  if (size_t count = program.getInputPositions().size() - tensors.size();
      given.size() != count)
    throw Error("expected {} input{} beside the state, got {}", count,
                count == 1 ? "" : "s", given.size());
  for (size_t i = 0; i < tensors.size(); ++i)
    given.insert(given.begin() +
                     static_cast<ptrdiff_t>(program.getStates()[i].input),
                 tensors[i]);
  for (size_t index = 0; index < given.size(); ++index)
    program.checkInput(index, given[index].view.type);
  return given;
}

std::vector<SharedTensor> State::run(std::vector<SharedTensor> inputs) {
  const Program &program = executor->getProgram();
  const ProgramInfo &info = program.getInfo();
  std::scoped_lock lock(mutex);
  if (fault)
    throw Error("the state must be reset, since an earlier call failed: {}",
                *fault);
  bool isCallerOnHost = std::ranges::all_of(inputs, [](const SharedTensor &x) {
    return x.view.place == Place::Host;
  });
  inputs = addTensors(std::move(inputs));
  std::vector<SharedTensor> results;
  try {
    results = executor->run(std::move(inputs));
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Program::StateSlot &slot = program.getStates()[i];
      int64_t argument = info.getHome(slot.result);
      SharedTensor next = std::exchange(results[slot.result], {});
      // It may have been left in an array of the caller's.
      bool isOwn =
          argument < 0 ||
          std::cmp_equal(argument, program.getInputPositions()[slot.input]);
      tensors[i] = isOwn ? std::move(next) : copyTo(home, next.view);
    }
  } catch (const std::exception &error) {
    if (!tensors.empty())
      fault = error.what();
    throw;
  }
  std::erase_if(results, [](const SharedTensor &result) {
    return !result.view.type.element;
  });
  for (SharedTensor &result : results)
    if (isCallerOnHost && result.view.place != Place::Host)
      result = copyTo(Place::Host, result.view);
  return results;
}

} // namespace rlxrt
