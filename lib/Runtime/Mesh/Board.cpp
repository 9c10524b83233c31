#include "rlx/Runtime/Mesh/Board.h"

#include "rlx/Runtime/Core/Error.h"

#include <utility>

namespace rlxrt {

Board Board::load(const std::string &path) {
  return about(path, [&] {
    auto library = std::make_shared<BoardLibrary>(path);
    const RlxBoardDriver *driver = &library->driver;
    BoardDescriptor descriptor = BoardDescriptor::read(library->getDatapath());
    descriptor.tolerance = driver->tolerance;
    void *handle = nullptr;
    if (const char *reason = driver->open(&handle))
      throw Error("cannot open the board '{}': {}", descriptor.stageId, reason);
    std::shared_ptr<void> state(
        handle, [driver, library](void *board) { driver->close(board); });
    const char *id = driver->getStageId(handle);
    return Board{std::move(descriptor), id ? id : "", driver->execute, state};
  });
}

void Board::checkIdentity() const {
  if (stageId != descriptor.stageId)
    throw Error("the board has the datapath '{}', but its descriptor says '{}'",
                stageId, descriptor.stageId);
}

SharedTensor BoardRunner::execute(const TensorView &input) {
  const BoardDescriptor &datapath = board.descriptor;
  if (input.type.element->name != datapath.dtype)
    throw Error("the stage '{}' expected {}, but received {}", datapath.stageId,
                datapath.dtype, input.type.element->name);
  if (input.type.getNumElements() != datapath.inputElems)
    throw Error("the board '{}' takes {} elems, got {}", datapath.stageId,
                datapath.inputElems, input.type.getNumElements());
  const void *output = nullptr;
  size_t count = 0;
  if (const char *reason =
          board.execute(board.state.get(), input.data, &output, &count))
    throw Error("the board '{}' failed: {}", datapath.stageId, reason);
  if (!output || std::cmp_not_equal(count, datapath.outputElems))
    throw Error("the board '{}' declares {} output elems, but returned {}",
                datapath.stageId, datapath.outputElems, output ? count : 0);
  TensorType type = input.type;
  if (shape || datapath.outputElems != datapath.inputElems)
    type.shape = shape.value_or(std::vector{datapath.outputElems});
  return SharedTensor::copy({type, static_cast<const std::byte *>(output)});
}

Activation BoardRunner::run(const Activation &input, const Allocate &) {
  if (ports) {
    TensorView given = input.select(ports->inputs).at(0).view;
    SharedTensor result = execute(given);
    Activation output = input.advance(*ports, {result});
    if (!std::exchange(hasRun, true)) {
      output.add(Activation::getSampleName(ports->outputs.at(0), "in"),
                 SharedTensor::copy(given));
      output.add(Activation::getSampleName(ports->outputs.at(0), "out"),
                 result);
    }
    return output;
  }
  if (input.tensors.size() != 1)
    throw Error("the board '{}' takes one tensor, got {}",
                board.descriptor.stageId, input.tensors.size());
  return {{""}, {execute(input.tensors.front().view)}};
}

} // namespace rlxrt
