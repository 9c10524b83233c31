#include "rlx/Runtime/Core/State.h"

#include "rlx/Runtime/Core/Error.h"

#include <algorithm>
#include <utility>

namespace rlxrt {

State::State(std::shared_ptr<const Executor> executor)
    : executor(std::move(executor)) {
  reset();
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
      tensors.push_back(SharedTensor::copy(slot.firstValue.view));
    else if (slot.isZero && argument.type.isStatic())
      tensors.push_back(SharedTensor::mapZeros(argument.type));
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
  inputs = addTensors(std::move(inputs));
  std::vector<SharedTensor> results;
  try {
    results = executor->run(std::move(inputs));
    for (size_t i = 0; i < tensors.size(); ++i) {
      const Program::StateSlot &slot = program.getStates()[i];
      int64_t home = info.getHome(slot.result);
      SharedTensor next = std::exchange(results[slot.result], {});
      // It may have been left in an array of the caller's.
      tensors[i] =
          home < 0 ||
                  std::cmp_equal(home, program.getInputPositions()[slot.input])
              ? std::move(next)
              : SharedTensor::copy(next.view);
    }
  } catch (const std::exception &error) {
    if (!tensors.empty())
      fault = error.what();
    throw;
  }
  std::erase_if(results, [](const SharedTensor &result) {
    return !result.view.type.element;
  });
  return results;
}

} // namespace rlxrt
