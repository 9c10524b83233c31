#include "rlx/Runtime/Core/Session.h"

#include "DeviceSession.h"

#include <algorithm>

namespace rlxrt {

Session::Session(const Program &program, ThreadPool &pool)
    : program(program), buffers(program.buffers),
      inputExtents(program.inputPositions.size()),
      resultMemory(program.getInfo().results.size()),
      copies(program.bindings.size()) {
  const ProgramInfo &info = program.getInfo();
  for (const TensorType &type : info.results)
    results.push_back({type});
  if (program.device) {
    auto own =
        std::make_unique<DeviceContext>(program.main, info.mainArenaSize, pool,
                                        program.kernelCalls, *program.device);
    device = std::make_unique<DeviceSession>(*own, info, buffers);
    context = std::move(own);
  } else {
    context = std::make_unique<CallContext>(program.main, info.mainArenaSize,
                                            pool, program.kernelCalls);
    context->onResult = std::bind_front(&Session::allocateResult, this);
  }
  context->onResultExtents = std::bind_front(&Session::setResultExtents, this);
}

Session::~Session() = default;

void Session::copyDonatedParameters() {
  for (size_t position = 0; position < copies.size(); ++position) {
    const Parameters::Entry &entry = program.bindings[position].entry;
    if (!entry.view.type.element ||
        !program.getInfo().arguments[position].isDonated)
      continue;
    Bytes bytes = entry.view.getBytes();
    std::byte *copy = copies[position].reserve(std::ssize(bytes));
    std::ranges::copy(bytes, copy);
    buffers[position].data = copy;
  }
}

/// The results stay on the device if an input is there.
void Session::callOnDevice(std::span<const TensorView> inputs,
                           Profile *profile) {
  const ProgramInfo &info = program.getInfo();
  auto onDevice = std::ranges::find_if(inputs, [](const TensorView &input) {
    return input.place != Place::Host;
  });
  device->follow(inputs);
  std::vector<size_t> donated;
  for (size_t index = 0; index < inputs.size(); ++index)
    if (program.getInput(index).isDonated)
      donated.push_back(index);
  // Where each result that is left in an argument belongs.
  std::vector<const TensorView *> homes(info.arguments.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    size_t position = program.inputPositions[index];
    homes[position] = &inputs[index];
    bool isOverwritten = false;
    for (size_t other : donated)
      isOverwritten |= other != index && inputs[other].overlaps(inputs[index]);
    device->setArgument(position, inputs[index], inputExtents[index].data(),
                        /*mustCopy=*/isOverwritten);
  }
  for (size_t position = 0; position < homes.size(); ++position)
    if (!homes[position] && info.arguments[position].isDonated)
      device->setArgument(position, program.bindings[position].entry.view,
                          buffers[position].dynamicExtents, /*mustCopy=*/true);

  device->call(profile);
  for (size_t index = 0; index < results.size(); ++index) {
    TensorView &result = results[index];
    int64_t home = info.getHome(index);
    if (home >= 0 && homes.at(home))
      result = {result.type, homes[home]->data, homes[home]->place,
                homes[home]->gpu};
    else if (home < 0 && onDevice != inputs.end())
      result = {result.type, device->getResult(index), onDevice->place,
                onDevice->gpu};
    else
      allocateResult(index, result.type.getByteSize());
    device->copyResult(index, result);
  }
}

SharedTensor Session::shareResult(size_t index) {
  if (results[index].place == Place::Host)
    return {results[index], std::move(resultMemory[index].current)};
  std::shared_ptr<DeviceMemory> memory = device->shareResult(index);
  return {.view = results[index], .owner = memory, .memory = memory.get()};
}

void *Session::allocateResult(size_t index, int64_t size) {
  ResultMemory &memory = resultMemory.at(index);
  std::byte *data = nullptr;
  if (index < offers.size() && offers[index].view.data &&
      offers[index].view.type.getByteSize() == size) {
    data = const_cast<std::byte *>(offers[index].view.data);
  } else {
    if (!memory.current)
      memory.current = memory.recycler->take();
    data = memory.current->reserve(size);
  }
  results[index].data = data;
  results[index].place = Place::Host;
  return data;
}

void Session::setResultExtents(size_t index, const int64_t *extents) {
  const TensorType &declared = program.getInfo().results.at(index);
  for (size_t axis = 0; axis < declared.shape.size(); ++axis)
    if (declared.shape[axis] == TensorType::kDynamic)
      results[index].type.shape[axis] = *extents++;
}

std::span<const TensorView>
Session::run(std::span<const TensorView> inputs, Profile *profile,
             std::span<const SharedTensor> offered) {
  program.checkInputCount(inputs.size());
  offers = offered;
  for (size_t index = 0; index < inputs.size(); ++index) {
    program.checkInput(index, inputs[index].type);
    program.checkPlace(program.getInput(index), inputs[index]);
    size_t position = program.inputPositions[index];
    std::vector<int64_t> &extents = inputExtents[index];
    extents.clear();
    appendDynamicExtents(program.getInfo().arguments[position].type,
                         inputs[index].type, extents);
    buffers[position] = {const_cast<std::byte *>(inputs[index].data),
                         extents.data()};
  }
  if (device) {
    callOnDevice(inputs, profile);
    return results;
  }
  copyDonatedParameters();
  context->call(buffers.data(), profile);
  const std::vector<int64_t> &homes = program.getInfo().resultHomes;
  for (size_t index = 0; index < homes.size(); ++index)
    if (homes[index] >= 0)
      results.at(index).data =
          static_cast<std::byte *>(buffers.at(homes[index]).data);
  return results;
}

} // namespace rlxrt
